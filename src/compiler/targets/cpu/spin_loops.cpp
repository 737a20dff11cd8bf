#include "compiler/targets/cpu/spin_loops.h"

#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/common/shape_analysis.h"
#include "compiler/targets/cpu/slice.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// A counter hands out work, and is never waited on.
bool may_poll(const Instruction& access) {
  if (const auto* update = dyn_cast<AtomicRMWInst>(&access))
    return !is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update->getOperation()) ||
           PatternMatch::match(update->getValOperand(), PatternMatch::m_Zero());
  return isa<AtomicCmpXchgInst, LoadInst>(access) && (access.isAtomic() || access.isVolatile());
}

bool spins(const Loop& loop, const DominatorTree& dominators) {
  const auto stays = [&](const Value& value) {
    return none_of(sources_in_loop(value, loop, dominators), [](const Instruction* source) {
      return isa<PHINode>(source) || may_poll(*source);
    });
  };
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  return any_of(exiting, [&](const BasicBlock* block) {
    const auto reads = sources_in_loop(*block->getTerminator(), loop, dominators);
    const auto retries = [&](const Instruction* read) {
      const auto* exchange = dyn_cast<AtomicCmpXchgInst>(read);
      return exchange != nullptr && !stays(*exchange->getCompareOperand());
    };
    return none_of(reads, retries) && any_of(reads, [&](const Instruction* read) {
             return may_poll(*read) && stays(*accessed_pointer(*read));
           });
  });
}

} // namespace

bool has_spin_loop(Function& item) {
  if (none_of(instructions(item), may_poll))
    return false;
  const DominatorTree dominators(item);
  const LoopInfo loops(dominators);
  return any_of(loops.getLoopsInPreorder(),
                [&](const Loop* loop) { return spins(*loop, dominators); });
}

} // namespace tenon::compiler::cpu
