// What keeps a kernel from full vector speed, by source line, for `tenon compile --explain`.
#pragma once

#include <set>

#include "compiler/targets/common/shape_analysis.h"
#include "formats/messages.h"

namespace tenon::compiler::cpu {

using Remarks = std::set<formats::Remark>;

// `width` is the number of work-items that the region runs at once.
void explain_region(const ShapeAnalysis& region, unsigned width, Remarks& remarks);

// For code that runs one work-item at a time, in vectors of its own.
void explain_own_vectors(const llvm::Function& function, Remarks& remarks);

} // namespace tenon::compiler::cpu
