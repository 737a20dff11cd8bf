#pragma once

#include <llvm/IR/Module.h>

#include "abi/kernel_abi.h"
#include "compiler/diagnostics.h"

namespace tenon::compiler {

// Build options that hold for each kernel of a compiled object travel as attributes of it.
// The first is Clang's own.
inline constexpr llvm::StringLiteral uniform_groups_attribute = "uniform-work-group-size";
inline constexpr llvm::StringLiteral debug_attribute = "tenon.debug";
inline constexpr llvm::StringLiteral unoptimized_attribute = "tenon.unoptimized";
inline constexpr llvm::StringLiteral flush_attribute = "tenon.may-flush-denormals";

// Validates a linked module and works out its ABI. The module is used up: to see what the kernels
// really do, this links the built-ins into it, and inlines where it must.
abi::ProgramAbi describe(llvm::Module& module, const formats::Features& features,
                         Diagnostics& diagnostics);

} // namespace tenon::compiler
