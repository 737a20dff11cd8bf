#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::cpu {

// Optimises one work-item's code, keeping the overflow flags that prove indices affine. With
// `to_scalars`, vector types and block copies are broken up first: lanes are for work-items.
void simplify_work_item(llvm::Function& item, Optimizer& optimizer, bool to_scalars);

} // namespace tenon::compiler::cpu
