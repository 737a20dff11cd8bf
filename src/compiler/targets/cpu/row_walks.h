// Loops in which each work-item walks along a row of its own, as in a matrix times a vector, or a
// kernel that gives each work-item a long stretch. Across lanes, every step would be a gather.
#pragma once

#include "compiler/targets/common/optimizer.h"
#include "compiler/targets/common/shape_analysis.h"

namespace tenon::compiler::cpu {

// A copy of the region, still for one work-item, with such loops vectorised along the row. Null
// unless all its innermost loops are of this kind, and allow it.
llvm::Function* vectorize_along_rows(const ShapeAnalysis& region, Optimizer& optimizer);

// Otherwise unrolling lets their steps merge into pieces of rows, which are transposed. If it
// returns true, `region` is out of date.
bool unroll_row_walks(const ShapeAnalysis& region, Optimizer& optimizer);

} // namespace tenon::compiler::cpu
