// Atomic operations that a target lacks.
#pragma once

#include <llvm/IR/Instructions.h>

namespace tenon::compiler {

// Those on private memory become plain accesses. Any other read-modify-write that is not native
// becomes a loop round a cmpxchg of integers of its width, which OpenCL makes 32 or 64 bits.
// Generic pointers must have been resolved.
void expand_atomics(llvm::Function& function,
                    llvm::function_ref<bool(const llvm::AtomicRMWInst&)> is_native);

} // namespace tenon::compiler
