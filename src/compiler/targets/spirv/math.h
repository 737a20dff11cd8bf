// OpenCL's accuracy from Vulkan's looser arithmetic.
#pragma once

#include "compiler/targets/spirv/operations.h"

namespace tenon::compiler::spirv {

// Before lower_kernel: replaces the calls of the built-ins for which Vulkan's own are good enough.
void replace_math_calls(llvm::Function& function, Features features);

// Chooses instructions for the divisions and roots that may be inexact, and for conversions of
// half. It must come before a variant's arguments are fixed, or results would depend on the
// variant.
void choose_approximations(llvm::Module& module, Features features);

// Keeps the optimiser from turning operations on a real's bits into ones that may flush denormals.
void protect_bits(llvm::Module& module, Features features);

// After scalarising. Refines the other divisions and roots, and hides from the driver what it
// must not fold behind `zero`, an i32 that it cannot see through.
void finish_math(llvm::Function& function, Features features,
                 llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&)> zero);

} // namespace tenon::compiler::spirv
