#include "compiler/passes/lower_kernel.h"

#include <llvm/IR/Constants.h>

#include "compiler/builtins/link_builtins.h"
#include "compiler/ir.h"
#include "compiler/passes/checks.h"
#include "compiler/passes/device_support.h"
#include "compiler/passes/flatten.h"
#include "compiler/passes/images.h"
#include "compiler/passes/parameters.h"
#include "compiler/passes/printf.h"
#include "compiler/passes/queries.h"
#include "compiler/passes/reach.h"
#include "compiler/passes/safe_division.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// Deletes all that the kernel does not use. Functions that were never loaded are never read.
void keep_only(Function& kernel) {
  Module& module = *kernel.getParent();
  const Reach reach = ReachFinder().from({&kernel});
  SmallPtrSet<GlobalObject*, 32> used(from_range, reach.functions);
  used.insert_range(reach.globals);

  SmallVector<GlobalObject*> unused;
  for (GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    if (used.contains(&object)) {
      if (&object != &kernel && !object.isDeclaration())
        object.setLinkage(GlobalValue::InternalLinkage);
      continue;
    }
    unused.push_back(&object);
    object.setLinkage(GlobalValue::ExternalLinkage);
    if (auto* function = dyn_cast<Function>(&object))
      function->deleteBody();
    else
      cast<GlobalVariable>(object).setInitializer(nullptr);
  }
  // The reader finishes, and lets go of the module's functions, before any is erased.
  if (Error error = module.materializeAll())
    reportFatalUsageError(std::move(error));
  for (GlobalObject* object : unused) {
    object->removeDeadConstantUsers();
    object->replaceAllUsesWith(PoisonValue::get(object->getType()));
    object->eraseFromParent();
  }
}

// `restrict` promises nothing about what other work-items write between barriers, and LLVM's
// `noalias` would let a value stay in a register across one.
void drop_restrict_across_barriers(Function& function, const abi::KernelAbi& kernel) {
  if (none_of(instructions(function), [](const Instruction& instruction) {
        return is_barrier(instruction) ||
               sub_group_primitive_called_by(instruction) == SubGroupPrimitive::Barrier;
      }))
    return;
  for (auto [argument, parameter] : zip(kernel.arguments, function.args()))
    if (!argument.is_const)
      parameter.removeAttr(Attribute::NoAlias);
}

// With the most aligned first, no variable needs more padding than KernelAbi::local_bytes allows.
void order_local_variables(Module& module) {
  std::multimap<Align, GlobalVariable*, std::greater<>> locals;
  for (GlobalVariable& global : module.globals())
    if (space_of(global) == abi::AddressSpace::Local)
      locals.emplace(alignment_of(global), &global);
  for (GlobalVariable* local : make_second_range(locals)) {
    local->removeFromParent();
    module.insertGlobalVariable(local);
  }
}

} // namespace

Function* lower_kernel(Module& module, const abi::KernelAbi& kernel, const abi::Variant& variant,
                       const LoweringTarget& target, Diagnostics& diagnostics) {
  Function* function = module.getFunction(kernel.name);
  if (function == nullptr || !is_kernel(*function) ||
      function->arg_size() != kernel.arguments.size()) {
    diagnostics.error("the program has no kernel '" + kernel.name + "' with these arguments");
    return nullptr;
  }
  keep_only(*function);
  LibraryMode mode{has_relaxed_math(module), target.has_fma};
  if (kernel.sub_group_size != 0)
    mode.sub_group_size = kernel.sub_group_size;
  mode.has_doubles = target.has_doubles;
  mode.max_group_size = kernel.max_group_size;
  link_builtins(module, mode, diagnostics);
  diagnostics.after_pass("link_builtins", module);
  if (diagnostics.failed())
    return nullptr;

  const formats::CheckLevel check = diagnostics.settings().check;
  Flattener(check).flatten_kernel(*function);
  expand_wide_division(*function);
  drop_restrict_across_barriers(*function, kernel);
  number_printf_calls(*function, kernel, diagnostics);
  if (diagnostics.failed())
    return nullptr;
  function = &add_binding_parameters(*function, kernel);
  keep_only(*function);
  diagnostics.after_pass("flatten", module);

  if (lower_images(*function, kernel, variant, mode, diagnostics))
    Flattener(check).inline_calls(*function);
  if (diagnostics.failed())
    return nullptr;
  lower_queries(*function, kernel, diagnostics);
  diagnostics.after_pass("lower_queries", module);
  if (diagnostics.failed())
    return nullptr;
  lower_printf(*function, kernel, check);
  add_checks(*function, kernel, check);
  if (link_support(module))
    Flattener(formats::CheckLevel::Off).inline_calls(*function);

  keep_only(*function);
  order_local_variables(module);
  diagnostics.after_pass("lower_kernel", module);
  return diagnostics.failed() ? nullptr : function;
}

} // namespace tenon::compiler
