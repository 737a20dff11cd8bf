// Keeps code away from faults in Vulkan drivers. Those in arithmetic on reals are in math.h.
#pragma once

#include "compiler/targets/common/gpu/thread.h"

namespace tenon::compiler::spirv {

// For feature::unmasked_loads, before read_values. The driver then takes each address for one that
// differs between invocations, and masks the load.
void vary_addresses(const gpu::Thread& thread);

// After read_values. NVIDIA's driver has mixed up signed and unsigned extensions of 8 and 16 bits.
// These do not depend on the bits that its own extension adds.
void extend_by_hand(llvm::Function& function);

} // namespace tenon::compiler::spirv
