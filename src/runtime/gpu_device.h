// The part of Device that is the same for every GPU. One is never destroyed.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/gpu_kernel.h"
#include "runtime/heap.h"
#include "runtime/thread_pool.h"

namespace tenon::runtime {

// No GPU's driver survives a fork.
class ForkWatch {
public:
  ForkWatch();

  bool has_forked() const; // Since it was made.
  void require_no_fork() const;

private:
  uint32_t forks_;
};

class GpuDevice : public Device {
public:
  struct Heaps {
    Realm realm;
    Heap::Source own;
    Heap::Source pinned;
    Heap::Source shared; // Only if it can give the host pages at the addresses of its own.
  };

  GpuDevice(DeviceInfo info, const abi::Extent& max_grid, Heaps heaps);

  const DeviceInfo& info() const final { return info_; }
  const abi::Extent& max_grid() const { return max_grid_; } // In blocks.
  ThreadPool& workers() const final { return team_.pool(); }
  std::unique_ptr<AsyncStream> open_stream() final;

  std::unique_ptr<Memory> allocate(uint64_t size) final { return allocate_in(own_, size); }
  std::unique_ptr<Memory> allocate_host(uint64_t size) final { return allocate_in(pinned_, size); }
  std::unique_ptr<Memory> allocate_sparse(uint64_t size) final;
  std::unique_ptr<Memory> allocate_shared(uint64_t size) final;

  void copy(const Box& to, const Box& from, const abi::Extent& size) final;
  void fill(uint8_t* first, uint64_t size, ByteView pattern) final;
  void launch(const Dispatch& dispatch, ByteView argument_block) final;

  std::shared_ptr<DeviceKernel> load(std::shared_ptr<const Module> module, uint32_t kernel) final {
    return load_gpu_kernel(*this, std::move(module), kernel);
  }

  virtual formats::Target target() const = 0;
  // With the target, revision and needs of the code that is generated for it.
  virtual formats::NativeImage blank_image() const = 0;
  virtual std::unique_ptr<const GpuCode>
  load_code(ByteView code, const abi::GpuFootprint& footprint, const abi::KernelAbi& kernel) = 0;

protected:
  virtual std::unique_ptr<AsyncStream> create_stream() = 0;

  Heap& own_heap() { return own_; }
  Heap& pinned_heap() { return pinned_; }

private:
  std::unique_ptr<Memory> allocate_in(Heap& heap, uint64_t size);
  void do_now(FunctionRef<void(Stream&)> give);

  DeviceInfo info_;
  abi::Extent max_grid_;
  Team team_;
  bool has_shared_;
  Heap own_;
  Heap pinned_;
  Heap shared_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;
};

} // namespace tenon::runtime
