// Threads, as a guest in someone else's process may use them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include <pthread.h>

namespace tenon::runtime {

// Starts a detached thread that takes none of the host's signals. Throws if there is none to have.
void start_thread(const char* name, std::function<void()> body);

// Threads that a library starts while this lives take none of the host's signals either.
class SignalBlock {
public:
  SignalBlock();
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock();

private:
  sigset_t previous_{};
};

// Sleeps while the word holds `value`; may also return early.
void futex_wait(const std::atomic<int32_t>& word, int32_t value);
void futex_wake_all(const std::atomic<int32_t>& word);

// Runs jobs one after the other, on a thread that starts with the first.
class SerialThread {
public:
  using Jobs = std::list<std::function<void()>>;

  explicit SerialThread(const char* name) : name_(name) {}

  void start(); // Unless it has started.
  void post(std::function<void()> job);
  // This cannot fail, once the thread has started.
  void post_all(Jobs jobs);
  // Waits for the jobs posted so far, but no longer than `patience`, and never for itself.
  void catch_up(std::chrono::milliseconds patience);

private:
  void serve();

  const char* name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Jobs jobs_;
  std::atomic<uint64_t> posted_ = 0;
  std::atomic<uint64_t> finished_ = 0;
  bool started_ = false;
  pthread_t thread_{};
};

// The numbers of the cores in this process's affinity mask.
std::vector<uint32_t> allowed_cores();
void pin_thread(const std::vector<uint32_t>& cores);

} // namespace tenon::runtime
