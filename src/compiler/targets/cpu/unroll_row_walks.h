#pragma once

#include "compiler/targets/cpu/optimizer.h"
#include "compiler/targets/cpu/vectorizer/shape_analysis.h"

namespace tenon::compiler::cpu {

// Where each work-item walks along a row of its own, as in a matrix times a vector, every step
// would be a gather. Unrolled, the steps merge into pieces of rows, which are transposed instead.
// `region` is out of date afterwards.
void unroll_row_walks(const ShapeAnalysis& region, Optimizer& optimizer);

} // namespace tenon::compiler::cpu
