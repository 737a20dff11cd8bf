// Gives each slot (regions.h) a home. A value that the whole group agrees on is kept once, in
// Implicit::SharedIn and SharedOut. Any other is kept for each work-item, in private memory, and
// keeps its shape.
#pragma once

#include "compiler/targets/cpu/private_memory.h"
#include "compiler/targets/cpu/regions.h"
#include "compiler/targets/cpu/vectorizer/shape_analysis.h"

namespace tenon::compiler::cpu {

struct BarrierState {
  // The shared state starts with the next region's number, as 32 bits, which the group must set to
  // 0 before each region.
  uint64_t shared_bytes = 0;
  llvm::DenseMap<const llvm::Value*, Shape> reloads;

  // For the shape analysis of a region, across the lanes of a vector.
  ShapeSeeds seeds() const;
};

// Where work-items might disagree on the next region, as when some return early, each keeps its
// own number, and sits out the regions that are not its own.
BarrierState place_slots(Regions& regions, PrivateMemory& memory, Optimizer& optimizer,
                         unsigned lanes);

} // namespace tenon::compiler::cpu
