// Single precision on the GPU's special function unit, where OpenCL's error bounds allow it.
#pragma once

#include <llvm/IR/Function.h>

namespace tenon::compiler::ptx {

// Before lower_kernel: replaces the calls of some built-ins, in all that the kernel reaches.
void replace_math_calls(llvm::Function& kernel);

// After optimisation, so that constants have been folded: gives each division and root the cheapest
// instruction that is as accurate as its `fpmath` asks.
// Negations, which are free, leave products, so that equal ones can be merged.
void choose_approximations(llvm::Function& function);

} // namespace tenon::compiler::ptx
