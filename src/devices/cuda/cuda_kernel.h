#pragma once

#include <memory>

#include "devices/cuda/gpu.h"
#include "runtime/device.h"

namespace tenon::devices::cuda {

bool can_run(const Gpu& gpu, const formats::NativeImage& image);

std::shared_ptr<runtime::DeviceKernel>
load_kernel(Gpu& gpu, std::shared_ptr<const runtime::Module> module, uint32_t kernel);

} // namespace tenon::devices::cuda
