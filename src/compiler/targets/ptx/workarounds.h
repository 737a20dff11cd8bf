// Keeps code away from faults in LLVM 22 and in NVIDIA's assembler 13.0. Each gave wrong results.
#pragma once

#include <string>

#include <llvm/IR/Function.h>

namespace tenon::compiler::ptx {

// The back end takes the index of an in-bounds address for non-negative, and so moves a constant
// out of a narrow sum that wraps, as in `p[(char)(i + 123)]`. This takes the promise away.
void protect_signed_indices(llvm::Function& function);

// Rewrites the instructions that the assembler gets wrong.
std::string protect_from_assembler(llvm::StringRef ptx);

} // namespace tenon::compiler::ptx
