// The simulated device's memory. Its addresses are the host's, and every allocation is on record,
// so that each access of a kernel can be checked.
#pragma once

#include <cstdint>
#include <memory>

#include "devices/visa/simulator/memory.h"
#include "runtime/device.h"

namespace tenon::devices::visa {

// Zeros.
std::unique_ptr<runtime::Memory> allocate_memory(uint64_t size);

// The allocation that holds an address or ends shortly before it, or null. Its bytes stay for as
// long as the result does.
std::shared_ptr<const ByteSpan> find_allocation(uint64_t address);

} // namespace tenon::devices::visa
