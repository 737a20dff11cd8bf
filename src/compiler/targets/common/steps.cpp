#include "compiler/targets/common/steps.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/ir.h"
#include "compiler/passes/reach.h"
#include "compiler/targets/common/accesses.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

constexpr uint64_t max_unrolled_nest = 2500; // In instructions.

// The size of a loop with it and its inner loops unrolled; too large if a count is unknown.
uint64_t unrolled_size(const Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution) {
  uint64_t size = 0;
  for (const BasicBlock* block : loop.blocks())
    if (loops.getLoopFor(block) == &loop)
      size += block->size();
  for (const Loop* inner : loop)
    size += unrolled_size(*inner, loops, evolution);
  const uint64_t trips = evolution.getSmallConstantTripCount(&loop);
  return std::min(trips != 0 ? size * trips : UINT64_MAX, max_unrolled_nest + 1);
}

} // namespace

std::vector<Function*> functions_of(Module& module, const abi::KernelAbi& kernel) {
  Function* root = module.getFunction(kernel.name);
  return root != nullptr ? ReachFinder().from({root}).functions : std::vector<Function*>();
}

Constant* fixed_bytes(const Argument& parameter, const abi::Variant& variant) {
  for (const abi::FixedArgument& fixed : variant.fixed_arguments)
    if (fixed.index == parameter.getArgNo())
      return ConstantDataArray::get(parameter.getContext(), fixed.value);
  return nullptr;
}

Constant* fixed_value(const Argument& parameter, const abi::Variant& variant) {
  Constant* bytes = parameter.getType()->isPointerTy() ? nullptr : fixed_bytes(parameter, variant);
  return bytes != nullptr ? ConstantFoldLoadFromConst(bytes, parameter.getType(),
                                                      parameter.getParent()->getDataLayout())
                          : nullptr;
}

Value* answer_by_dimension(IRBuilderBase& builder, Primitive primitive, CallInst& call,
                           function_ref<Value*(unsigned)> in_dimension) {
  const bool is_size = is_contained({Primitive::GlobalSize, Primitive::LocalSize,
                                     Primitive::EnqueuedLocalSize, Primitive::NumGroups},
                                    primitive);
  Value* result = builder.getInt64(is_size ? 1 : 0);
  for (const unsigned dimension : seq(3U)) {
    Value* is_asked = builder.CreateICmpEQ(call.getArgOperand(0), builder.getInt32(dimension));
    if (is_asked == builder.getFalse())
      continue;
    Value* value = builder.CreateZExt(in_dimension(dimension), builder.getInt64Ty());
    result = is_asked == builder.getTrue() ? value : builder.CreateSelect(is_asked, value, result);
  }
  return result;
}

void drop_hints(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    instruction.setAAMetadata(AAMDNodes());
    if (isa<NoAliasScopeDeclInst>(instruction) || is_prefetch(instruction))
      instruction.eraseFromParent();
  }
}

void unroll_array_loops(Function& function, Optimizer& optimizer) {
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  ScalarEvolution& evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const auto counts_through_array = [&](Instruction& instruction) {
      Value* pointer = getLoadStorePointerOperand(&instruction);
      return pointer != nullptr && isa<AllocaInst>(getUnderlyingObject(pointer)) &&
             !evolution.isLoopInvariant(evolution.getSCEV(pointer), loop) &&
             !SCEVExprContains(evolution.getSCEV(pointer), [&](const SCEV* term) {
               return isa<SCEVUnknown>(term) &&
                      !isa<AllocaInst>(cast<SCEVUnknown>(term)->getValue());
             });
    };
    if (hasUnrollTransformation(loop) == TM_Unspecified &&
        unrolled_size(*loop, loops, evolution) <= max_unrolled_nest &&
        any_of(loop->blocks(),
               [&](BasicBlock* block) { return any_of(*block, counts_through_array); }))
      addStringMetadataToLoop(loop, "llvm.loop.unroll.full", 1);
  }
}

uint64_t place_local_variables(Function& function, Value& base, Diagnostics& diagnostics) {
  uint64_t end = 0;
  for (GlobalVariable& variable : make_early_inc_range(function.getParent()->globals())) {
    if (space_of(variable) != abi::AddressSpace::Local)
      continue;
    const uint64_t offset = alignTo(end, alignment_of(variable));
    end = offset + size_of(variable);
    convertUsersOfConstantsToInstructions({&variable}, &function);
    IRBuilder<> b(&function.getEntryBlock(), function.getEntryBlock().begin());
    variable.replaceUsesWithIf(b.CreateInBoundsPtrAdd(&base, b.getInt64(offset)), [&](Use& use) {
      const auto* user = dyn_cast<Instruction>(use.getUser());
      return user != nullptr && user->getFunction() == &function;
    });
    variable.removeDeadConstantUsers();
    if (variable.use_empty())
      variable.eraseFromParent();
    else
      diagnostics.error("internal: cannot place the local variable " + variable.getName());
  }
  return end;
}

void erase_unused_functions(Module& module) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Function& function : make_early_inc_range(module)) {
      if (function.use_empty() && (function.hasLocalLinkage() || function.isDeclaration())) {
        function.eraseFromParent();
        changed = true;
      }
    }
  }
}

void inline_outlined_functions(Function& function) {
  for (SmallVector<CallBase*> calls = all_of_kind<CallBase>(function); !calls.empty();) {
    CallBase& call = *calls.pop_back_val();
    InlineFunctionInfo info;
    if (!call.getCalledFunction()->isDeclaration() && InlineFunction(call, info).isSuccess())
      calls.append(info.InlinedCallSites);
  }
  erase_unused_functions(*function.getParent());
}

bool is_irreducible(Function& function) {
  ReversePostOrderTraversal<Function*> order(&function);
  return containsIrreducibleCFG<const BasicBlock*>(order, LoopInfo(DominatorTree(function)));
}

void make_reducible(Function& function, Optimizer& optimizer) {
  // LLVM 22's pass loses a phi's operand where both edges of one branch enter the cycle. reg2mem
  // leaves it neither such branches nor phis.
  if (is_irreducible(function))
    optimizer.run(function, "lower-switch,reg2mem,fix-irreducible,mem2reg,dce");
}

void expand_constant_expressions(Function& function) {
  SetVector<Constant*> expressions;
  for (Instruction& instruction : instructions(function))
    for (Value* operand : instruction.operands())
      if (auto* constant = dyn_cast<Constant>(operand);
          isa<ConstantExpr>(operand) || (constant && constant->containsConstantExpression()))
        expressions.insert(constant);
  // The operands of an expression that has become an instruction may be expressions.
  if (!expressions.empty() &&
      convertUsersOfConstantsToInstructions(expressions.getArrayRef(), &function,
                                            /*RemoveDeadConstants=*/false, /*IncludeSelf=*/true))
    expand_constant_expressions(function);
}

} // namespace tenon::compiler
