#pragma once

#include <span>

#include "runtime/device.h"

namespace tenon::devices::vulkan {

// These start no device, and throw if the machine has no Vulkan. Call one of them, once.
// Every device that Tenon can use.
runtime::DeviceSearch find_all_devices();
// Only the real GPUs that are not `served` through another driver. If the machine has none, this
// is usually clear without loading Vulkan.
runtime::DeviceSearch find_other_gpus(std::span<const std::shared_ptr<runtime::Device>> served);

} // namespace tenon::devices::vulkan
