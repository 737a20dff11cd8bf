#pragma once

#include <memory>

#include "runtime/device.h"

namespace tenon::devices::cpu {

std::shared_ptr<runtime::Device> create_device();

} // namespace tenon::devices::cpu
