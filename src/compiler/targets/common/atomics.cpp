#include "compiler/targets/common/atomics.h"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/common/aggregates.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

constexpr uint64_t narrowest_bits = 32;

// An atomic access's value, inside the aligned word that holds it.
class Word {
public:
  Word(Instruction& access, Type* type) : b_(&access), access_(access), type_(type) {
    const uint64_t bits = access.getDataLayout().getTypeSizeInBits(type);
    bits_ = b_.getIntNTy(bits);
    word_ = b_.getIntNTy(std::max(bits, narrowest_bits));
    pointer_ = pointer_of(access)->get();
    if (word_ == bits_)
      return;
    Value* offset =
        b_.CreateAnd(b_.CreatePtrToInt(pointer_, b_.getInt64Ty()), narrowest_bits / 8 - 1);
    pointer_ = b_.CreatePtrAdd(pointer_, b_.CreateNeg(offset));
    shift_ = b_.CreateShl(b_.CreateTrunc(offset, word_), 3);
  }

  Value* read(AtomicOrdering order) { return value_in(load(order)); }

  // Returns the value that it replaced.
  Value* update(AtomicOrdering order, function_ref<Value*(IRBuilder<>&, Value*)> change) {
    LoadInst* first = load(AtomicOrdering::Monotonic);
    BasicBlock* loop = SplitBlock(access_.getParent(), &access_);
    BasicBlock* after = SplitBlock(loop, &access_);
    loop->getTerminator()->eraseFromParent();

    b_.SetInsertPoint(loop);
    PHINode* expected = b_.CreatePHI(word_, 2);
    Value* old = value_in(expected);
    Value* desired = b_.CreateBitOrPointerCast(change(b_, old), bits_);
    if (shift_ != nullptr) {
      Value* flips = b_.CreateZExt(b_.CreateXor(desired, b_.CreateBitCast(old, bits_)), word_);
      desired = b_.CreateXor(expected, b_.CreateShl(flips, shift_));
    }
    Value* outcome = b_.CreateAtomicCmpXchg(pointer_, expected, desired, first->getAlign(), order,
                                            AtomicCmpXchgInst::getStrongestFailureOrdering(order),
                                            first->getSyncScopeID());
    Value* found = b_.CreateExtractValue(outcome, 0);
    expected->addIncoming(first, first->getParent());
    expected->addIncoming(found, loop);
    b_.CreateCondBr(b_.CreateICmpEQ(found, expected), after, loop);
    return old;
  }

private:
  LoadInst* load(AtomicOrdering order) {
    LoadInst* word = b_.CreateAlignedLoad(word_, pointer_, Align(word_->getBitWidth() / 8));
    word->setAtomic(order, getAtomicSyncScopeID(&access_).value_or(SyncScope::System));
    return word;
  }

  Value* value_in(Value* word) {
    if (shift_ != nullptr)
      word = b_.CreateTrunc(b_.CreateLShr(word, shift_), bits_);
    return b_.CreateBitOrPointerCast(word, type_);
  }

  IRBuilder<> b_;
  Instruction& access_;
  Type* type_;
  IntegerType* bits_ = nullptr;
  IntegerType* word_ = nullptr;
  Value* pointer_ = nullptr;
  Value* shift_ = nullptr; // Null if the value is the whole word.
};

void go_through_word(Instruction& access) {
  Word word(access, accessed_type(access));
  Value* result = nullptr;
  if (const auto* load = dyn_cast<LoadInst>(&access)) {
    result = word.read(load->getOrdering());
  } else if (auto* store = dyn_cast<StoreInst>(&access)) {
    word.update(store->getOrdering(),
                [&](IRBuilder<>&, Value*) { return store->getValueOperand(); });
  } else if (auto* update = dyn_cast<AtomicRMWInst>(&access)) {
    result = word.update(update->getOrdering(), [&](IRBuilder<>& b, Value* old) {
      return buildAtomicRMWValue(update->getOperation(), b, old, update->getValOperand());
    });
  } else {
    auto& exchange = cast<AtomicCmpXchgInst>(access);
    Value* matches = nullptr;
    result = word.update(exchange.getMergedOrdering(), [&](IRBuilder<>& b, Value* old) {
      matches = b.CreateICmpEQ(old, exchange.getCompareOperand());
      return b.CreateSelect(matches, exchange.getNewValOperand(), old);
    });
    IRBuilder<> b(&access);
    result = b.CreateInsertValue(b.CreateInsertValue(PoisonValue::get(access.getType()), result, 0),
                                 matches, 1);
  }
  if (result != nullptr)
    access.replaceAllUsesWith(result);
  access.eraseFromParent();
}

} // namespace

void expand_atomics(Function& function, function_ref<bool(const AtomicRMWInst&)> is_native) {
  for (Instruction* access : all_of_kind<Instruction>(function)) {
    const Use* pointer = pointer_of(*access);
    if (pointer == nullptr || !access->isAtomic())
      continue;
    const auto* update = dyn_cast<AtomicRMWInst>(access);
    if (space_of(*pointer->get()) == abi::AddressSpace::Private)
      make_plain(*access);
    else if (function.getDataLayout().getTypeSizeInBits(accessed_type(*access)) < narrowest_bits ||
             (update != nullptr && !is_native(*update)))
      go_through_word(*access);
  }
  split_aggregates(function);
}

} // namespace tenon::compiler
