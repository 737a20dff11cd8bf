#pragma once

#include "compiler/targets/common/shape_analysis.h"

namespace tenon::compiler::cpu {

// In reductions and scans, a region often does nothing outside `if (lid < s)`. If so, returns a
// function of the region's parameters that gives how many work-items at the start of a row may have
// work, so that the others need not run. The first must still run, for the group's shared state.
llvm::Function* make_row_limit(const ShapeAnalysis& region);

} // namespace tenon::compiler::cpu
