#include "compiler/targets/cpu/finish.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/cpu/vectorizer/access_costs.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// A group runs on one thread, so nothing can come between its accesses to its own memory.
void drop_group_synchronization(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (const auto* fence = dyn_cast<FenceInst>(&instruction);
        fence != nullptr && fence->getSyncScopeID() == group_scope(function.getContext())) {
      instruction.eraseFromParent();
      continue;
    }
    const Value* pointer = instruction.isAtomic() ? accessed_pointer(instruction) : nullptr;
    if (pointer != nullptr && !is_seen_by_other_threads(*pointer))
      make_plain(instruction);
  }
}

// A relaxed exchange that fails is only a load, so one that is bound to fail need not take the
// cache line from other cores. Claims on what is already taken are most of a graph search.
void look_before_exchanging(Function& function) {
  for (AtomicCmpXchgInst* exchange : all_of_kind<AtomicCmpXchgInst>(function)) {
    if (exchange->getMergedOrdering() != AtomicOrdering::Monotonic)
      continue;
    IRBuilder<> b(exchange);
    Value* wanted = exchange->getCompareOperand();
    LoadInst* found = b.CreateAlignedLoad(wanted->getType(), exchange->getPointerOperand(),
                                          exchange->getAlign(), /*isVolatile=*/true);
    found->setAtomic(AtomicOrdering::Monotonic, exchange->getSyncScopeID());
    Value* failed = b.CreateInsertValue(Constant::getNullValue(exchange->getType()), found, 0);
    Instruction* attempt =
        SplitBlockAndInsertIfThen(b.CreateICmpEQ(found, wanted), exchange, false);
    b.SetInsertPoint(exchange);
    PHINode* result = b.CreatePHI(exchange->getType(), 2);
    exchange->replaceAllUsesWith(result);
    exchange->moveBefore(attempt->getIterator());
    result->addIncoming(failed, found->getParent());
    result->addIncoming(exchange, exchange->getParent());
  }
}

// InstCombine narrows these to half, for which the back end calls the C library.
void widen_half_extremes(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<IntrinsicInst>(&instruction);
    if (call == nullptr || !call->getType()->getScalarType()->isHalfTy() ||
        !is_contained({Intrinsic::minnum, Intrinsic::maxnum}, call->getIntrinsicID()))
      continue;
    IRBuilder<> b(call);
    Type* wide = call->getType()->getWithNewType(b.getFloatTy());
    Value* first = b.CreateFPExt(call->getArgOperand(0), wide);
    Value* result = b.CreateBinaryIntrinsic(call->getIntrinsicID(), first,
                                            b.CreateFPExt(call->getArgOperand(1), wide), call);
    replace(*call, b.CreateFPTrunc(result, call->getType()));
  }
}

bool is_streamed(const Instruction& access) {
  return access.hasMetadata(LLVMContext::MD_nontemporal);
}

void fence_streamed_stores(Function& function) {
  if (none_of(instructions(function), is_streamed))
    return;
  for (BasicBlock& block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      IRBuilder<>(block.getTerminator()).CreateIntrinsic(Intrinsic::x86_sse_sfence, {});
}

// A host's own memory may be less aligned than its vector type. Unaligned instructions cost nothing
// on aligned data.
void forget_buffer_alignment(Function& function) {
  for (Instruction& access : instructions(function)) {
    if (auto* copy = dyn_cast<MemTransferInst>(&access))
      copy->setSourceAlignment(Align(1));
    if (auto* block = dyn_cast<MemIntrinsic>(&access))
      block->setDestAlignment(Align(1));
    if (isa<LoadInst, StoreInst>(access) && !access.isAtomic() && !is_streamed(access) &&
        getLoadStoreAddressSpace(&access) != 0)
      setLoadStoreAlignment(&access, Align(1));
  }
}

} // namespace

void finish_function(Function& function, Optimizer& optimizer, Effort effort) {
  drop_group_synchronization(function);
  look_before_exchanging(function);
  if (effort != Effort::None) {
    optimizer.run(function,
                  "sroa<modify-cfg>,early-cse,adce,simplifycfg,instcombine<no-verify-fixpoint>");
    // What is ready early is then combined early, which shortens chains and leaves more to hoist.
    if (effort == Effort::Full)
      optimizer.run(function, "reassociate");
    optimizer.run(function, "loop-mssa(licm<allowspeculation>),early-cse,simplifycfg");
  }
  widen_half_extremes(function);
  forget_buffer_alignment(function);
  fence_streamed_stores(function);
}

} // namespace tenon::compiler::cpu
