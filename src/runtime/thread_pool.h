// The threads that run commands and share out their loops.
//
// There are as many workers as cores, started as they are needed, but a host thread that waits
// takes the place of one: a loop has one seat a core, and whoever comes first sits down.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/function_ref.h"

namespace tenon::runtime {

// TENON_THREADS, or the cores that this process may use.
uint32_t thread_count();

class ThreadPool;

class Task {
public:
  virtual ~Task() = default;

  // Returns a task that this one made ready, for the same thread to go on with.
  virtual std::shared_ptr<Task> run() = 0;
  // A waiting host thread helps with the tasks of one owner only.
  virtual const void* owner() const = 0;
  virtual ThreadPool& pool() const = 0;

private:
  friend class TaskList;

  std::shared_ptr<Task> next_;
};

// First in, first out. It allocates nothing, so a command that was accepted is never lost.
class TaskList {
public:
  size_t size() const { return size_; }
  // Null at the end, as are `first` and `last` of an empty list.
  static Task* after(const Task& task) { return task.next_.get(); }
  Task* first() const { return first_.get(); }
  Task* last() const { return last_; }

  // A task is in one list at a time.
  void push(std::shared_ptr<Task> task);
  // The first of that owner, or of any if it is null. Null if there is none.
  std::shared_ptr<Task> take(const void* owner = nullptr);

private:
  std::shared_ptr<Task> first_;
  Task* last_ = nullptr;
  size_t size_ = 0;
};

struct Chunk {
  uint64_t first;
  uint64_t count;
};

// One thread's source of a loop's iterations. The loop is cut into a stretch for each thread; a
// thread eats its own in shrinking chunks, and then those of the others.
class Chunks {
public:
  struct alignas(128) Stretch {
    std::atomic<uint64_t> next;
    uint64_t end = 0;
  };

  Chunks(std::span<Stretch> stretches, size_t home, uint64_t grain)
      : stretches_(stretches), current_(home % stretches.size()), left_(stretches.size()),
        grain_(grain) {}

  std::optional<Chunk> next();

private:
  std::span<Stretch> stretches_;
  size_t current_;
  size_t left_;
  uint64_t grain_;
};

class ThreadPool {
public:
  // That of the task which this thread is running, or else the whole machine's.
  static ThreadPool& instance();
  static ThreadPool& whole();

  // Given `cores`, only its own workers do its work, and only there.
  explicit ThreadPool(uint32_t size = thread_count(), std::vector<uint32_t> cores = {});

  // Has a worker run the task, unless a thread that waits for its owner comes first.
  void post(std::shared_ptr<Task> task);

  // Runs `first` (if any) and other work of `owner` in this thread. Returns once `done`, or when
  // there has been nothing to do for a moment.
  void work_until(std::shared_ptr<Task> first, const void* owner, FunctionRef<bool()> done);

  // Runs `count` iterations, at least `grain` at a time. Each thread that takes part, this one
  // among them, calls `body` once. An exception from any of them is thrown here.
  void share(uint64_t count, uint64_t grain, FunctionRef<void(Chunks&)> body);

private:
  // A loop on offer. Boards outlive their loops, so joining takes no lock.
  struct alignas(128) Board {
    std::atomic<int32_t> state; // Free seats, helpers inside, and whether the owner sleeps.
    std::atomic<const void*> owner;
    const FunctionRef<void(Chunks&)>* body = nullptr;
    std::vector<Chunks::Stretch> stretches;
    size_t threads = 0;
    uint64_t grain = 1;
    std::atomic_flag failed;
    std::exception_ptr failure;

    void take_part();
    void wait_for_helpers();
  };

  struct Worker {
    std::condition_variable alarm;
    bool started = false;
    bool awake = false;
  };

  std::shared_ptr<Task> run(Task& task);
  void serve(size_t index);
  bool find_work_as_worker();
  std::shared_ptr<Task> take_task(const void* owner);
  Board* take_seat(const void* owner, FunctionRef<bool()> done);
  static void leave(Board& board);
  int32_t free_seats() const;
  void recruit();
  bool wake_one(std::unique_lock<std::mutex>& lock);

  const int32_t size_;
  const std::vector<uint32_t> cores_;
  std::array<Board, 64> boards_{};
  alignas(128) std::atomic<uint64_t> used_boards_ = 0; // A bit for each.
  std::atomic<size_t> task_count_ = 0;
  alignas(128) std::atomic<int32_t> active_ = 0; // Workers awake, and host threads in work_until.
  std::atomic<int32_t> idle_ = 0;                // Workers awake with nothing to do.
  alignas(128) std::mutex mutex_;
  TaskList tasks_;
  std::vector<Worker> workers_;
};

inline void post(std::shared_ptr<Task> task) {
  ThreadPool& pool = task->pool();
  pool.post(std::move(task));
}

// A pool for a part of the machine. Pools are never destroyed, so equal teams share one.
class Team {
public:
  // One worker for each member, which is a core's number if the team `is_pinned`.
  Team(std::vector<uint32_t> members, bool is_pinned)
      : members_(std::move(members)), is_pinned_(is_pinned) {}

  ThreadPool& pool() const;

private:
  std::vector<uint32_t> members_;
  bool is_pinned_;
  mutable std::atomic<ThreadPool*> pool_ = nullptr;
  mutable std::atomic<const void*> source_ = nullptr; // Of `pool_`; a forked child has another.
};

} // namespace tenon::runtime
