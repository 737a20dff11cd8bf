#pragma once

#include <llvm/IR/Instruction.h>

namespace tenon::compiler {

inline void replace(llvm::Instruction& old, llvm::Value* value) {
  old.replaceAllUsesWith(value);
  old.eraseFromParent();
}

} // namespace tenon::compiler
