// What a function uses, directly or through its callees and the initialisers of globals.
#pragma once

#include <map>
#include <vector>

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

namespace tenon::compiler {

struct Reach {
  // Callees come before their callers, unless there is recursion. Declarations are included.
  std::vector<llvm::Function*> functions;
  std::vector<llvm::GlobalVariable*> globals;
};

// Reads each function once, however many kernels use it, and loads it if the module is lazy.
// It does not notice later changes to a function.
class ReachFinder {
public:
  Reach from(llvm::ArrayRef<llvm::GlobalObject*> roots);

private:
  using References = llvm::SmallSetVector<llvm::GlobalObject*, 4>;

  const References& references_of(llvm::GlobalObject& object);

  std::map<llvm::GlobalObject*, References> references_;
};

} // namespace tenon::compiler
