// Questions that a kernel asks about a pointer: the size queries (tenon_dim_x and its kin), and
// which address space a generic pointer is in (to_global, to_local, to_private, get_fence).
#pragma once

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"
#include "compiler/diagnostics.h"

namespace tenon::compiler {

bool is_query(const llvm::Function& function);

// Whether this is a call of to_global, to_local or to_private.
bool is_space_conversion(const llvm::Value& value);

// Reports each size query of a flattened kernel whose pointer has no traceable origin.
void check_queries(llvm::Function& function, Diagnostics& diagnostics);

// Answers the queries with constants and loads from the metadata table. The kernel must be
// flattened, and have its binding parameters.
void lower_queries(llvm::Function& function, const abi::KernelAbi& kernel,
                   Diagnostics& diagnostics);

} // namespace tenon::compiler
