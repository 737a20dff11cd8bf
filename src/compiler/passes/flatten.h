// Inlining at a cost that grows with the result: each function is simplified once, however often it
// is used, and then copied straight into the kernel.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/PassManager.h>

#include "formats/messages.h"

namespace tenon::compiler {

class Flattener {
public:
  // For checked mode, private variables that an access could overrun stay in memory: SROA would
  // silently delete such an access. No function may be erased while a Flattener lives.
  explicit Flattener(formats::CheckLevel check);

  // Inlines every callee that has a body and is not outlined, makes plain variables SSA values,
  // resolves generic pointers where it can and makes division safe. There must be no recursion.
  void flatten_kernel(llvm::Function& kernel);

  // Inlines the calls that later passes have added to a flattened function, and promotes its
  // variables.
  void inline_calls(llvm::Function& function);

private:
  void promote_variables(llvm::Function& function);
  void prepare(llvm::Function& function);
  void promote_unchecked_variables(llvm::Function& function);
  void resolve_generic_pointers(llvm::Function& function);

  formats::CheckLevel check_;
  llvm::FunctionAnalysisManager analyses_;
  llvm::SmallPtrSet<llvm::Function*, 32> prepared_;
};

} // namespace tenon::compiler
