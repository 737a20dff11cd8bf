// Any control flow as the nested selections and loops that Vulkan demands.
#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::spirv {

struct Construct {
  llvm::BasicBlock* merge = nullptr;
  llvm::BasicBlock* latch = nullptr; // A loop's continue target; null for a selection.
};

using Constructs = llvm::DenseMap<const llvm::BasicBlock*, Construct>; // By their headers.

// Rebuilds the function's branches, and puts its blocks in an order that SPIR-V allows. No code is
// copied, and ways that met before a block still do, so the invocations that reach a barrier or a
// sub-group operation together are the same. Some merge blocks may be unreachable.
Constructs structure(llvm::Function& function, Optimizer& optimizer);

} // namespace tenon::compiler::spirv
