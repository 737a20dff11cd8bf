#include "compiler/passes/reach.h"

#include <llvm/IR/InstIterator.h>

namespace tenon::compiler {

using namespace llvm;

const ReachFinder::References& ReachFinder::references_of(GlobalObject& object) {
  const auto [entry, is_new] = references_.try_emplace(&object);
  References& references = entry->second;
  if (!is_new)
    return references;

  SmallSetVector<Constant*, 16> constants;
  const auto add_operands = [&](User& user) {
    for (Value* operand : user.operands())
      if (auto* constant = dyn_cast_or_null<Constant>(operand);
          constant && !isa<ConstantData>(constant))
        constants.insert(constant);
  };
  if (auto* function = dyn_cast<Function>(&object)) {
    if (Error error = function->materialize())
      reportFatalUsageError(std::move(error));
    for (Instruction& instruction : instructions(function))
      add_operands(instruction);
  } else {
    add_operands(object);
  }
  for (size_t next = 0; next < constants.size(); ++next) {
    if (auto* global = dyn_cast<GlobalObject>(constants[next]))
      references.insert(global);
    else
      add_operands(*constants[next]);
  }
  return references;
}

Reach ReachFinder::from(ArrayRef<GlobalObject*> roots) {
  Reach reach;
  SmallPtrSet<GlobalObject*, 32> seen;
  const auto visit = [&](const auto& self, GlobalObject* object) -> void {
    if (!seen.insert(object).second)
      return;
    for (GlobalObject* reference : references_of(*object))
      self(self, reference);
    if (auto* function = dyn_cast<Function>(object))
      reach.functions.push_back(function);
    else if (auto* variable = dyn_cast<GlobalVariable>(object))
      reach.globals.push_back(variable);
  };
  for (GlobalObject* root : roots)
    visit(visit, root);
  return reach;
}

} // namespace tenon::compiler
