// Integer division, for targets that divide at most 32 bits.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler {

// The upper half of the product of two 32-bit integers.
using WordProduct = llvm::Value* (*)(llvm::IRBuilderBase&, llvm::Value*, llvm::Value*,
                                     bool is_signed);

// Of scalar divisions and remainders, leaves none of 64 bits, and multiplies where the divisor is a
// constant. Without `of_words`, those of up to 32 bits stay as they are. It may add intrinsics and
// 128-bit products.
void expand_divisions(llvm::Function& function, WordProduct of_words = nullptr);

} // namespace tenon::compiler
