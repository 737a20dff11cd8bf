#pragma once

#include "abi/variant.h"
#include "compiler/targets/common/optimizer.h"
#include "compiler/targets/cpu/vectorizer/lanes.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

// Many kernels take the row from dimension 0 and the column from dimension 1, and some leave
// dimension 0 almost empty. For a kernel without barriers, this finds the best of the launch's long
// dimensions, notes it in `group`, and makes Implicit::Position's x stand for it.
void choose_lane_dimension(llvm::Function& item, GroupLayout& group, const abi::Variant& variant,
                           const VectorUnit& unit, Optimizer& optimizer);

} // namespace tenon::compiler::cpu
