#pragma once

#include "runtime/device.h"

namespace tenon::devices::cpu {

// The one device that is the whole processor.
runtime::DeviceSearch find_devices();

} // namespace tenon::devices::cpu
