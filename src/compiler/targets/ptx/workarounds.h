// Keeps code away from faults in LLVM 22 and in NVIDIA's assembler 13.0. Each gave wrong results.
#pragma once

#include <string>

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::ptx {

// The back end takes the index of an in-bounds address for non-negative, and so moves a constant
// out of a narrow sum that wraps, as in `p[(char)(i + 123)]`. This takes the promise away.
void protect_signed_indices(llvm::Function& function);

// The vectoriser of loads and stores takes `p[i]` and `((int4*)p)[i]` for one address. Where an
// object is indexed by several types, this counts in bytes.
void protect_mixed_indices(llvm::Function& function);

// The assembler has miscompiled a loop with two entries.
void make_reducible(llvm::Function& function, Optimizer& optimizer);

// Rewrites the instructions that the assembler gets wrong.
std::string protect_from_assembler(llvm::StringRef ptx);

} // namespace tenon::compiler::ptx
