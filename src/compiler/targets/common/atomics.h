// Atomic operations that a target lacks.
#pragma once

#include <llvm/IR/Instructions.h>

namespace tenon::compiler {

// Those on private memory become plain accesses. Those on fewer than 32 bits, and
// read-modify-writes that are not native, become loops round a cmpxchg of 32-bit or 64-bit
// integers. Generic pointers must have been resolved.
void expand_atomics(llvm::Function& function,
                    llvm::function_ref<bool(const llvm::AtomicRMWInst&)> is_native);

} // namespace tenon::compiler
