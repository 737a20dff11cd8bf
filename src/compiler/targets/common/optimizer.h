// LLVM's own passes and analyses, with what OpenCL says about aliasing.
#pragma once

#include <memory>

#include <llvm/IR/PassManager.h>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace tenon::compiler {

// On a pointer parameter: no other parameter or variable reaches its memory. Unlike `noalias`, it
// leaves other work-items free to change that memory at a barrier.
inline constexpr llvm::StringLiteral distinct_attribute = "tenon.distinct";

bool is_distinct(const llvm::Value* object);

class Optimizer {
public:
  Optimizer(); // For a target that LLVM does not know.
  explicit Optimizer(llvm::TargetMachine& target);
  ~Optimizer();

  // `pipeline` is a list of function passes, as `opt -passes` takes it.
  void run(llvm::Function& function, llvm::StringRef pipeline);

  // Analyses of the function as it is now. They last until the next call of either method.
  llvm::FunctionAnalysisManager& fresh_analyses();

private:
  struct Managers;
  std::unique_ptr<Managers> managers_;
};

} // namespace tenon::compiler
