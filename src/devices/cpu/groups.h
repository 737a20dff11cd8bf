// How a range is cut into work-groups where the program leaves that to us.
#pragma once

#include <cstdint>

#include "abi/kernel_abi.h"

namespace tenon::devices::cpu {

// A size that divides the range, for a kernel that can observe its groups.
abi::Extent choose_group(const abi::Extent& range, uint32_t threads);

// A size that need not divide the range, for a kernel that cannot. `width` work-items run together.
abi::Extent choose_tile(const abi::Extent& range, uint32_t width, uint32_t threads);

} // namespace tenon::devices::cpu
