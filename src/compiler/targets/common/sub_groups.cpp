#include "compiler/targets/common/sub_groups.h"

#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/targets/common/integers.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

// LLVM's for each Combiner, since it knows their operations and identities.
constexpr auto reductions = std::to_array<Intrinsic::ID>(
    {Intrinsic::vector_reduce_add, Intrinsic::vector_reduce_mul, Intrinsic::vector_reduce_smin,
     Intrinsic::vector_reduce_smax, Intrinsic::vector_reduce_umin, Intrinsic::vector_reduce_umax,
     Intrinsic::vector_reduce_and, Intrinsic::vector_reduce_or, Intrinsic::vector_reduce_xor});

} // namespace

Value* by_words(IRBuilderBase& b, Value* value, function_ref<Value*(Value*)> move) {
  const SmallVector<Value*> whole = elements_as_integers(b, value);
  SmallVector<Value*> words;
  for (unsigned offset = 0; offset < value->getType()->getPrimitiveSizeInBits(); offset += 32)
    words.push_back(move(extract_bits(b, whole, offset, 32)));
  return assemble_bits(b, words, value->getType());
}

Value* combine_lanes(IRBuilderBase& b, Value* active, Value* value, Combiner combiner, Value* first,
                     Value* end, function_ref<Value*(Value*)> value_in) {
  Instruction& next = *b.GetInsertPoint();
  BasicBlock* before = next.getParent();
  BasicBlock* loop = SplitBlock(before, &next);
  BasicBlock* after = SplitBlock(loop, &next);
  loop->getTerminator()->eraseFromParent();

  b.SetInsertPoint(loop);
  PHINode* waiting = b.CreatePHI(b.getInt32Ty(), 2);
  PHINode* has_begun = b.CreatePHI(b.getInt1Ty(), 2);
  PHINode* sum = b.CreatePHI(value->getType(), 2);
  Value* source = b.CreateBinaryIntrinsic(Intrinsic::cttz, waiting, b.getTrue());
  Value* term = value_in(source);
  Value* counts = b.CreateAnd(b.CreateICmpUGE(source, first), b.CreateICmpULT(source, end));
  Value* result =
      b.CreateSelect(counts, b.CreateSelect(has_begun, combine(b, combiner, sum, term), term), sum);
  Value* rest = b.CreateAnd(waiting, b.CreateSub(waiting, b.getInt32(1)));
  waiting->addIncoming(active, before);
  waiting->addIncoming(rest, loop);
  has_begun->addIncoming(b.getFalse(), before);
  has_begun->addIncoming(b.CreateOr(has_begun, counts), loop);
  sum->addIncoming(identity_of(combiner, value->getType()), before);
  sum->addIncoming(result, loop);
  b.CreateCondBr(b.CreateIsNotNull(rest), loop, after);
  b.SetInsertPoint(&next);
  return result;
}

Value* combine(IRBuilderBase& b, Combiner combiner, Value* x, Value* y) {
  if (x->getType()->isIntegerTy()) {
    const Intrinsic::ID reduction = reductions[to_underlying(combiner)];
    const unsigned opcode = getArithmeticReductionInstruction(reduction);
    return opcode == Instruction::ICmp
               ? b.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(reduction), x, y)
               : b.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), x, y);
  }
  if (combiner == Combiner::Add || combiner == Combiner::Multiply)
    return combiner == Combiner::Add ? b.CreateFAdd(x, y) : b.CreateFMul(x, y);
  return combiner == Combiner::Min ? b.CreateMinNum(x, y) : b.CreateMaxNum(x, y);
}

Value* identity_of(Combiner combiner, Type* type) {
  if (type->isIntegerTy())
    return getReductionIdentity(reductions[to_underlying(combiner)], type, {});
  if (combiner == Combiner::Add || combiner == Combiner::Multiply)
    return ConstantFP::get(type, combiner == Combiner::Add ? 0 : 1);
  return ConstantFP::getInfinity(type, combiner == Combiner::Max);
}

} // namespace tenon::compiler
