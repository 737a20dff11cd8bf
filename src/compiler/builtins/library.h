// The built-ins that are written in OpenCL C (library/*.cl) or taken from libclc.
#pragma once

#include <memory>

#include <llvm/Transforms/Utils/ValueMapper.h>

#include "compiler/builtins/link_builtins.h"

namespace tenon::compiler::builtins {

// Moves functions from the embedded bitcode into a module, reading no more than they need.
class Library final : private llvm::ValueMaterializer {
public:
  Library(llvm::Module& destination, const LibraryMode& mode);
  ~Library();

  // The function `name`, internal and complete with all that it uses; null if there is none.
  // Overloads are told apart by their parameters, in which every integer counts as signed.
  llvm::Function* import(llvm::StringRef name, llvm::ArrayRef<llvm::Type*> parameters);

  const LibraryMode& mode() const { return mode_; }

private:
  llvm::Value* materialize(llvm::Value* value) override;
  llvm::Function* declare(llvm::Function& source);
  void move_body(llvm::Function& source, llvm::Function& copy);

  llvm::Module& destination_;
  LibraryMode mode_;
  std::unique_ptr<llvm::Module> source_;
  llvm::ValueToValueMapTy copies_;
  llvm::SmallVector<std::pair<llvm::Function*, llvm::Function*>> without_body_;
};

} // namespace tenon::compiler::builtins
