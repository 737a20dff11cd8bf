#include "runtime/pipeline.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <utility>

#include <sched.h>
#include <sys/prctl.h>

#include "runtime/error.h"
#include "runtime/process.h"
#include "runtime/threads.h"

namespace tenon::runtime {
namespace {

using namespace std::chrono_literals;

// A stream that never runs dry must still let go of its commands.
constexpr uint32_t most_unfenced = 1024;
constexpr size_t most_undisturbed_flights = 4096;

// The watcher spins for this long after a watched pipeline has called it, and then takes naps.
constexpr uint64_t spin_ns = 500'000;
constexpr auto watched_nap = 50us;
constexpr auto unwatched_nap = 2ms;
// It stays up for this long without work, so that the next command need not wake it.
constexpr uint64_t linger_ns = 200'000'000;

Event& as_event(Task& flight) {
  return static_cast<Event&>(flight);
}

class Watcher {
public:
  void add(const std::shared_ptr<Pipeline>& pipeline) {
    const std::scoped_lock lock(mutex_);
    if (!has_started_) {
      start_thread("tenon watcher", [this] { serve(); });
      // This runs before the exit handlers of a device's own driver, which was started earlier.
      std::atexit([] { per_process<Watcher>().stop(); });
    }
    has_started_ = true;
    // The others keep their places, so that a visit under way misses none.
    const auto vacant = std::ranges::find_if(pipelines_, &std::weak_ptr<Pipeline>::expired);
    (vacant != pipelines_.end() ? *vacant : pipelines_.emplace_back()) = pipeline;
  }

  void call() {
    const std::scoped_lock lock(mutex_);
    is_called_ = true;
    alarm_.notify_one();
  }

  void visit_busy(FunctionRef<void(Pipeline&)> visit) {
    for (size_t index = 0;; ++index) {
      std::unique_lock lock(mutex_);
      if (index == pipelines_.size())
        return;
      const std::shared_ptr<Pipeline> pipeline = pipelines_[index].lock();
      lock.unlock();
      if (pipeline && pipeline->is_busy())
        visit(*pipeline);
    }
  }

  bool is_asleep() const { return is_asleep_; }

private:
  struct Round {
    bool is_busy = false;
    bool is_watched = false;
  };

  void serve() {
    prctl(PR_SET_TIMERSLACK, 1000); // Nanoseconds; by default a nap takes twice as long.
    uint64_t called_at = 0;
    uint64_t busy_at = 0;
    while (true) {
      // Whoever gives work after this round has looked sees the flag.
      is_asleep_ = now_ns() - busy_at > linger_ns;
      const Round round = poll_all();
      const uint64_t now = now_ns();
      if (round.is_busy)
        busy_at = now;
      const bool spins = round.is_watched && now - called_at < spin_ns;
      if (spins)
        sched_yield();

      std::unique_lock lock(mutex_);
      const auto is_called = [this] { return is_called_; };
      if (is_asleep_ && !round.is_busy)
        alarm_.wait(lock, is_called);
      else if (!spins)
        alarm_.wait_for(lock, round.is_watched ? watched_nap : unwatched_nap, is_called);
      if (std::exchange(is_called_, false))
        called_at = busy_at = now_ns();
    }
  }

  Round poll_all() {
    Round round;
    const std::scoped_lock polling(polling_);
    visit_busy([&](Pipeline& pipeline) {
      if (!is_exiting_ || pipeline.is_watched())
        pipeline.look_in();
      round.is_busy = true;
      round.is_watched |= pipeline.is_watched();
    });
    return round;
  }

  // Not for ever: the watcher may be in a callback that waits for the exiting thread.
  void stop() {
    is_exiting_ = true;
    const std::unique_lock polling(polling_, 100ms);
  }

