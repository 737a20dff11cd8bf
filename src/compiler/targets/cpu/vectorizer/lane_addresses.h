// Addresses that differ from lane to lane, split into a scalar base and what varies.
#pragma once

#include "compiler/targets/cpu/vectorizer/lanes.h"

namespace tenon::compiler::cpu {

// A vector of addresses for each part: if possible a base plus narrow indices, as gathers take.
Parts address_vectors(LaneBuilder& builder, const llvm::Value& pointer);

// A scalar address for each lane; idle lanes repeat an active one's. Accesses that differ only in
// uniform terms share the work of taking indices out of vectors, and constant patterns cost
// nothing.
Parts lane_addresses(LaneBuilder& builder, const llvm::Value& pointer, const Mask& mask);

// Gives the idle lanes the values of one active lane, the same for every value.
Parts fill_idle_lanes(LaneBuilder& builder, Parts parts, const Mask& mask);

} // namespace tenon::compiler::cpu
