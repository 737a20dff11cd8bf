#pragma once

#include <llvm/IR/DerivedTypes.h>

namespace tenon::compiler {

// 1 for a scalar.
inline unsigned lanes_of(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
}

} // namespace tenon::compiler
