#pragma once

#include "compiler/builtins/signature.h"

namespace llvm {
class Function;
} // namespace llvm

namespace tenon::compiler::builtins {

// If `function` is `pow` or `pown`, turns its calls with a small constant exponent into a few
// multiplications, or a square root. These stay within the limit of 16 ULP and keep the edge cases.
void expand_constant_powers(llvm::Function& function, const Signature& signature);

} // namespace tenon::compiler::builtins
