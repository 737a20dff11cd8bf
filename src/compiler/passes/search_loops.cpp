#include "compiler/passes/search_loops.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// The loop's loads, and all in it that depends on them.
SetVector<Instruction*> loads_and_dependents(const Loop& loop, const DominatorTree& dominators) {
  SetVector<Instruction*> found;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      if (primitive_called_by(instruction) == Primitive::Barrier)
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

} // namespace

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
