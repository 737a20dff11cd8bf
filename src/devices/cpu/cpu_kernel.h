#pragma once

#include <memory>

#include "runtime/device.h"

namespace tenon::devices::cpu {

std::shared_ptr<runtime::DeviceKernel> load_kernel(const runtime::Device& device,
                                                   std::shared_ptr<const runtime::Module> module,
                                                   uint32_t kernel);

} // namespace tenon::devices::cpu
