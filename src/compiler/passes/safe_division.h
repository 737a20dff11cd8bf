#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace tenon::compiler {

// OpenCL C leaves the result of an integer division by zero, or of INT_MIN / -1, unspecified, but
// forbids a trap. Afterwards those divide by 1: x / 0 is x, x % 0 is 0 and INT_MIN / -1 is INT_MIN.
void make_division_safe(llvm::Function& function);

// Turns divisions of more than 64 bits (Clang's `long long`) into loops, since no target has them.
void expand_wide_division(llvm::Function& function);

} // namespace tenon::compiler
