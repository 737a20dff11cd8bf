#pragma once

#include <llvm/IR/Module.h>

#include "abi/kernel_abi.h"
#include "compiler/diagnostics.h"

namespace tenon::compiler {

// Validates a linked module and works out its ABI. The module is used up: to see what the kernels
// really do, this links the built-ins into it, and inlines where it must.
abi::ProgramAbi describe(llvm::Module& module, Diagnostics& diagnostics);

} // namespace tenon::compiler
