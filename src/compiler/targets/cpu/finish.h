// The last changes to the IR, once work-items have become loops and lanes.
#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::cpu {

enum class Effort : uint8_t { None, Draft, Full };

// Cleans up after inlining, and leaves only what the back end compiles well and safely.
void finish_function(llvm::Function& function, Optimizer& optimizer, Effort effort);

} // namespace tenon::compiler::cpu
