#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::cpu {

// Optimises one work-item's code, keeping the overflow flags that prove indices affine. With
// `to_scalars`, vector types and block copies are broken up first: lanes are for work-items.
void simplify_work_item(llvm::Function& item, Optimizer& optimizer, bool to_scalars);

// Erases lifetime markers and assumptions, which later steps do not know.
void drop_markers(llvm::Function& item);

} // namespace tenon::compiler::cpu
