// The last changes to the IR, once work-items have become loops and lanes.
#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::cpu {

// Cleans up after inlining, and leaves only what the back end compiles well and safely.
void finish_function(llvm::Function& function, Optimizer& optimizer, bool is_draft);

} // namespace tenon::compiler::cpu
