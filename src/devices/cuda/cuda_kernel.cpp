#include "devices/cuda/cuda_kernel.h"

#include "runtime/error.h"

namespace tenon::devices::cuda {

std::shared_ptr<runtime::DeviceKernel>
load_kernel(Gpu& /*gpu*/, std::shared_ptr<const runtime::Module> /*module*/, uint32_t /*kernel*/) {
  runtime::fail(CL_BUILD_PROGRAM_FAILURE, "Tenon cannot generate code for a GPU");
}

bool can_run(const Gpu& /*gpu*/, const formats::NativeImage& /*image*/) {
  return false;
}

} // namespace tenon::devices::cuda
