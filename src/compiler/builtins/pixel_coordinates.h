// Kernels often give a pixel's place as `(float2)(x, y) + 0.5f`. Going back to the integers keeps
// neighbouring reads contiguous, and makes a filter's weights constants.
#pragma once

#include <optional>

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler::builtins {

struct ShiftedInteger {
  llvm::Value* integer; // An i32 that is far from overflow.
  float shift;
};

// A sum that is exactly this lane of `coordinates` anywhere near an image, and otherwise lies
// outside on the same side.
std::optional<ShiftedInteger> as_shifted_integer(llvm::IRBuilder<>& builder,
                                                 llvm::Value& coordinates, unsigned lane);

} // namespace tenon::compiler::builtins
