// Gives each slot (regions.h) a home. A value that the whole group agrees on is kept once, in
// Implicit::SharedIn and SharedOut. Any other is kept for each work-item, in private memory, and
// keeps its shape.
#pragma once

#include "compiler/targets/common/shape_analysis.h"
#include "compiler/targets/cpu/private_memory.h"
#include "compiler/targets/cpu/regions.h"

namespace tenon::compiler::cpu {

// Returns the size of the shared state. It starts with the next region's number, as 32 bits, which
// the group must set to 0 before each region. Where work-items might disagree on that number, as
// when some return early, each keeps its own, and sits out the regions that are not its own.
uint64_t place_slots(Regions& regions, PrivateMemory& memory, Optimizer& optimizer, unsigned lanes);

// The seeds for a region's shapes across the lanes of a vector.
std::optional<Shape> across_lanes(const llvm::Value& value);

} // namespace tenon::compiler::cpu
