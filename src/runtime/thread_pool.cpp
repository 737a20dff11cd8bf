#include "runtime/thread_pool.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <sched.h>

#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/process.h"
#include "runtime/quota.h"
#include "runtime/threads.h"
#include "support/bytes.h"

namespace tenon::runtime {
namespace {

// Waking a thread takes tens of microseconds, so one that runs out of work looks for more for a
// few times as long. It offers its core to others for most of that time.
constexpr uint64_t spin_ns = 200'000;
constexpr uint64_t greedy_spin_ns = 20'000;

// A host often waits right after it enqueues. Leaving the task to it saves a hand-over.
constexpr uint64_t host_head_start_ns = 3'000;

// A chunk is this fraction of what is left of its stretch: few enough to cost nothing, and small
// enough at the end to even out uneven work.
constexpr uint64_t chunk_divisor = 8;

// Each thread that joins a loop wakes this many more, so that 128 are up after seven steps.
constexpr int wake_fan_out = 2;

// The parts of Board::state.
constexpr int32_t seat_mask = (1 << 15) - 1;
constexpr int32_t one_helper = 1 << 15;
constexpr int32_t owner_sleeps = 1 << 30;

struct ThreadState {
  size_t home = 0; // The same stretch in every loop keeps its data in this core's cache.
  const void* owner = nullptr;
  ThreadPool* pool = nullptr;
};
thread_local ThreadState this_thread;

class Spinner {
public:
  // Returns false when it is time to sleep.
  bool pause(uint64_t limit = spin_ns) {
    const uint64_t now = now_ns();
    start_ = start_ != 0 ? start_ : now;
    if (now - start_ > greedy_spin_ns)
      sched_yield();
    else
      __builtin_ia32_pause();
    return now - start_ < limit;
  }

private:
  uint64_t start_ = 0;
};

struct TeamPools {
  std::mutex mutex;
  std::map<std::pair<std::vector<uint32_t>, bool>, std::unique_ptr<ThreadPool>> pools;
};

} // namespace

uint32_t thread_count() {
  static const uint32_t count = environment().threads != 0 ? environment().threads : usable_cores();
  return count;
}

void TaskList::push(std::shared_ptr<Task> task) {
  std::shared_ptr<Task>& end = size_++ == 0 ? first_ : last_->next_;
  last_ = task.get();
  end = std::move(task);
}

std::shared_ptr<Task> TaskList::take(const void* owner) {
  Task* before = nullptr;
  std::shared_ptr<Task>* link = &first_;
  for (; *link && owner != nullptr && (*link)->owner() != owner; link = &before->next_)
    before = link->get();
  std::shared_ptr<Task> task = std::move(*link);
  if (!task)
    return nullptr;
  *link = std::move(task->next_);
  if (!*link)
    last_ = before;
  --size_;
  return task;
}

std::optional<Chunk> Chunks::next() {
  for (; left_ != 0; --left_, current_ = (current_ + 1) % stretches_.size()) {
    Stretch& stretch = stretches_[current_];
    uint64_t first = stretch.next.load(std::memory_order_relaxed);
    while (first < stretch.end) {
      const uint64_t rest = stretch.end - first;
      const uint64_t count = std::min(rest, std::max(grain_, rest / chunk_divisor));
      if (stretch.next.compare_exchange_weak(first, first + count, std::memory_order_relaxed))
        return Chunk{first, count};
    }
  }
  return std::nullopt;
}

void ThreadPool::Board::take_part() {
  try {
    Chunks chunks({stretches.data(), threads}, this_thread.home, grain);
    (*body)(chunks);
  } catch (const std::exception&) {
    if (!failed.test_and_set())
      failure = std::current_exception();
  }
  state &= ~seat_mask; // Nothing is left for latecomers.
}

void ThreadPool::Board::wait_for_helpers() {
  for (Spinner spinner; state != 0 && spinner.pause();) {
  }
  if (state == 0)
    return;
  for (int32_t seen = state |= owner_sleeps; seen != owner_sleeps; seen = state)
    futex_wait(state, seen);
  state = 0;
}

ThreadPool& ThreadPool::instance() {
  return this_thread.pool != nullptr ? *this_thread.pool : whole();
}

ThreadPool& ThreadPool::whole() {
  return per_process<ThreadPool>();
}

ThreadPool::ThreadPool(uint32_t size, std::vector<uint32_t> cores)
    : size_(static_cast<int32_t>(size)), cores_(std::move(cores)), workers_(size) {}

// Returns the next task only if it is for this pool.
std::shared_ptr<Task> ThreadPool::run(Task& task) {
  this_thread.owner = task.owner();
  ThreadPool* const outer = std::exchange(this_thread.pool, this);
  std::shared_ptr<Task> next = task.run();
  this_thread.pool = outer;
  if (next)
    if (ThreadPool& pool = next->pool(); &pool != this)
      pool.post(std::exchange(next, nullptr));
  return next;
}

void ThreadPool::post(std::shared_ptr<Task> task) {
  std::unique_lock lock(mutex_);
  tasks_.push(std::move(task));
  task_count_ = tasks_.size();
  if (std::cmp_less_equal(tasks_.size(), idle_.load()) || wake_one(lock) || workers_[0].started)
    return;
  // The system has no thread to give us.
  task = tasks_.take();
  task_count_ = tasks_.size();
  lock.unlock();
  while (task)
    task = run(*task);
}

void ThreadPool::work_until(std::shared_ptr<Task> first, const void* owner,
                            FunctionRef<bool()> done) {
  std::shared_ptr<Task> task = std::move(first);
  if (!cores_.empty() && this_thread.pool != this) {
    if (task)
      post(std::move(task));
    return;
  }
  ++active_;
  for (Spinner spinner; !done();) {
    if (task && task->owner() != owner)
      post(std::exchange(task, nullptr));
    if (!task)
      task = take_task(owner);
    if (task) {
      task = run(*task);
      spinner = {};
    } else if (Board* board = take_seat(owner, done)) {
      recruit();
      board->take_part();
      leave(*board);
      spinner = {};
    } else if (!spinner.pause(active_ > size_ ? greedy_spin_ns : spin_ns)) {
      break;
    }
  }
  --active_;
  if (task)
    post(std::move(task));
  recruit(); // A worker may have stayed asleep on our account.
}

void ThreadPool::share(uint64_t count, uint64_t grain, FunctionRef<void(Chunks&)> body) {
  const uint64_t threads = std::min<uint64_t>(size_, divide_up(count, grain));
  uint64_t used = used_boards_;
  while (threads > 1 && ~used != 0 &&
         !used_boards_.compare_exchange_weak(used, used | (used + 1))) {
  }
  if (threads <= 1 || ~used == 0) {
    Chunks::Stretch whole{0, count};
    Chunks chunks({&whole, 1}, 0, count);
    body(chunks);
    return;
  }

  const int index = std::countr_one(used);
  Board& board = boards_[index];
  try {
    if (board.stretches.empty())
      board.stretches = std::vector<Chunks::Stretch>(size_);
  } catch (const std::bad_alloc&) {
    used_boards_ &= ~(uint64_t{1} << index);
    throw;
  }
  for (uint64_t i = 0, first = 0; i < threads; ++i) {
    board.stretches[i].next.store(first, std::memory_order_relaxed);
    first += count / threads + (i < count % threads ? 1 : 0);
    board.stretches[i].end = first;
  }
  board.body = &body;
  board.threads = threads;
  board.grain = grain;
  board.owner.store(this_thread.owner, std::memory_order_relaxed);
  board.state = static_cast<int32_t>(threads - 1);
  recruit();
  board.take_part();
  board.wait_for_helpers();

  const std::exception_ptr failure = std::exchange(board.failure, nullptr);
  board.failed.clear(std::memory_order_relaxed);
  used_boards_ &= ~(uint64_t{1} << index);
  if (failure)
    std::rethrow_exception(failure);
}

void ThreadPool::serve(size_t index) {
  this_thread.home = index + 1;
  if (!cores_.empty())
    pin_thread(cores_);
  Worker& self = workers_[index];
  while (true) {
    for (Spinner spinner; true;) {
      if (find_work_as_worker())
        spinner = {};
      else if (!spinner.pause(active_ > size_ ? greedy_spin_ns : spin_ns))
        break;
    }
    std::unique_lock lock(mutex_);
    --idle_;
    --active_;
    // Whoever offered work before these two changed counted on us.
    if (tasks_.size() == 0 && free_seats() == 0) {
      self.awake = false;
      self.alarm.wait(lock, [&] { return self.awake; });
    } else {
      ++idle_;
      ++active_;
    }
  }
}

bool ThreadPool::find_work_as_worker() {
  if (Board* board = take_seat(nullptr, [] { return false; })) {
    --idle_;
    recruit();
    board->take_part();
    ++idle_;
    leave(*board);
    return true;
  }
  if (task_count_ == 0)
    return false;
  for (Spinner spinner; task_count_ != 0 && spinner.pause(host_head_start_ns);) {
  }
  std::shared_ptr<Task> task = take_task(nullptr);
  if (!task)
    return false;
  --idle_;
  recruit();
  while (task)
    task = run(*task);
  ++idle_;
  return true;
}

// A null owner stands for any, here and in take_seat.
std::shared_ptr<Task> ThreadPool::take_task(const void* owner) {
  if (task_count_ == 0)
    return nullptr;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Task> task = tasks_.take(owner);
  task_count_ = tasks_.size();
  return task;
}

// `done` is asked after a loop was seen: it may belong to a later command than the awaited one.
ThreadPool::Board* ThreadPool::take_seat(const void* owner, FunctionRef<bool()> done) {
  for (uint64_t used = used_boards_; used != 0; used &= used - 1) {
    Board& board = boards_[std::countr_zero(used)];
    int32_t state = board.state;
    while ((state & seat_mask) != 0 && (owner == nullptr || board.owner == owner) && !done())
      if (board.state.compare_exchange_weak(state, state - 1 + one_helper))
        return &board;
  }
  return nullptr;
}

void ThreadPool::leave(Board& board) {
  if ((board.state -= one_helper) == owner_sleeps)
    futex_wake_all(board.state);
}

int32_t ThreadPool::free_seats() const {
  int32_t seats = 0;
  for (uint64_t used = used_boards_; used != 0; used &= used - 1)
    seats += boards_[std::countr_zero(used)].state & seat_mask;
  return seats;
}

void ThreadPool::recruit() {
  const auto is_short = [this] {
    return active_ < size_ && free_seats() + static_cast<int64_t>(task_count_) > idle_;
  };
  for (int woken = 0; woken < wake_fan_out && is_short(); ++woken) {
    std::unique_lock lock(mutex_);
    if (!is_short() || !wake_one(lock))
      return;
  }
}

// Lets go of the lock if it succeeds. The lowest numbers go first: their caches are warm.
bool ThreadPool::wake_one(std::unique_lock<std::mutex>& lock) {
  const auto worker = std::ranges::find(workers_, false, &Worker::awake);
  if (worker == workers_.end())
    return false;
  ++active_;
  ++idle_;
  if (!worker->started) {
    try {
      start_thread("tenon worker", [this, index = worker - workers_.begin()] { serve(index); });
    } catch (const std::exception&) {
      log_current_error();
      --active_;
      --idle_;
      return false;
    }
  }
  worker->started = true;
  worker->awake = true;
  lock.unlock();
  worker->alarm.notify_one();
  return true;
}

ThreadPool& Team::pool() const {
  auto& all = per_process<TeamPools>();
  if (source_ != &all) {
    const std::scoped_lock lock(all.mutex);
    auto& pool = all.pools[{members_, is_pinned_}];
    if (!pool)
      pool = std::make_unique<ThreadPool>(members_.size(),
                                          is_pinned_ ? members_ : std::vector<uint32_t>());
    pool_ = pool.get();
    source_ = &all;
  }
  return *pool_;
}

} // namespace tenon::runtime
