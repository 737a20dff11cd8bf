#include "runtime/event.h"

#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/lock.h"
#include "runtime/process.h"
#include "runtime/queue.h"

namespace tenon::runtime {
namespace {

struct CallbackThread : SerialThread {
  CallbackThread() : SerialThread("tenon callbacks") {}
};

} // namespace

Event::Event(Context& context)
    : user_context_(context.shared_from_this()), type_(CL_COMMAND_USER), status_(CL_SUBMITTED) {}

Event::Event(Queue& queue, cl_command_type type, std::unique_ptr<Command> command)
    : queue_(queue.shared_from_this()), type_(type), command_(std::move(command)),
      status_(CL_QUEUED) {
  if (queue.profiles())
    times_[CL_QUEUED] = now_ns();
}

Context& Event::context() const {
  return queue_ ? queue_->context() : *user_context_;
}

void Event::add_callback(cl_int status, Callback callback) {
  per_process<CallbackThread>().start(); // If that fails, someone can still be told.
  const std::scoped_lock lock(runtime_mutex());
  callbacks_.emplace_back(status, std::move(callback));
  post_due_callbacks(status_);
}

bool Event::end_by_user(cl_int status) {
  if (was_set_.exchange(true))
    return false;
  const auto keep_alive = shared_from_this();
  if (auto next = end(status))
    ThreadPool::instance().post(std::move(next));
  return true;
}

void Event::wait() {
  if (queue_ && !has_ended())
    ThreadPool::instance().work_until(nullptr, owner(), [this] { return has_ended(); });
  if (has_ended())
    return;
  has_sleepers_ = true;
  for (cl_int seen = status_; seen > CL_COMPLETE; seen = status_)
    futex_wait(status_, seen);
}

std::shared_ptr<Task> Event::run() {
  const cl_int status = is_doomed_ ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : execute();
  command_.reset(); // Whoever sees the end may expect its buffers to be free.
  return end(status);
}

cl_int Event::execute() {
  {
    const std::scoped_lock lock(runtime_mutex());
    advance(CL_RUNNING);
  }
  try {
    if (command_) {
      command_->gather(queue_->stream());
      command_->run(queue_->stream());
    }
    return CL_COMPLETE;
  } catch (const std::exception&) {
    const Error error = current_error();
    log(LogLevel::Error, error.what());
    context().notify(error.what());
    return error.code();
  }
}

std::shared_ptr<Task> Event::end(cl_int status) {
  std::vector<Dependent> dependents;
  {
    const std::scoped_lock lock(runtime_mutex());
    advance(status);
    if (queue_)
      queue_->remove(*this);
    dependents.swap(dependents_);
    std::erase_if(dependents, [&](const Dependent& dependent) {
      Event& event = *dependent.event;
      event.is_doomed_ |= dependent.shares_failure && status < 0;
      return --event.unmet_ != 0;
    });
    for (const Dependent& ready : dependents)
      ready.event->advance(CL_SUBMITTED);
  }
  if (has_sleepers_)
    futex_wake_all(status_);
  if (dependents.empty())
    return nullptr;
  for (Dependent& ready : std::span(dependents).subspan(1))
    ThreadPool::instance().post(std::move(ready.event));
  return std::move(dependents.front().event);
}

void Event::depend_on(Event& earlier, bool shares_failure) {
  if (earlier.has_ended()) {
    is_doomed_ |= shares_failure && earlier.status_ < 0;
  } else {
    earlier.dependents_.push_back({shared_from_this(), shares_failure});
    ++unmet_;
  }
}

void Event::advance(cl_int status) {
  if (status >= 0 && times_[CL_QUEUED] != 0)
    times_.at(status) = now_ns();
  // The callbacks are posted first, so that a waiter who sees the status can catch up with them.
  // Each starts by taking the lock, and so finds the status stored.
  if (!callbacks_.empty())
    post_due_callbacks(status);
  status_ = status;
}

void Event::post_due_callbacks(cl_int status) {
  std::erase_if(callbacks_, [&](const auto& entry) {
    if (entry.first < status)
      return false;
    per_process<CallbackThread>().post([self = shared_from_this(), entry, status] {
      std::scoped_lock{runtime_mutex()}; // NOLINT(bugprone-unused-raii)
      entry.second(status < 0 ? status : entry.first);
    });
    return true;
  });
}

void let_callbacks_catch_up() {
  // No longer, since a callback may be waiting for a lock that this thread holds.
  per_process<CallbackThread>().catch_up(std::chrono::milliseconds(50));
}

} // namespace tenon::runtime
