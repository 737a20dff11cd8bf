// One variant of a kernel, loaded on a GPU.
#pragma once

#include <string>

#include "devices/cuda/gpu.h"
#include "runtime/gpu_kernel.h"
#include "support/bytes.h"

namespace tenon::devices::cuda {

// Of CUDA's own grid: the range's blocks or, if they do not fit, as many in another shape.
abi::Extent grid_blocks(const abi::GpuRange& range);

class Code final : public runtime::GpuCode {
public:
  // The GPU's driver assembles the PTX, unless the cache has the result.
  Code(Gpu& gpu, ByteView ptx, const abi::GpuFootprint& launched_as, const abi::KernelAbi& kernel);

  FunctionHandle function() const { return function_; }
  void prepare(const runtime::GpuGrid& grid) const override;

private:
  struct Unload {
    Gpu* gpu;
    void operator()(ModuleHandle module) const;
  };

  std::unique_ptr<CUmod_st, Unload> module_;
  FunctionHandle function_ = nullptr;
};

} // namespace tenon::devices::cuda
