// One GPU, and its CUDA context.
#pragma once

#include <atomic>
#include <mutex>
#include <new>

#include "devices/cuda/driver.h"
#include "runtime/gpu_device.h"

namespace tenon::devices::cuda {

// CUdevice_attribute.
enum class Attribute : uint8_t {
  MaxBlockThreads = 1,
  MaxBlockX = 2,
  MaxBlockY = 3,
  MaxBlockZ = 4,
  ClockKilohertz = 13,
  Multiprocessors = 16,
  CorrectsErrors = 32,
  CacheBytes = 38,
  Major = 75,
  Minor = 76,
  MaxSharedBytes = 97, // For a function that opts in.
  HasVirtualMemory = 102,
};

// It is never destroyed.
class Gpu {
public:
  explicit Gpu(int ordinal);

  int ordinal() const { return ordinal_; }
  int handle() const { return handle_; }
  // These need no context.
  uint32_t attribute(Attribute name) const;
  uint32_t architecture() const { return architecture_; } // 90 for sm_90.

  // Creates it the first time.
  ContextHandle context();

  // While it lives, this thread's calls of the driver go to the GPU. A context that the host had
  // made current is put back.
  class Scope {
  public:
    explicit Scope(Gpu& gpu);
    // For destructors: if it is false, there is no context, and nothing may be called.
    Scope(Gpu& gpu, std::nothrow_t) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    explicit operator bool() const { return is_entered_; }

  private:
    void enter(Gpu& gpu);

    ContextHandle previous_ = nullptr;
    bool must_restore_ = false;
    bool is_entered_ = false;
  };

private:
  runtime::ForkWatch origin_;
  int ordinal_;
  int handle_ = 0;
  uint32_t architecture_;
  std::mutex mutex_;
  std::atomic<ContextHandle> context_ = nullptr;
};

} // namespace tenon::devices::cuda
