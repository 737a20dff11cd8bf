// Accesses to many values at once, for targets that only load and store scalars and vectors.
#pragma once

#include <llvm/IR/Function.h>

namespace tenon::compiler {

// Turns memcpy, memmove and memset into accesses to integers of up to 32 bits, in a loop if there
// are many. Generic pointers must be resolved afterwards.
void expand_memory_intrinsics(llvm::Function& function);

// Leaves no value of a struct or array type, except for the results of cmpxchg and of intrinsics,
// which then only extractvalue uses.
void split_aggregates(llvm::Function& function);

} // namespace tenon::compiler
