#include "compiler/targets/common/atomics.h"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/passes/ir.h"
#include "compiler/targets/common/aggregates.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

void make_plain(Instruction& access) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&access))
    lowerAtomicRMWInst(update);
  else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto* load = dyn_cast<LoadInst>(&access))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else
    cast<StoreInst>(access).setAtomic(AtomicOrdering::NotAtomic);
}

void make_loop(AtomicRMWInst& update) {
  IRBuilder<> b(&update);
  Value* pointer = update.getPointerOperand();
  Type* bits = b.getIntNTy(update.getDataLayout().getTypeSizeInBits(update.getType()));
  LoadInst* first = b.CreateAlignedLoad(bits, pointer, update.getAlign());
  first->setAtomic(AtomicOrdering::Monotonic, update.getSyncScopeID());
  BasicBlock* loop = SplitBlock(update.getParent(), &update);
  BasicBlock* after = SplitBlock(loop, &update);
  loop->getTerminator()->eraseFromParent();

  b.SetInsertPoint(loop);
  PHINode* expected = b.CreatePHI(bits, 2);
  Value* old = b.CreateBitOrPointerCast(expected, update.getType());
  Value* desired = buildAtomicRMWValue(update.getOperation(), b, old, update.getValOperand());
  Value* outcome = b.CreateAtomicCmpXchg(
      pointer, expected, b.CreateBitOrPointerCast(desired, bits), update.getAlign(),
      update.getOrdering(), AtomicCmpXchgInst::getStrongestFailureOrdering(update.getOrdering()),
      update.getSyncScopeID());
  Value* found = b.CreateExtractValue(outcome, 0);
  expected->addIncoming(first, first->getParent());
  expected->addIncoming(found, loop);
  b.CreateCondBr(b.CreateICmpEQ(found, expected), after, loop);
  update.replaceAllUsesWith(old);
  update.eraseFromParent();
}

} // namespace

void expand_atomics(Function& function, function_ref<bool(const AtomicRMWInst&)> is_native) {
  for (Instruction* access : all_of_kind<Instruction>(function)) {
    const Use* pointer = pointer_of(*access);
    if (pointer == nullptr || !access->isAtomic())
      continue;
    if (space_of(*pointer->get()) == abi::AddressSpace::Private)
      make_plain(*access);
    else if (auto* update = dyn_cast<AtomicRMWInst>(access); update && !is_native(*update))
      make_loop(*update);
  }
  split_aggregates(function);
}

} // namespace tenon::compiler
