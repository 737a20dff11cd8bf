#include "compiler/targets/ptx/atomics.h"

#include "compiler/ir.h"
#include "compiler/primitives.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

// The back end gives read-modify-write operations no order of their own.
void fence_around(AtomicRMWInst& update) {
  const AtomicOrdering order = update.getOrdering();
  update.setOrdering(AtomicOrdering::Monotonic);
  IRBuilder<> b(&update);
  if (isReleaseOrStronger(order))
    b.CreateFence(order, update.getSyncScopeID());
  b.SetInsertPoint(update.getNextNode());
  if (isAcquireOrStronger(order))
    b.CreateFence(AtomicOrdering::Acquire, update.getSyncScopeID());
}

} // namespace

// Nothing outside the GPU shares memory with a running kernel, so no scope is wider than it.
void lower_atomics(Function& function, bool blocks_are_groups) {
  LLVMContext& context = function.getContext();
  for (Instruction* instruction : all_of_kind<Instruction>(function)) {
    if (!instruction->isAtomic())
      continue;
    const bool is_narrow =
        blocks_are_groups && getAtomicSyncScopeID(instruction) == group_scope(context);
    setAtomicSyncScopeID(instruction,
                         context.getOrInsertSyncScopeID(is_narrow ? "block" : "device"));
    if (auto* update = dyn_cast<AtomicRMWInst>(instruction))
      fence_around(*update);
  }
}

} // namespace tenon::compiler::ptx
