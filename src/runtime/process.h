// Threads, clocks and files, as a guest in someone else's process may use them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pthread.h>

#include "support/bytes.h"

namespace tenon::runtime {

inline uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

// The process's one T. It is made on first use and never destroyed, so calls during exit work.
// The child of a fork has none of its threads, and gets a new one.
template <class T>
T& per_process() {
  static std::atomic<T*> instance;
  T* current = instance.load(std::memory_order_acquire);
  if (current != nullptr) [[likely]]
    return *current;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { instance = nullptr; });
  auto fresh = std::make_unique<T>();
  return instance.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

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

// What the affinity mask and the control groups leave to this process.
uint32_t usable_cores();
uint64_t usable_memory();

class Descriptor {
public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

private:
  int number_;
};

bool write_all(const Descriptor& file, ByteView bytes);

// Nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_file(const Descriptor& file);

} // namespace tenon::runtime
