// How a lowered kernel receives its bindings.
#pragma once

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

// Replaces the kernel with one that also takes a global pointer for each binding that is not an
// argument, and reaches program-scope variables through those. Its callees must be inlined.
// Images become pointers and samplers become i32; a call on each stands for it until lower_images.
llvm::Function& add_binding_parameters(llvm::Function& function, const abi::KernelAbi& kernel);

// The rest need that function. An internal resource must have a binding.
llvm::Argument& parameter_for(llvm::Function& function, const abi::KernelAbi& kernel,
                              abi::Resource resource);
llvm::Argument& parameter_for(llvm::Function& function, const abi::KernelAbi& kernel,
                              const abi::Allocation& allocation);

} // namespace tenon::compiler
