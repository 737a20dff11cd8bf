#pragma once

#include "compiler/targets/common/shape_analysis.h"

namespace llvm {
class AAResults;
class ScalarEvolution;
} // namespace llvm

namespace tenon::compiler::cpu {

// Merges the loads, and the stores, that one block makes of adjacent addresses: the members of a
// vector or a struct, or an unrolled loop over a row. The vectoriser then moves whole rows rather
// than gathering each member. Accesses that are already contiguous across lanes are left alone.
// If it returns true, `shapes` is out of date.
bool merge_accesses(const ShapeAnalysis& shapes, llvm::ScalarEvolution& evolution,
                    llvm::AAResults& aliases);

} // namespace tenon::compiler::cpu
