#pragma once

#include <memory>
#include <string>

#include "runtime/device.h"

namespace tenon::devices::visa {

// "a64" or "bti"
std::string addressing_of(const formats::VisaTarget& target);

bool can_run(const formats::NativeImage& image);

std::shared_ptr<runtime::DeviceKernel> load_kernel(const runtime::Device& device,
                                                   std::shared_ptr<const runtime::Module> module,
                                                   uint32_t kernel);

} // namespace tenon::devices::visa
