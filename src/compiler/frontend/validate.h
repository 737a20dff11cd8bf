#pragma once

#include <llvm/IR/Module.h>

#include "compiler/diagnostics.h"
#include "compiler/passes/reach.h"

namespace tenon::compiler {

// After inlining, a kernel may have this many of Clang's unoptimised instructions.
inline constexpr uint64_t max_kernel_instructions = 50'000'000;
// In local or constant memory. No device could run a kernel with a larger one.
inline constexpr uint64_t max_variable_bytes = uint64_t{1} << 30;

// Reports, each with its line, whatever the kernels use that no target can compile: code is only
// generated at the first launch, which is too late for a build error. `reach` is all kernels'.
void validate(const llvm::Module& module, const Reach& reach, Diagnostics& diagnostics);

} // namespace tenon::compiler
