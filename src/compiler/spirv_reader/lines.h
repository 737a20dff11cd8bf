// Line tables, from OpLine.
#pragma once

#include <llvm/IR/DIBuilder.h>

namespace tenon::compiler::spirv_reader {

class Lines {
public:
  explicit Lines(llvm::Module& module);

  // Later locations lie in this function.
  void enter(llvm::Function& function);

  // Line 0 is no line.
  llvm::DILocation* location(llvm::StringRef file = "", unsigned line = 0, unsigned column = 0);

  void finish() { builder_.finalize(); }

private:
  llvm::DIBuilder builder_;
  llvm::DIFile* no_file_;
  llvm::DISubprogram* function_ = nullptr;
};

} // namespace tenon::compiler::spirv_reader
