// Transfers and launches as the driver's own operations, which streams and graphs both take.
#pragma once

#include "devices/cuda/driver.h"
#include "runtime/gpu_stream.h"

namespace tenon::devices::cuda {

class Encoder : public runtime::GpuEncoder {
public:
  void encode_copy(runtime::Box to, runtime::Box from, abi::Extent size) final;
  void encode_fill(uint8_t* first, uint64_t size, ByteView pattern) final;
  void encode_launch(const runtime::GpuGrid& grid, ByteView argument_block) final;

private:
  virtual void emit(const Copy3d& copy) = 0;
  virtual void emit(const FillNode& fill) = 0;
  virtual void emit(const KernelNode& kernel) = 0;

  void encode_run(uint8_t* to, uint8_t* from, uint64_t size);
};

} // namespace tenon::devices::cuda
