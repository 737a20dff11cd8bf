// Reduces a thread to the instructions that the emitter knows.
#pragma once

#include "compiler/targets/common/optimizer.h"
#include "compiler/targets/spirv/operations.h"

namespace tenon::compiler::spirv {

// Afterwards arithmetic is scalar. Each load and store is aligned to its size, and moves an
// integer, a float, a double, or up to 16 bytes as a vector of those of 32 or 64 bits. There must
// be no aggregates and no generic accesses.
void legalize(llvm::Function& function, Features features, Optimizer& optimizer);

} // namespace tenon::compiler::spirv
