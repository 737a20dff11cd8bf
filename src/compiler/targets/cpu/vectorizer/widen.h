// Each kind of instruction in the vectorised function, given its operands and the active lanes.
#pragma once

#include "compiler/targets/cpu/vectorizer/lanes.h"

namespace tenon::compiler::cpu {

// Private data laid out as [element][lane]. Neighbouring lanes' elements always exist, and no
// other thread sees them.
inline constexpr unsigned interleaved_space = 5;

// On a store: where it fills whole cache lines, it should pass the caches by. Such stores are
// weakly ordered, so a fence must follow before other threads look.
inline constexpr llvm::StringLiteral streamed_metadata = "tenon.streamed";

// The base and guard of an affine instruction. No parts yet, even if it has a guard.
WideValue widen_affine(LaneBuilder& builder, const llvm::Instruction& source, bool in_loop);

// A load whose shape is seeded, from memory that holds a value for each lane.
WideValue widen_seed(LaneBuilder& builder, const llvm::Instruction& source, const Mask& mask);

// Arithmetic, in vector instructions; nothing if there are none for it.
std::optional<Parts> widen_arithmetic(LaneBuilder& builder, const llvm::Instruction& source);

// A load or store with no ordering to keep; nothing for other instructions.
std::optional<Parts> widen_access(LaneBuilder& builder, const llvm::Instruction& source,
                                  const Mask& mask);

// Fetches each cache line that the lanes' addresses lie in.
void widen_prefetch(LaneBuilder& builder, const llvm::Instruction& source);

// A sub-group primitive, where the lanes are exactly one sub-group; nothing for other instructions.
std::optional<WideValue> widen_sub_group(LaneBuilder& builder, const llvm::Instruction& source,
                                         const Mask& mask);

bool is_combinable_atomic(const llvm::Instruction& source, const ShapeAnalysis& shapes);

// An atomic update of one address, as a single update for all lanes; nothing for other
// instructions.
std::optional<Parts> combine_atomic(LaneBuilder& builder, const llvm::Instruction& source,
                                    const Mask& mask);

// Anything at all, where each part is one work-item.
Parts replicate(LaneBuilder& builder, const llvm::Instruction& source, const Mask& mask);

// Anything at all, in a loop over the active lanes, lowest first.
Parts serialize(LaneBuilder& builder, const llvm::Instruction& source, const Mask& mask);

} // namespace tenon::compiler::cpu