  std::mutex mutex_;
  std::condition_variable alarm_;
  std::recursive_timed_mutex polling_;
  std::vector<std::weak_ptr<Pipeline>> pipelines_;
  std::atomic<bool> is_asleep_ = false;
  bool has_started_ = false;
  bool is_called_ = false;
  std::atomic<bool> is_exiting_ = false; // Then it only serves those who wait.
};

} // namespace

std::shared_ptr<Pipeline> Pipeline::create(std::unique_ptr<AsyncStream> stream) {
  auto pipeline = std::make_shared<Pipeline>(std::move(stream));
  per_process<Watcher>().add(pipeline);
  return pipeline;
}

// Even a command that fails at once keeps its place: its end stands for that of all before it.
std::shared_ptr<Task> Pipeline::issue(Event& event) {
  std::unique_lock issuing(issue_mutex_);
  const cl_int outcome = give(event);
  const uint64_t point = stream_->point();
  latest_ = event.weak_from_this();
  {
    const std::scoped_lock lock(mutex_);
    event.flight_point_ = point;
    event.flight_outcome_ = outcome;
    flights_.push(event.shared_from_this());
    ++flight_count_;
  }
  issuing.unlock();
  is_being_fed_.store(true, std::memory_order_relaxed);
  std::shared_ptr<Task> next = event.release_followers(outcome, point);
  if (auto& watcher = per_process<Watcher>(); event.is_watched_ || watcher.is_asleep())
    watcher.call();
  return next;
}

cl_int Pipeline::give(Event& event) {
  try {
    // Only now does it matter whether anyone may wait for the last command alone.
    const auto latest = latest_.lock();
    if (!latest || latest->has_ended()) {
      unfenced_ = 0;
    } else if (latest->references() != 0 || latest->is_watched_ || ++unfenced_ == most_unfenced) {
      stream_->fence();
      unfenced_ = 0;
    }
    const bool is_timed = event.time_of(CL_QUEUED) != 0;
    if (is_timed)
      stream_->time_start(event.times_[CL_RUNNING]);
    const cl_int outcome = event.execute(*stream_);
    if (is_timed)
      stream_->time_end(event.times_[CL_COMPLETE]);
    return outcome;
  } catch (const std::exception&) {
    return event.report_failure();
  }
}

void Pipeline::poll() {
  advance([this] { return stream_->poll(); });
}

// Asking would compete for locks with a thread that is busy enqueuing.
void Pipeline::look_in() {
  if (!is_being_fed_.exchange(false, std::memory_order_relaxed) || is_watched() ||
      flight_count_ > most_undisturbed_flights)
    poll();
}

void Pipeline::wait_for(uint64_t point) {
  advance([&] { return stream_->wait_for(point); });
}

void Pipeline::drain_all() {
  per_process<Watcher>().visit_busy([](Pipeline& pipeline) {
    std::unique_lock lock(pipeline.mutex_);
    const uint64_t last = pipeline.last_point();
    lock.unlock();
    pipeline.wait_for(last);
    lock.lock();
    // Not for ever: it may be this thread that is retiring, in a callback.
    pipeline.retired_.wait_for(lock, 1s, [&] { return !pipeline.is_retiring_; });
  });
}

void Pipeline::watch() {
  ++watched_;
  per_process<Watcher>().call();
}

void Pipeline::advance(FunctionRef<uint64_t()> ask) {
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    const uint64_t reached = ask();
    lock.lock();
    reached_ = std::max(reached_, reached);
  } catch (const std::exception&) {
    // Nobody knows which command it was, so all that have not been seen to end have failed.
    lock.lock();
    const uint64_t last = last_point();
    if (last <= reached_)
      return retire(lock);
    const std::shared_ptr<Event> witness = as_event(*flights_.last()).shared_from_this();
    const cl_int code = current_error().code();
    for (Task* flight = flights_.first(); flight != nullptr; flight = TaskList::after(*flight))
      if (Event& event = as_event(*flight);
          event.flight_point_ > reached_ && event.flight_outcome_ == CL_COMPLETE)
        event.flight_outcome_ = code;
    lock.unlock();
    witness->report_failure();
    lock.lock();
    reached_ = std::max(reached_, last);
  }
  retire(lock);
}

uint64_t Pipeline::last_point() const {
  return flights_.size() != 0 ? as_event(*flights_.last()).flight_point_ : 0;
}

void Pipeline::retire(std::unique_lock<std::mutex>& lock) {
  if (is_retiring_)
    return;
  is_retiring_ = true;
  while (flights_.size() != 0 && as_event(*flights_.first()).flight_point_ <= reached_) {
    std::shared_ptr<Task> flight = flights_.take();
    const cl_int outcome = as_event(*flight).flight_outcome_;
    --flight_count_;
    lock.unlock();
    if (auto next = as_event(*std::exchange(flight, nullptr)).end(outcome))
      post(std::move(next));
    lock.lock();
  }
  is_retiring_ = false;
  retired_.notify_all();
}

} // namespace tenon::runtime
