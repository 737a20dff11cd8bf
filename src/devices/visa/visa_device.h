#pragma once

#include "runtime/device.h"

namespace tenon::devices::visa {

// One simulated GPU, as TENON_VISA_* describe it.
runtime::DeviceSearch find_devices();

} // namespace tenon::devices::visa
