#include "runtime/queue.h"

#include <unordered_set>

#include <pthread.h>

#include "runtime/lock.h"
#include "runtime/make_object.h"
#include "runtime/pipeline.h"
#include "runtime/trace.h"

namespace tenon::runtime {
namespace {

// Under the runtime lock.
std::unordered_set<Queue*>& all_queues() {
  static auto* const queues = new std::unordered_set<Queue*>;
  return *queues;
}

} // namespace

Queue::Queue(Context& context, Device& device, cl_command_queue_properties flags,
             std::vector<cl_queue_properties> properties)
    : context_(context.shared_from_this()), device_(device.shared_from_this()), flags_(flags),
      properties_(std::move(properties)) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, abandon_commands_after_fork);
  if (auto stream = device.open_stream())
    pipeline_ = Pipeline::create(std::move(stream));
  const std::scoped_lock lock(runtime_mutex());
  all_queues().insert(this);
}

Queue::~Queue() {
  if (trace::is_on)
    trace::queue_destroyed(*this);
  const std::scoped_lock lock(runtime_mutex());
  all_queues().erase(this);
}

// Visits the fewest unfinished commands whose end implies the end of all.
template <class Visit>
void Queue::visit_frontier(const Visit& visit) const {
  for (auto event = unfinished_.rbegin(); event != unfinished_.rend(); ++event) {
    visit(*event);
    if ((*event)->follows_all_)
      break;
  }
}

// Wholly, or not at all.
void Queue::add(const std::shared_ptr<Event>& event, std::span<const cl_event> wait_list) {
  const auto visit_earlier = [&](const auto& visit) {
    for (cl_event earlier : wait_list)
      visit(static_cast<Event&>(*earlier), true);
    if (event->follows_all_)
      visit_frontier([&](const auto& earlier) { visit(*earlier, false); });
    else if (barrier_ != nullptr)
      visit(*barrier_, false);
  };
  try {
    visit_earlier([&](Event& earlier, bool is_named) { event->depend_on(earlier, is_named); });
    event->place_ = unfinished_.insert(unfinished_.end(), event);
  } catch (const std::bad_alloc&) {
    visit_earlier([&](Event& earlier, bool /*is_named*/) { event->undo_dependency(earlier); });
    throw;
  }
  if (event->type() == CL_COMMAND_BARRIER)
    barrier_ = event.get();
}

void Queue::set_flags(cl_command_queue_properties flags) {
  finish();
  flags_ = flags;
}

std::shared_ptr<Event> Queue::enqueue(cl_command_type type, std::unique_ptr<Command> command,
                                      std::span<const cl_event> wait_list, bool blocking) {
  const bool runs_here = blocking || !command || command->is_brief();
  auto event = make_object<Event>(*this, type, std::move(command));
  event->follows_all_ =
      (flags_ & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0 ||
      (wait_list.empty() && (type == CL_COMMAND_MARKER || type == CL_COMMAND_BARRIER));
  ThreadPool& workers = device_->workers(); // This may allocate, the first time.
  bool is_ready = false;
  {
    const std::scoped_lock lock(runtime_mutex());
    add(event, wait_list);
    is_ready = event->unmet_ == 0;
    if (is_ready)
      event->advance(CL_SUBMITTED);
  }
  if (is_ready && runs_here)
    workers.work_until(event, this, [&] { return event->is_out_of_hand(); });
  else if (is_ready)
    workers.post(event);
  if (blocking)
    event->wait();
  return event;
}

void Queue::finish() {
  std::vector<std::shared_ptr<Event>> events;
  {
    const std::scoped_lock lock(runtime_mutex());
    visit_frontier([&](const auto& event) { events.push_back(event); });
  }
  for (const auto& event : events)
    event->wait();
}

void Queue::remove(Event& event) {
  if (barrier_ == &event)
    barrier_ = nullptr;
  unfinished_.erase(event.place_);
}

// The threads that ran them are gone, so in the child they fail instead of hanging it. They are
// leaked: destroying them would call the application from within fork.
void Queue::abandon_commands_after_fork() {
  static auto* const abandoned = new std::list<std::shared_ptr<Event>>;
  static auto* const pipelines = new std::vector<std::shared_ptr<Pipeline>>;
  for (Queue* queue : all_queues()) {
    for (const auto& event : queue->unfinished_) {
      event->status_ = CL_OUT_OF_RESOURCES;
      ++event->unmet_; // A user event can no longer make it ready.
    }
    abandoned->splice(abandoned->end(), queue->unfinished_);
    queue->barrier_ = nullptr;
    if (queue->pipeline_) // The device itself refuses further commands.
      pipelines->push_back(std::move(queue->pipeline_));
  }
}

} // namespace tenon::runtime
