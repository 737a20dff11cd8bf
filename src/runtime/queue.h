#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "runtime/event.h"

namespace tenon::runtime {

inline constexpr cl_command_queue_properties supported_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

// Commands start as soon as they may, so only a GPU's stream can have anything to flush.
class Queue : public Counted<Queue>, public _cl_command_queue {
public:
  Queue(Context& context, Device& device, cl_command_queue_properties flags,
        std::vector<cl_queue_properties> properties);
  ~Queue();

  Context& context() const { return *context_; }
  Device& device() const { return *device_; }
  // Null unless the device works while the host goes on.
  Pipeline* pipeline() const { return pipeline_.get(); }
  cl_command_queue_properties flags() const { return flags_; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }
  bool profiles() const { return (flags_ & CL_QUEUE_PROFILING_ENABLE) != 0; }
  void set_flags(cl_command_queue_properties flags);

  // A command that waits for nothing runs in the calling thread if it is brief or `blocking`.
  std::shared_ptr<Event> enqueue(cl_command_type type, std::unique_ptr<Command> command,
                                 std::span<const cl_event> wait_list, bool blocking = false);
  void finish();

private:
  friend class Event;

  static void abandon_commands_after_fork();

  // These need the runtime lock.
  void add(const std::shared_ptr<Event>& event, std::span<const cl_event> wait_list);
  void remove(Event& event);
  template <class Visit>
  void visit_frontier(const Visit& visit) const;

  std::shared_ptr<Context> context_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<Pipeline> pipeline_;
  std::atomic<cl_command_queue_properties> flags_;
  std::vector<cl_queue_properties> properties_;

  // Under the runtime lock.
  std::list<std::shared_ptr<Event>> unfinished_;
  Event* barrier_ = nullptr; // The latest, while it is unfinished.
};

} // namespace tenon::runtime
