// Events form a graph: a command runs when all that it depends on has ended.
//
// Once a command has been enqueued, nothing on the way to its event's end allocates, other than the
// command itself. So a lack of memory can fail a command, but never lose one.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "runtime/command.h"
#include "runtime/context.h"
#include "runtime/thread_pool.h"
#include "runtime/threads.h"

namespace tenon::runtime {

class Pipeline;
class Queue;

class Event final : public Task, public Counted<Event>, public _cl_event {
public:
  using Callback = std::function<void(cl_int status)>;

  // A user event.
  explicit Event(Context& context);
  // `command` is null where there is nothing to do but wait.
  Event(Queue& queue, cl_command_type type, std::unique_ptr<Command> command);

  Context& context() const;
  Queue* queue() const { return queue_.get(); }
  cl_command_type type() const { return type_; }
  cl_int status() const { return status_; }
  bool has_ended() const { return status_ <= CL_COMPLETE; }
  bool is_profiled() const { return is_profiled_; }
  // When it reached a status, if it is profiled or traced.
  uint64_t time_of(cl_int status) const { return times_.at(status); }

  // Callbacks run on a thread of their own, so they may take locks that the host holds.
  void add_callback(cl_int status, Callback callback);
  // Ends a user event; false if that was done before.
  bool end_by_user(cl_int status);
  // Helps with its queue's work until the event has ended.
  void wait();
  // Looks whether a device that works on its own has got to the end of it.
  void poll();

private:
  friend class Pipeline;
  friend class Queue;

  struct Dependent {
    std::shared_ptr<Event> event;
    bool shares_failure; // It named us in a wait list, rather than just following in the queue.
  };

  // What a callback's job learns when it falls due.
  struct Delivery {
    cl_int status;
    std::shared_ptr<Event> event;
  };

  struct PendingCallback {
    std::shared_ptr<Delivery> delivery;
    SerialThread::Jobs job;
  };

  std::shared_ptr<Task> run() override;
  const void* owner() const override { return queue_.get(); }
  ThreadPool& pool() const override;
  // Whether no thread of the host has anything left to do for it but wait.
  bool is_out_of_hand() const { return has_ended() || point_ != 0; }
  cl_int execute(Stream& stream);
  cl_int report_failure() const;
  std::shared_ptr<Task> release_followers(cl_int outcome, uint64_t point);
  std::shared_ptr<Task> end(cl_int status);
  static std::shared_ptr<Task> start(TaskList& ready);

  // These need the runtime lock.
  void depend_on(Event& earlier, bool shares_failure);
  void undo_dependency(Event& earlier) const;
  void watch();
  TaskList release_dependents(cl_int outcome, const Queue* only = nullptr);
  void advance(cl_int status);
  void post_due_callbacks(cl_int status);

  std::shared_ptr<Context> user_context_;
  std::shared_ptr<Queue> queue_;
  cl_command_type type_;
  bool is_profiled_ = false;
  std::unique_ptr<Command> command_;
  std::atomic<cl_int> status_;
  std::atomic<bool> has_sleepers_ = false;
  std::atomic<bool> was_set_ = false;
  std::atomic<uint64_t> point_ = 0; // Its end in a pipeline's stream, once it has been given to it.
  std::atomic<bool> is_watched_ = false; // Something but a pipeline's own commands waits for it.
  std::array<uint64_t, CL_QUEUED + 1> times_{};

  // Under its pipeline's mutex, while it is among the flights.
  uint64_t flight_point_ = 0;
  cl_int flight_outcome_ = CL_COMPLETE;

  // Under the runtime lock.
  uint32_t unmet_ = 0;
  cl_int outcome_ = CL_COMPLETE; // Of giving it to a pipeline.
  bool is_doomed_ = false;
  bool follows_all_ = false; // It ends after all earlier commands of its queue.
  std::vector<Dependent> dependents_;
  std::list<PendingCallback> callbacks_;
  std::list<std::shared_ptr<Event>>::iterator place_; // Among its queue's unfinished commands.
};

// Programs often expect callbacks to have run once a wait returns. This gives them a moment to.
void let_callbacks_catch_up();

} // namespace tenon::runtime
