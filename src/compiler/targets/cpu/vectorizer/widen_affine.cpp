// Scalar code for affine values: lane 0's value, and the test that the other lanes follow it.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// The first and last lanes, extended to 64 bits. Every lane lies between them.
struct Ends {
  Value* first;
  Value* last;
};

class AffineWidener {
public:
  AffineWidener(LaneBuilder& builder, const Instruction& source, bool in_loop)
      : b_(builder), source_(source), shape_(builder.shapes().shape(&source)), in_loop_(in_loop) {}

  WideValue widen() {
    for (const Value* value : source_.operands())
      guard_ = b_.both(guard_, b_.lookup(value).guard);
    const Derivation derivation = b_.shapes().derivation(source_);
    Value* base = compute_base(derivation.rule);
    if (derivation.made_exact)
      base = unwrapped_ends(b_.CreateTrunc(base, source_.getType()), shape_.stride, true).first;
    if (base->getType() != b_.base_type(&source_))
      base = b_.CreateSExtOrTrunc(base, b_.base_type(&source_));

    // Inside a loop, one bad iteration would throw away all the good ones before it.
    if (b_.may_give_up() && !in_loop_ && b_.shapes().is_worth_insisting_on(&source_))
      b_.give_up_unless(std::exchange(guard_, nullptr));
    return {base, guard_};
  }

private:
  const Value* operand(unsigned index) const { return source_.getOperand(index); }
  int64_t stride(const Value* value) const { return b_.shapes().shape(value).stride; }
  int64_t span(int64_t step) const { return step * (b_.width().total() - 1); }
  unsigned strided_operand() const { return stride(operand(0)) != 0 ? 0 : 1; }
  void require(Value* condition) { guard_ = b_.both(guard_, condition); }

  Value* wide_base(const Value* value) {
    Value* base = b_.lookup(value).base;
    return base->getType()->isIntegerTy() ? b_.CreateSExt(base, b_.getInt64Ty()) : base;
  }

  Value* last_lane(Value* first, int64_t step) {
    return b_.CreateAdd(first, ConstantInt::get(first->getType(), span(step), true, true));
  }

