// Marks loops for LLVM's unroller. Those that the author marked are left alone.
#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::gpu {

// Short loops of a known count vanish. Returns whether there are any, marked here or before.
bool mark_short_loops(llvm::Function& function, Optimizer& optimizer);

// Small innermost loops get several turns in one, so that their loads overlap and merge.
void mark_inner_loops(llvm::Function& function, Optimizer& optimizer);

} // namespace tenon::compiler::gpu
