#include "runtime/event.h"

#include "runtime/error.h"
#include "runtime/lock.h"
#include "runtime/pipeline.h"
#include "runtime/process.h"
#include "runtime/queue.h"
#include "runtime/trace.h"

namespace tenon::runtime {
namespace {

struct CallbackThread : SerialThread {
  CallbackThread() : SerialThread("tenon callbacks") {}
};

} // namespace

Event::Event(Context& context)
    : user_context_(context.shared_from_this()), type_(CL_COMMAND_USER), status_(CL_SUBMITTED) {}

Event::Event(Queue& queue, cl_command_type type, std::unique_ptr<Command> command)
    : queue_(queue.shared_from_this()), type_(type), is_profiled_(queue.profiles()),
      command_(std::move(command)), status_(CL_QUEUED) {
  if (is_profiled_ || trace::is_on)
    times_[CL_QUEUED] = now_ns();
  if (trace::is_on) [[unlikely]]
    trace::command_queued(*this);
}

Context& Event::context() const {
  return queue_ ? queue_->context() : *user_context_;
}

void Event::add_callback(cl_int status, Callback callback) {
  per_process<CallbackThread>().start(); // If that fails, someone can still be told.
  const auto delivery = std::make_shared<Delivery>(status);
  SerialThread::Jobs job{[delivery, callback = std::move(callback)] {
    std::scoped_lock{runtime_mutex()}; // NOLINT(bugprone-unused-raii)
    callback(delivery->status);
  }};
  const std::scoped_lock lock(runtime_mutex());
  callbacks_.push_back({delivery, std::move(job)});
  post_due_callbacks(status_);
  watch();
}

bool Event::end_by_user(cl_int status) {
  if (was_set_.exchange(true))
    return false;
  const auto keep_alive = shared_from_this();
  if (auto next = end(status))
    post(std::move(next));
  return true;
}

void Event::wait() {
  if (queue_ && !is_out_of_hand())
    pool().work_until(nullptr, owner(), [this] { return is_out_of_hand(); });
  if (point_ != 0 && !has_ended())
    queue_->pipeline()->wait_for(point_);
  if (has_ended())
    return;
  {
    const std::scoped_lock lock(runtime_mutex());
    watch();
  }
  has_sleepers_ = true;
  for (cl_int seen = status_; seen > CL_COMPLETE; seen = status_)
    futex_wait(status_, seen);
}

void Event::poll() {
  if (point_ != 0 && !has_ended())
    queue_->pipeline()->poll();
}

ThreadPool& Event::pool() const {
  return queue_->device().workers();
}

std::shared_ptr<Task> Event::run() {
  if (Pipeline* pipeline = queue_->pipeline())
    return pipeline->issue(*this);
  if (!is_doomed_) {
    const std::scoped_lock lock(runtime_mutex());
    advance(CL_RUNNING);
  }
  return end(execute(queue_->device()));
}

cl_int Event::execute(Stream& stream) {
  if (is_doomed_)
    return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  try {
    if (command_) {
      command_->gather(stream);
      command_->run(stream);
    }
    return CL_COMPLETE;
  } catch (const std::exception&) {
    return report_failure();
  }
}

cl_int Event::report_failure() const {
  const Error error = current_error();
  log_current_error();
  context().notify(error.what());
  return error.code();
}

// The stream keeps the order, so commands of the same queue need not wait for the end.
std::shared_ptr<Task> Event::release_followers(cl_int outcome, uint64_t point) {
  std::unique_lock lock(runtime_mutex());
  outcome_ = outcome;
  point_ = point;
  TaskList ready = release_dependents(outcome, queue_.get());
  lock.unlock();
  return start(ready);
}

std::shared_ptr<Task> Event::end(cl_int status) {
  if (trace::is_on && queue_) [[unlikely]]
    trace::command_ended(*this, command_.get(), status);
  command_.reset(); // Whoever sees the end may expect its buffers to be free.
  TaskList ready;
  {
    const std::scoped_lock lock(runtime_mutex());
    if (queue_ && status == CL_COMPLETE && status_ != CL_RUNNING) // A pipeline never saw it start.
      advance(CL_RUNNING);
    advance(status);
    if (queue_)
      queue_->remove(*this);
    if (is_watched_)
      queue_->pipeline()->unwatch();
    ready = release_dependents(status);
  }
  if (has_sleepers_)
    futex_wake_all(status_);
  return start(ready);
}

// Lets go of all, or of those in one queue, and returns the ones that are then ready.
TaskList Event::release_dependents(cl_int outcome, const Queue* only) {
  TaskList ready;
  std::erase_if(dependents_, [&](const Dependent& dependent) {
    Event& event = *dependent.event;
    if (only != nullptr && event.queue() != only)
      return false;
    event.is_doomed_ |= dependent.shares_failure && outcome < 0;
    if (--event.unmet_ == 0) {
      event.advance(CL_SUBMITTED);
      ready.push(dependent.event);
    }
    return true;
  });
  return ready;
}

// Returns the first, for this thread to go on with.
std::shared_ptr<Task> Event::start(TaskList& ready) {
  std::shared_ptr<Task> first = ready.take();
  while (ready.size() != 0)
    post(ready.take());
  return first;
}

void Event::depend_on(Event& earlier, bool shares_failure) {
  if (earlier.has_ended()) {
    is_doomed_ |= shares_failure && earlier.status_ < 0;
  } else if (earlier.point_ != 0 && earlier.queue_ == queue_) {
    is_doomed_ |= shares_failure && earlier.outcome_ < 0;
  } else {
    earlier.dependents_.push_back({shared_from_this(), shares_failure});
    ++unmet_;
    if (earlier.queue_ != queue_)
      earlier.watch();
  }
}

void Event::undo_dependency(Event& earlier) const {
  while (!earlier.dependents_.empty() && earlier.dependents_.back().event.get() == this)
    earlier.dependents_.pop_back();
}

void Event::watch() {
  if (queue_ && queue_->pipeline() != nullptr && !has_ended() && !is_watched_.exchange(true))
    queue_->pipeline()->watch();
}

void Event::advance(cl_int status) {
  // A pipeline has stored the device's own times.
  if (status >= 0 && times_[CL_QUEUED] != 0 && times_.at(status) == 0)
    times_.at(status) = now_ns();
  // The callbacks are posted first, so that a waiter who sees the status can catch up with them.
  // Each starts by taking the lock, and so finds the status stored.
  if (!callbacks_.empty())
    post_due_callbacks(status);
  status_ = status;
}

void Event::post_due_callbacks(cl_int status) {
  for (auto next = callbacks_.begin(); next != callbacks_.end();) {
    const auto pending = next++;
    Delivery& delivery = *pending->delivery;
    if (delivery.status < status)
      continue;
    delivery = {status < 0 ? status : delivery.status, shared_from_this()};
    per_process<CallbackThread>().post_all(std::move(pending->job));
    callbacks_.erase(pending);
  }
}

void let_callbacks_catch_up() {
  // No longer, since a callback may be waiting for a lock that this thread holds.
  per_process<CallbackThread>().catch_up(std::chrono::milliseconds(50));
}

} // namespace tenon::runtime
