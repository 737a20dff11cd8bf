#include "compiler/passes/loop_stops.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/passes/device_records.h"
#include "compiler/passes/parameters.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// The loop's loads, and all in it that depends on them.
SetVector<Instruction*> loads_and_dependents(const Loop& loop, const DominatorTree& dominators) {
  SetVector<Instruction*> found;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      if (is_barrier(instruction))
        return {}; // Its work-items must stay together.
      if (isa<LoadInst>(instruction))
        found.insert(&instruction);
    }
  }
  for (size_t next = 0; next < found.size(); ++next) {
    for (User* user : found[next]->users())
      if (loop.contains(cast<Instruction>(user)))
        found.insert(cast<Instruction>(user));
    if (found[next]->isTerminator())
      for (const DomTreeNode* below : dominators.getNode(found[next]->getParent())->children())
        if (loop.contains(below->getBlock()))
          found.insert_range(make_pointer_range(below->getBlock()->phis()));
  }
  return found;
}

void leave_if_set(BranchInst& exit, const Loop& loop, Value& flag) {
  IRBuilder<> builder(&exit);
  Value* stops = builder.CreateLoad(builder.getInt1Ty(), &flag);
  const bool leaves_on = !loop.contains(exit.getSuccessor(0));
  exit.setCondition(builder.CreateSelect(stops, builder.getInt1(leaves_on), exit.getCondition()));
}

bool may_report(const Loop& loop, const Value& report) {
  return any_of(loop.blocks(), [&](const BasicBlock* block) {
    return any_of(*block, [&](const Instruction& instruction) {
      return is_contained(instruction.operand_values(), &report);
    });
  });
}

SmallVector<BasicBlock*> headers_of_unbounded_loops(Function& function, const Value& report) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  if (loops.empty())
    return {};
  const TargetLibraryInfoImpl known_functions(function.getParent()->getTargetTriple());
  TargetLibraryInfo library(known_functions);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  SmallVector<BasicBlock*> headers;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (!may_report(*loop, report))
      continue;
    const auto* most = dyn_cast<SCEVConstant>(evolution.getConstantMaxBackedgeTakenCount(loop));
    if (most == nullptr || most->getAPInt().getActiveBits() > 32)
      headers.push_back(loop->getHeader());
  }
  return headers;
}

} // namespace

void give_endless_loops_a_stop(Checker& checker) {
  Function& function = checker.function;
  Value& report = parameter_for(function, checker.kernel, abi::Resource::FaultReport);
  static_assert(offsetof(abi::FaultReport, total) == 0);
  BasicBlock* exit = nullptr;
  for (BasicBlock* header : headers_of_unbounded_loops(function, report)) {
    if (exit == nullptr) {
      exit = BasicBlock::Create(function.getContext(), "", &function);
      ReturnInst::Create(function.getContext(), exit);
    }
    // All lanes load the same count, so a uniform loop stays one.
    BasicBlock* rest = header->splitBasicBlock(header->getFirstNonPHIIt());
    header->getTerminator()->eraseFromParent();
    IRBuilder<> builder(header);
    Value* faults = builder.CreateLoad(builder.getInt64Ty(), &report);
    builder.CreateCondBr(builder.CreateICmpULT(faults, builder.getInt64(endless_loop_faults)), rest,
                         exit, MDBuilder(builder.getContext()).createLikelyBranchWeights());
  }
}

StopFlags give_search_loops_a_stop(Checker& checker) {
  const DominatorTree dominators(checker.function);
  const LoopInfo loops(dominators);
  IRBuilder<>& entry = checker.objects.at_entry();
  StopFlags flags;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    SmallVector<BasicBlock*> exiting;
    loop->getExitingBlocks(exiting);
    const SetVector<Instruction*> dependents = loads_and_dependents(*loop, dominators);
    if (exiting.empty() || !all_of(exiting, [&](BasicBlock* block) {
          return dependents.contains(block->getTerminator());
        }))
      continue;

    Value* flag = checker.new_private_variable(1);
    entry.CreateStore(entry.getFalse(), flag);
    for (Instruction* instruction : dependents)
      if (isa<LoadInst>(instruction))
        flags[instruction].push_back(flag);
    for (BasicBlock* block : exiting)
      if (auto* exit = dyn_cast<BranchInst>(block->getTerminator()))
        leave_if_set(*exit, *loop, *flag);
  }
  return flags;
}

} // namespace tenon::compiler
