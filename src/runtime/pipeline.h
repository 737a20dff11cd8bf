// A queue's commands between being given to an asynchronous stream and their end.
//
// Asking a device how far it is costs about as much as a launch, so nobody asks after each
// command. A host thread that waits or queries asks for itself. One thread for all pipelines asks
// now and then, and constantly while a callback or another queue depends on the answer.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "runtime/event.h"

namespace tenon::runtime {

class Pipeline {
public:
  static std::shared_ptr<Pipeline> create(std::unique_ptr<AsyncStream> stream);
  explicit Pipeline(std::unique_ptr<AsyncStream> stream) : stream_(std::move(stream)) {}

  // Gives the event's command to the stream. Returns a command that this made ready.
  std::shared_ptr<Task> issue(Event& event);

  void flush() { stream_->flush(); }

  // These end the events that the device has done, in order, unless another thread is at it.
  void poll();
  void wait_for(uint64_t point);
  void look_in(); // Polls unless that can wait.
  // Ends all commands that any stream has been given, which frees what they hold.
  static void drain_all();

  // These count the events that are watched.
  void watch();
  void unwatch() { --watched_; }

  bool is_busy() const { return flight_count_ != 0; }
  bool is_watched() const { return watched_ != 0; }

private:
  cl_int give(Event& event);
  void advance(FunctionRef<uint64_t()> ask);

  // These need the mutex.
  uint64_t last_point() const; // 0 without flights.
  void retire(std::unique_lock<std::mutex>& lock);

  std::unique_ptr<AsyncStream> stream_;
  std::atomic<size_t> flight_count_ = 0;
  std::atomic<size_t> watched_ = 0;
  std::atomic<bool> is_being_fed_ = false; // Since the last look.

  // A command may call the application, and that may enqueue.
  std::recursive_mutex issue_mutex_;
  std::weak_ptr<Event> latest_;
  uint32_t unfenced_ = 0;

  std::mutex mutex_;
  std::condition_variable retired_;
  TaskList flights_; // Events, in the order of the stream.
  uint64_t reached_ = 0;
  bool is_retiring_ = false;
};

} // namespace tenon::runtime
