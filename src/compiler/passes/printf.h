// printf, as writes to the two buffers of abi/records.h. The functions take a flattened kernel.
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

// Gives each call its number in place of its format. It comes before add_binding_parameters, which
// hides a format that a variable's initialiser also points to.
void number_printf_calls(llvm::Function& function, const abi::KernelAbi& kernel,
                         Diagnostics& diagnostics);

// The kernel must have its numbers and its binding parameters. It leaves calls for link_support
// and, in checked mode, reads of each string for add_checks.
void lower_printf(llvm::Function& function, const abi::KernelAbi& kernel,
                  formats::CheckLevel check);

} // namespace tenon::compiler
