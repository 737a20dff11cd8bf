#pragma once

#include <memory>
#include <vector>

#include "runtime/device.h"

namespace tenon::devices::cpu {

// The one device that is the whole processor.
std::vector<std::shared_ptr<runtime::Device>> create_devices();

} // namespace tenon::devices::cpu
