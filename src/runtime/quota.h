// What the affinity mask and the control groups leave to this process.
#pragma once

#include <cstdint>

namespace tenon::runtime {

uint32_t usable_cores();
uint64_t usable_memory();

} // namespace tenon::runtime
