// Floating point on the hardware's instructions.
#pragma once

#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

// Before lower_kernel: replaces the calls of some built-ins.
void replace_math_calls(llvm::Function& function);

// Gives each division and root the cheapest instructions that are as accurate as its `fpmath` asks.
void choose_approximations(llvm::Function& function);

// After the last combining of instructions, on scalars. Does arithmetic on halves in floats, and
// leaves only the comparisons, conversions, divisions and roots that the machine has.
void lower_reals(llvm::Function& function, const Machine& machine);

} // namespace tenon::compiler::visa
