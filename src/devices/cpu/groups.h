// How a range is cut into work-groups where the program leaves that to us.
#pragma once

#include <cstdint>

#include "abi/cpu_entry.h"

namespace tenon::devices::cpu {

// A size that divides the range, for a kernel that can observe its groups.
abi::Extent choose_group(const abi::Extent& range, uint32_t threads, uint64_t most);

// A size that need not divide the range, for a kernel that cannot.
abi::Extent choose_tile(abi::Extent range, const abi::CpuFootprint& code, uint32_t threads);

// Whether a group would leave most lanes idle. The code may then run neighbours together.
bool is_tiny(const abi::Extent& group);

// For abi::Variant::is_long. None, if there is no other choice than x.
std::array<bool, 3> long_dimensions(const abi::Extent& range);

} // namespace tenon::devices::cpu
