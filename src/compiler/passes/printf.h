// printf, as writes to the two buffers of abi/records.h. Both functions take a flattened kernel.
#pragma once

#include <vector>

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"
#include "compiler/diagnostics.h"

namespace tenon::compiler {

bool is_printf(const llvm::Function& function);

// The kernel's distinct calls. A format that is not known when compiling is an error, and one that
// does not fit its arguments is a warning.
std::vector<abi::PrintfCall> describe_printf_calls(llvm::Function& function,
                                                   Diagnostics& diagnostics);

// The kernel must have its binding parameters. It leaves calls for link_support.
void lower_printf(llvm::Function& function, const abi::KernelAbi& kernel, Diagnostics& diagnostics);

} // namespace tenon::compiler
