// The clock, and objects that last as long as the host's process.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <memory>

#include <pthread.h>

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

} // namespace tenon::runtime
