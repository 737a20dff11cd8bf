// A kernel on a GPU: its loaded code, and how a range becomes a grid of blocks.
#pragma once

#include <array>
#include <memory>

#include "abi/gpu_entry.h"
#include "runtime/device.h"

namespace tenon::runtime {

class GpuDevice;
class GpuVariants;
struct GpuGrid;
struct GpuProfile;

// One variant of a kernel, as the GPU's driver has loaded it.
struct GpuCode {
  virtual ~GpuCode() = default;

  // Throws if it cannot run the grid. A driver may finish the code for it here. Thread-safe.
  virtual void prepare(const GpuGrid& grid) const = 0;

  abi::GpuFootprint footprint;
  uint32_t max_threads = 0; // Of a block, as the registers allow.
  // These are 0 if the driver does not tell.
  uint32_t registers = 0;
  uint32_t stack_bytes = 0; // Of a thread: arrays and spills.
};

struct GpuGrid {
  const GpuCode& code; // It stays for as long as the dispatch lives.
  abi::GpuRange range; // Its blocks may be more than GpuDevice::max_grid.
  abi::Extent threads; // Of a block.
  uint64_t local_bytes;
  // Of its table, if it has one, less any records of shared virtual memory.
  uint64_t metadata_bytes;
};

class GpuDispatch final : public Dispatch {
public:
  GpuDispatch(std::shared_ptr<GpuVariants> variants, std::shared_ptr<GpuProfile> profile,
              const LaunchFacts& launch, const abi::Extent& block);

  // With the best code that there is by now.
  GpuGrid grid() const;
  // These let the kernel become hot. A graph runs a launch often, and never asks again.
  void count_run() const;
  void expect_many_runs() const;

  bool is_brief() const override { return true; }   // Starting it is.
  void run(ByteView argument_block) const override; // Throws: it needs a stream.

private:
  std::shared_ptr<GpuVariants> variants_;
  std::shared_ptr<GpuProfile> profile_;
  abi::GpuRange range_;
  abi::Extent block_; // Unless the code has its own.
  uint64_t local_bytes_;
};

std::shared_ptr<DeviceKernel> load_gpu_kernel(GpuDevice& gpu, std::shared_ptr<const Module> module,
                                              uint32_t kernel);

// A work-group that divides the range, of at most `most` (a power of two from 64) work-items.
abi::Extent choose_gpu_group(const abi::Extent& size, uint64_t most);

inline bool fits_grid(const abi::Extent& counts, const abi::Extent& most) {
  return std::ranges::equal(counts, most, std::less_equal());
}

} // namespace tenon::runtime
