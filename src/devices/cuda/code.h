// One variant of a kernel, loaded on a GPU.
#pragma once

#include <string>

#include "abi/variant.h"
#include "devices/cuda/gpu.h"
#include "support/bytes.h"

namespace tenon::devices::cuda {

class Code {
public:
  // The GPU's driver assembles the PTX, unless the cache has the result.
  Code(Gpu& gpu, ByteView ptx, const abi::GpuFootprint& footprint, const abi::KernelAbi& kernel);

  FunctionHandle function() const { return function_; }
  const abi::GpuFootprint& footprint() const { return footprint_; }
  uint32_t registers() const { return registers_; }
  uint32_t stack_bytes() const { return stack_bytes_; } // Of a thread: arrays and spills.
  uint32_t max_threads() const { return max_threads_; } // Of a block, as the registers allow.

private:
  struct Unload {
    Gpu* gpu;
    void operator()(ModuleHandle module) const;
  };

  std::unique_ptr<CUmod_st, Unload> module_;
  FunctionHandle function_ = nullptr;
  abi::GpuFootprint footprint_;
  uint32_t registers_ = 0;
  uint32_t stack_bytes_ = 0;
  uint32_t max_threads_ = 0;
};

} // namespace tenon::devices::cuda
