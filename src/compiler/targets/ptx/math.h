// Single precision on the GPU's special function unit, where OpenCL's error bounds allow it.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler::ptx {

// Before lower_kernel: replaces the calls of some built-ins.
void replace_math_calls(llvm::Function& function);

// Gives each division and root the cheapest instruction that is as accurate as its `fpmath` asks.
// It must come before a variant's arguments are fixed: only the source's own constants may be
// folded, or the last bits of a result would depend on the variant.
void choose_approximations(llvm::Function& function);

// After optimisation. Drops the scaling for denormals where there can be none, and hides constant
// operands from the assembler behind `zero`, an i32 that it cannot see through. Negations, which
// are free, leave products, so that equal ones can be merged.
void finish_math(llvm::Function& function,
                 llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&)> zero);

} // namespace tenon::compiler::ptx
