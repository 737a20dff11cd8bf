#pragma once

#include <memory>
#include <vector>

#include "runtime/device.h"

namespace tenon::devices::cuda {

// One for each GPU that Tenon can use; none without NVIDIA's driver. It creates no context.
std::vector<std::shared_ptr<runtime::Device>> create_devices();

} // namespace tenon::devices::cuda
