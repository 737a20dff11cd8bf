#pragma once

#include <memory>

#include "devices/cuda/gpu.h"
#include "runtime/device.h"

namespace tenon::devices::cuda {

std::shared_ptr<runtime::DeviceKernel>
load_kernel(Gpu& gpu, std::shared_ptr<const runtime::Module> module, uint32_t kernel);

bool can_run(const Gpu& gpu, const formats::NativeImage& image);

} // namespace tenon::devices::cuda
