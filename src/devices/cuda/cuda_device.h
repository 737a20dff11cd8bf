#pragma once

#include "runtime/device.h"

namespace tenon::devices::cuda {

// One for each GPU that Tenon can use. It creates no context, and throws without NVIDIA's driver.
runtime::DeviceSearch find_devices();

} // namespace tenon::devices::cuda
