#include "compiler/passes/flatten.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/ir.h"
#include "compiler/passes/components.h"
#include "compiler/passes/reach.h"
#include "compiler/passes/safe_division.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

SmallVector<AllocaInst*> variables_of(Function& function) {
  SmallVector<AllocaInst*> variables;
  for (Instruction& instruction : function.getEntryBlock())
    if (auto* variable = dyn_cast<AllocaInst>(&instruction))
      variables.push_back(variable);
  return variables;
}

bool holds_pointer(Type* type) {
  return type->isPointerTy() || any_of(type->subtypes(), holds_pointer);
}

// Inlining would turn these into assumptions and alias scopes, which cost compile time, and which
// do not hold across a barrier.
void drop_promises(Function& callee) {
  for (Argument& parameter : callee.args())
    parameter.removeAttr(Attribute::NoAlias);
}

// Clang's kernel only calls the function that has its body. Its structs are already the work-item's
// own, and need no second copy. Other calls of that function say `byval` themselves.
void hand_over_structs(CallBase& call) {
  Function& callee = *call.getCalledFunction();
  if (callee.getName() != (kernel_body_prefix + call.getCaller()->getName()).str())
    return;
  for (const Use& argument : call.args()) {
    const auto* parameter = dyn_cast<Argument>(argument.get());
    if (parameter != nullptr && parameter->hasByValAttr() && parameter->hasOneUse()) {
      call.removeParamAttr(argument.getOperandNo(), Attribute::ByVal);
      callee.removeParamAttr(argument.getOperandNo(), Attribute::ByVal);
    }
  }
}

} // namespace

Flattener::Flattener(formats::CheckLevel check) : check_(check) {
  analyses_.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses_.registerPass([] { return AssumptionAnalysis(); });
  analyses_.registerPass([] { return DominatorTreeAnalysis(); });
  analyses_.registerPass([] { return TargetIRAnalysis(); });
}

void Flattener::flatten_kernel(Function& kernel) {
  if (prepared_.contains(&kernel))
    return;
  // The inliner would fold a read from past the end of a constant table.
  SmallVector<GlobalVariable*> hidden;
  if (check_ != formats::CheckLevel::Off)
    for (GlobalVariable* global : ReachFinder().from({&kernel}).globals)
      if (global->isConstant())
        hidden.emplace_back(global)->setExternallyInitialized(true);
  prepare(kernel);
  inline_calls(kernel);
  resolve_generic_pointers(kernel);
  for (GlobalVariable* global : hidden)
    global->setExternallyInitialized(false);
}

void Flattener::prepare(Function& function) {
  if (!prepared_.insert(&function).second)
    return;
  EliminateUnreachableBlocks(function);
  narrow_component_stores(function);
  if (check_ == formats::CheckLevel::Races)
    narrow_component_loads(function);
  make_division_safe(function);
  // Constant arguments then prune a callee as it is copied.
  promote_unchecked_variables(function);
  if (function.hasFnAttribute(outlined_attribute))
    inline_calls(function);
}

void Flattener::inline_calls(Function& function) {
  // Taken from the back, so that splitting a block never moves the same instructions twice.
  SmallVector<CallBase*> calls = all_of_kind<CallBase>(function);
  while (!calls.empty()) {
    CallBase& call = *calls.pop_back_val();
    Function& callee = *call.getCalledFunction();
    if (callee.isDeclaration())
      continue;
    prepare(callee);
    call.setCallingConv(callee.getCallingConv());
    if (callee.hasFnAttribute(outlined_attribute))
      continue;
    drop_promises(callee);
    hand_over_structs(call);
    InlineFunctionInfo info;
    if (const InlineResult result = InlineFunction(call, info); !result.isSuccess())
      reportFatalInternalError("cannot inline " + callee.getName() + ": " +
                               result.getFailureReason());
    calls.append(info.InlinedCallSites);
  }
  EliminateUnreachableBlocks(function);
  promote_unchecked_variables(function);
}

void Flattener::promote_variables(Function& function) {
  if (variables_of(function).empty())
    return;
  SROAPass(SROAOptions::ModifyCFG).run(function, analyses_);
  analyses_.clear();
}

void Flattener::promote_unchecked_variables(Function& function) {
  if (check_ == formats::CheckLevel::Off)
    return promote_variables(function);

  // SROA leaves a variable alone once its address has become an integer. One that holds pointers is
  // split all the same, so that they can be traced.
  SmallVector<Instruction*> pins;
  for (AllocaInst* variable : variables_of(function))
    if (!isAllocaPromotable(variable) && !holds_pointer(variable->getAllocatedType()))
      pins.push_back(new PtrToIntInst(variable, Type::getInt64Ty(function.getContext()), "",
                                      std::next(variable->getIterator())));
  promote_variables(function);
  for (Instruction* pin : pins)
    pin->eraseFromParent();
}

void Flattener::resolve_generic_pointers(Function& function) {
  const auto is_generic = [](const Instruction& instruction) {
    return any_of(instruction.operands(), [](const Value* operand) {
      return operand->getType()->isPointerTy() && space_of(*operand) == abi::AddressSpace::Generic;
    });
  };
  if (none_of(instructions(function), is_generic))
    return;
  InferAddressSpacesPass(number_of(abi::AddressSpace::Generic)).run(function, analyses_);
  analyses_.clear();
  promote_unchecked_variables(function);
}

} // namespace tenon::compiler