  Ends unwrapped_ends(Value* base, int64_t step, bool is_signed) {
    Value* first = b_.CreateIntCast(base, b_.getInt64Ty(), is_signed);
    if (step == 0)
      return {first, first};
    const unsigned bits = base->getType()->getIntegerBitWidth();
    const APInt edge = step > 0
                           ? (is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits))
                           : (is_signed ? APInt::getSignedMinValue(bits) : APInt::getZero(bits));
    const CmpInst::Predicate inside = step > 0 ? CmpInst::ICMP_ULE : CmpInst::ICMP_UGE;
    Value* holds = b_.CreateICmp(is_signed ? ICmpInst::getSignedPredicate(inside) : inside, base,
                                 b_.getInt(edge - APInt(bits, span(step), true, true)));
    // Wide indices all but never wrap, so giving up is cheap even in a loop.
    if (bits >= 32 && guard_ == nullptr && b_.may_give_up())
      b_.give_up_unless(holds);
    else
      require(holds);
    return {first, last_lane(first, step)};
  }

  // An idle lane 0 may be negative where no active lane is, so exact ends compare as signed.
  bool is_exact_as(const Value* value, bool is_signed) const {
    return b_.shapes().shape(value).exact && value->getType()->getIntegerBitWidth() < 64 &&
           (is_signed || isKnownNonNegative(value, b_.layout()));
  }

  Ends ends(const Value* value, bool is_signed) {
    if (!is_exact_as(value, is_signed))
      return unwrapped_ends(b_.scalar(value), stride(value), is_signed);
    Value* first = wide_base(value);
    return {first, last_lane(first, stride(value))};
  }

  Value* compare(CmpInst::Predicate predicate, Value* left, Value* right) {
    const bool was_extended = operand(0)->getType()->getIntegerBitWidth() < 64;
    return b_.CreateICmp(was_extended ? ICmpInst::getSignedPredicate(predicate) : predicate, left,
                         right);
  }

  Value* compute_base(Rule rule) {
    switch (rule) {
    case Rule::Scalar:
    case Rule::Address:
      return on_scalars();
    case Rule::Linear:
      return linear();
    case Rule::Cast:
      return cast_base();
    case Rule::Extend:
      return extend();
    case Rule::Compare:
      return comparison();
    case Rule::Clamp:
      return clamp();
    case Rule::Select:
      return select();
    case Rule::Bitwise:
      return bitwise();
    case Rule::Coarsen:
      return coarsen();
    case Rule::Quotient:
    case Rule::Remainder:
      return division(rule);
    case Rule::ScaleDown:
      return scale_down();
    case Rule::None:
      break;
    }
    llvm_unreachable("an affine value has a rule");
  }

  // The flags were promises about active lanes, and lane 0 may be idle.
  Value* on_scalars() {
    Instruction* copy = b_.clone_on_scalars(source_);
    if (any_of(source_.operands(),
               [&](const Value* value) { return !b_.shapes().shape(value).is_uniform(); }))
      copy->dropPoisonGeneratingAnnotations();
    return copy;
  }

  Value* linear() {
    const auto opcode = static_cast<Instruction::BinaryOps>(source_.getOpcode());
    Value* left = wide_base(operand(0));
    Value* right = wide_base(operand(1));
    return b_.CreateBinOp(opcode == Instruction::Or ? Instruction::Add : opcode, left, right);
  }

  Value* cast_base() {
    Value* base = b_.lookup(operand(0)).base;
    if (isa<FreezeInst>(source_))
      return b_.CreateFreeze(base);
    return isa<TruncInst>(source_)
               ? base
               : b_.CreateCast(cast<CastInst>(source_).getOpcode(), base, b_.base_type(&source_));
  }

  Value* extend() { return ends(operand(0), isa<SExtInst>(source_) || source_.hasNonNeg()).first; }

  Value* comparison() {
    const auto& test = cast<ICmpInst>(source_);
    const bool is_signed = !test.isUnsigned();
    const Ends left = ends(operand(0), is_signed);
    const Ends right = ends(operand(1), is_signed);
    const auto at_ends = [&](CmpInst::Predicate predicate) {
      return Ends{compare(predicate, left.first, right.first),
                  compare(predicate, left.last, right.last)};
    };
    const Ends result = at_ends(test.getPredicate());
    require(b_.CreateICmpEQ(result.first, result.last));
    if (test.isEquality()) {
      const Ends below = at_ends(CmpInst::ICMP_SLT);
      require(b_.CreateICmpEQ(below.first, below.last));
    }
    return result.first;
  }

  Value* clamp() {
    const auto* limiter = dyn_cast<MinMaxIntrinsic>(&source_);
    const bool is_signed = limiter == nullptr || limiter->isSigned();
    const Value* value = operand(strided_operand());
    const Ends range = ends(value, is_signed);
    Value* bound =
        limiter != nullptr ? ends(operand(1 - strided_operand()), is_signed).first : b_.getInt64(0);
    const CmpInst::Predicate survives =
        limiter != nullptr ? CmpInst::getNonStrictPredicate(limiter->getPredicate())
                           : CmpInst::ICMP_SGE;
    const bool last_is_nearer = ICmpInst::isLE(survives) == (stride(value) > 0);
    require(compare(survives, last_is_nearer ? range.last : range.first, bound));
    return range.first;
  }

  Value* select() {
    Value* condition = b_.scalar(operand(0));
    if (stride(operand(1)) == stride(operand(2)))
      return b_.CreateSelect(condition, wide_base(operand(1)), wide_base(operand(2)));
    const bool wanted = stride(operand(1)) == shape_.stride;
    require(wanted ? condition : b_.CreateNot(condition));
    return wide_base(operand(wanted ? 1 : 2));
  }

  // The bits in which the first and last lanes differ. Lanes agree above the highest of them.
  Value* differing_bits(const Value* value) {
    Value* first = b_.scalar(value);
    return b_.CreateXor(first, last_lane(first, stride(value)));
  }

  // Whether all lanes agree in the sign and in the bits of `watched`.
  Value* lanes_agree_in(const Value* value, Value* watched) {
    Type* type = value->getType();
    const unsigned bits = type->getIntegerBitWidth();
    const APInt movable = APInt::getBitsSetFrom(bits, countr_zero<uint64_t>(stride(value)));
    watched = b_.CreateOr(b_.CreateAnd(watched, movable), APInt::getSignMask(bits));
    return b_.CreateICmpULT(differing_bits(value), b_.CreateAnd(watched, b_.CreateNeg(watched)));
  }

  Value* bitwise() {
    Value* other = b_.scalar(operand(1 - strided_operand()));
    const bool is_and = source_.getOpcode() == Instruction::And;
    require(lanes_agree_in(operand(strided_operand()), is_and ? b_.CreateNot(other) : other));
    return on_scalars();
  }

  Value* coarsen() {
    Value* other = b_.scalar(operand(1));
    Value* kept = source_.getOpcode() == Instruction::And
                      ? other
                      : b_.CreateShl(Constant::getAllOnesValue(source_.getType()), other);
    require(lanes_agree_in(operand(0), kept));
    return on_scalars();
  }

  // Done unsigned, on operands that are tested to be non-negative.
  Value* division(Rule rule) {
    Type* type = source_.getType();
    Value* dividend = b_.scalar(operand(0));
    Value* divisor = b_.scalar(operand(1));
    Value* last = last_lane(dividend, stride(operand(0)));
    require(b_.CreateIsNotNeg(b_.CreateOr({dividend, last, divisor})));
    divisor = b_.CreateBinaryIntrinsic(Intrinsic::umax, b_.CreateFreeze(divisor),
                                       ConstantInt::get(type, 1));
    dividend = b_.CreateFreeze(dividend);
    Value* remainder = b_.CreateURem(dividend, divisor);
    require(b_.CreateICmpULT(last_lane(remainder, stride(operand(0))), divisor));
    return rule == Rule::Remainder ? remainder : b_.CreateUDiv(dividend, divisor);
  }

  Value* scale_down() {
    const bool is_signed = source_.getOpcode() == Instruction::AShr;
    Value* first = ends(operand(0), is_signed).first;
    const bool was_extended = source_.getType()->getIntegerBitWidth() < 64;
    Value* count = wide_base(operand(1));
    return is_signed || was_extended ? b_.CreateAShr(first, count) : b_.CreateLShr(first, count);
  }

  LaneBuilder& b_;
  const Instruction& source_;
  Shape shape_;
  bool in_loop_;
  Value* guard_ = nullptr;
};

} // namespace

WideValue widen_seed(LaneBuilder& builder, const Instruction& source, const Mask& mask) {
  Value* base =
      builder.CreateSExtOrBitCast(builder.clone_on_scalars(source), builder.base_type(&source));
  if (!builder.shapes().shape(&source).guarded)
    return {base};
  builder.define(&source, {base});
  const Parts loaded = *widen_access(builder, source, mask);
  Parts follows;
  for (const auto [expected, found] : zip_equal(builder.parts(&source), loaded))
    follows.push_back(builder.CreateICmpEQ(expected, found));
  Value* guard = builder.CreateNot(builder.any(builder.restrict(mask, follows, false)));
  if (!builder.may_give_up() || !builder.shapes().is_worth_insisting_on(&source))
    return {base, guard, loaded};
  builder.give_up_unless(guard);
  return {base};
}

WideValue widen_affine(LaneBuilder& builder, const Instruction& source, bool in_loop) {
  return AffineWidener(builder, source, in_loop).widen();
}

} // namespace tenon::compiler::cpu
