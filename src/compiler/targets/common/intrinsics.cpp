#include "compiler/targets/common/intrinsics.h"

#include <cmath>

#include <llvm/ADT/APSInt.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/ir.h"
#include "compiler/targets/common/integers.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

class Expander {
public:
  explicit Expander(IntrinsicInst& call)
      : call_(call), id_(call.getIntrinsicID()), b_(&call), x_(call.getArgOperand(0)),
        y_(call.arg_size() > 1 ? call.getArgOperand(1) : nullptr), type_(x_->getType()),
        bits_(type_->getScalarSizeInBits()) {}

  // Null if there is no way.
  Value* expand() {
    if (type_->isVectorTy())
      return reduction();
    if (type_->isFloatingPointTy())
      return of_reals();
    if (id_ == Intrinsic::ptrmask)
      return b_.CreatePtrAdd(
          x_, b_.CreateNeg(b_.CreateAnd(b_.CreatePtrToInt(x_, y_->getType()), b_.CreateNot(y_))));
    return type_->isIntegerTy() ? of_integers() : nullptr;
  }

private:
  Value* of_integers() {
    if (const auto* extreme = dyn_cast<MinMaxIntrinsic>(&call_))
      return b_.CreateSelect(b_.CreateICmp(extreme->getPredicate(), x_, y_), x_, y_);
    if (const auto* order = dyn_cast<CmpIntrinsic>(&call_)) {
      Value* above = b_.CreateZExt(b_.CreateICmp(order->getGTPredicate(), x_, y_), call_.getType());
      return b_.CreateOr(
          above, b_.CreateSExt(b_.CreateICmp(order->getLTPredicate(), x_, y_), call_.getType()));
    }
    if (const auto* checked = dyn_cast<BinaryOpIntrinsic>(&call_))
      return checked_arithmetic(*checked);
    switch (id_) {
    case Intrinsic::expect:
    case Intrinsic::expect_with_probability:
      return x_;
    case Intrinsic::abs:
      return b_.CreateSelect(b_.CreateIsNeg(x_), b_.CreateNeg(x_), x_);
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return funnel_shift();
    case Intrinsic::bswap:
      return swap_bytes(x_);
    case Intrinsic::ctpop:
    case Intrinsic::ctlz:
    case Intrinsic::cttz:
    case Intrinsic::bitreverse:
      return bits_ == 32 ? in_word() : by_words();
    default:
      return nullptr;
    }
  }

  Value* number(uint64_t value) const { return ConstantInt::get(type_, value); }

  Value* checked_arithmetic(const BinaryOpIntrinsic& call) {
    const Instruction::BinaryOps opcode = call.getBinaryOp();
    Value* result = b_.CreateBinOp(opcode, x_, y_);
    Value* overflows = nullptr;
    if (opcode == Instruction::Mul) {
      const auto wide = [&](Value* value) {
        return b_.CreateIntCast(value, b_.getIntNTy(2 * bits_), call.isSigned());
      };
      Value* exact = wide(x_);
      exact = b_.CreateMul(exact, wide(y_));
      overflows = b_.CreateICmpNE(exact, wide(result));
    } else if (call.isSigned()) {
      Value* has_turned = b_.CreateXor(result, x_);
      overflows = b_.CreateIsNeg(
          b_.CreateAnd(has_turned, b_.CreateXor(opcode == Instruction::Add ? result : x_, y_)));
    } else {
      overflows =
          opcode == Instruction::Add ? b_.CreateICmpULT(result, x_) : b_.CreateICmpULT(x_, y_);
    }
    if (isa<WithOverflowInst>(call))
      return b_.CreateInsertValue(b_.CreateInsertValue(PoisonValue::get(call.getType()), result, 0),
                                  overflows, 1);
    Value* limit = opcode == Instruction::Add ? Constant::getAllOnesValue(type_) : number(0);
    if (call.isSigned())
      limit = b_.CreateXor(b_.CreateAShr(x_, bits_ - 1), APInt::getSignedMaxValue(bits_));
    return b_.CreateSelect(overflows, limit, result);
  }

  Value* funnel_shift() {
    Value* count = call_.getArgOperand(2);
    count =
        isPowerOf2_32(bits_) ? b_.CreateAnd(count, bits_ - 1) : b_.CreateURem(count, number(bits_));
    const bool is_left = id_ == Intrinsic::fshl;
    const auto backward = is_left ? Instruction::LShr : Instruction::Shl;
    Value* kept = is_left ? b_.CreateShl(x_, count) : b_.CreateLShr(y_, count);
    Value* other = is_left ? y_ : x_;
    // A shift by the whole width is undefined.
    if (isa<ConstantInt>(count) && count != number(0))
      return b_.CreateOr(kept, b_.CreateBinOp(backward, other, b_.CreateSub(number(bits_), count)));
    other = b_.CreateBinOp(backward, other, number(1));
    return b_.CreateOr(kept,
                       b_.CreateBinOp(backward, other, b_.CreateSub(number(bits_ - 1), count)));
  }

  Value* swap_bytes(Value* value) {
    SmallVector<Value*> bytes;
    for (const unsigned index : reverse(seq(bits_ / 8)))
      bytes.push_back(extract_bits(b_, {value}, index * 8, 8));
    return extract_bits(b_, bytes, 0, bits_);
  }

  Value* count_ones(Value* word) { return b_.CreateUnaryIntrinsic(Intrinsic::ctpop, word); }

  Value* in_word() {
    constexpr std::array<uint32_t, 3> lower_halves{0x55555555, 0x33333333, 0x0f0f0f0f};
    Value* value = x_;
    if (id_ == Intrinsic::cttz) {
      Value* zeros = b_.CreateNot(x_);
      return count_ones(b_.CreateAnd(zeros, b_.CreateSub(x_, number(1))));
    }
    if (id_ == Intrinsic::ctlz) {
      for (unsigned step = 1; step < bits_; step *= 2)
        value = b_.CreateOr(value, b_.CreateLShr(value, step));
      return count_ones(b_.CreateNot(value));
    }
    for (const auto [level, mask] : enumerate(lower_halves)) {
      Value* lower = b_.CreateAnd(value, mask);
      Value* upper = b_.CreateAnd(b_.CreateLShr(value, 1 << level), mask);
      value =
          b_.CreateAdd(id_ == Intrinsic::ctpop ? lower : b_.CreateShl(lower, 1 << level), upper);
    }
    return id_ == Intrinsic::ctpop ? b_.CreateLShr(b_.CreateMul(value, number(0x01010101)), 24)
                                   : swap_bytes(value);
  }

  // Any other width, through the same operation on 32 bits.
  Value* by_words() {
    const unsigned padded = alignTo(bits_, 32);
    SmallVector<Value*> words;
    for (unsigned offset = 0; offset < padded; offset += 32)
      words.push_back(extract_bits(b_, {x_}, offset, 32));
    if (id_ == Intrinsic::bitreverse) {
      std::ranges::reverse(words);
      for (Value*& word : words)
        word = b_.CreateUnaryIntrinsic(id_, word);
      return extract_bits(b_, words, padded - bits_, bits_);
    }
    if (id_ == Intrinsic::cttz && padded != bits_)
      words.back() = b_.CreateOr(words.back(), 1U << bits_ % 32);
    if (id_ == Intrinsic::cttz)
      std::ranges::reverse(words);
    Value* total = nullptr;
    for (Value* word : words) {
      Value* count = id_ == Intrinsic::ctpop ? count_ones(word)
                                             : b_.CreateBinaryIntrinsic(id_, word, b_.getFalse());
      if (total == nullptr)
        total = count;
      else if (Value* sum = b_.CreateAdd(total, count); id_ == Intrinsic::ctpop)
        total = sum;
      else
        total = b_.CreateSelect(b_.CreateIsNull(word), sum, count);
    }
    if (id_ == Intrinsic::ctlz && padded != bits_)
      total = b_.CreateSub(total, b_.getInt32(padded - bits_));
    return b_.CreateZExtOrTrunc(total, type_);
  }

  Value* of_reals() {
    switch (id_) {
    case Intrinsic::canonicalize:
    case Intrinsic::arithmetic_fence:
      return x_;
    case Intrinsic::fabs:
      return b_.CreateBitCast(magnitude_bits(x_), type_);
    case Intrinsic::copysign: {
      Value* sign = b_.CreateAnd(bits_of(y_), APInt::getSignMask(bits_));
      return b_.CreateBitCast(b_.CreateOr(magnitude_bits(x_), sign), type_);
    }
    case Intrinsic::fmuladd:
      return b_.CreateFAdd(b_.CreateFMul(x_, y_), call_.getArgOperand(2));
    case Intrinsic::minnum:
    case Intrinsic::maxnum: {
      Value* wins = id_ == Intrinsic::minnum ? b_.CreateFCmpOLT(x_, y_) : b_.CreateFCmpOGT(x_, y_);
      return b_.CreateSelect(b_.CreateOr(wins, b_.CreateFCmpUNO(y_, y_)), x_, y_);
    }
    case Intrinsic::minimumnum:
      return b_.CreateMinNum(x_, y_);
    case Intrinsic::maximumnum:
      return b_.CreateMaxNum(x_, y_);
    case Intrinsic::rint:
    case Intrinsic::nearbyint:
      return b_.CreateUnaryIntrinsic(Intrinsic::roundeven, x_);
    case Intrinsic::roundeven:
    case Intrinsic::floor:
    case Intrinsic::ceil:
    case Intrinsic::trunc:
      return rounded();
    case Intrinsic::is_fpclass:
      return is_in_class(static_cast<FPClassTest>(cast<ConstantInt>(y_)->getZExtValue()));
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
      return saturated(id_ == Intrinsic::fptosi_sat);
    default:
      return reduction();
    }
  }

  Value* real(double value) const { return ConstantFP::get(type_, value); }
  Value* bits_of(Value* value) { return b_.CreateBitCast(value, b_.getIntNTy(bits_)); }
  Value* magnitude_bits(Value* value) {
    return b_.CreateAnd(bits_of(value), APInt::getSignedMaxValue(bits_));
  }

  Value* rounded() {
    // From here on there is no fraction, so adding it rounds one away.
    Value* whole = real(std::ldexp(1, type_->getFPMantissaWidth() - 1));
    Value* size = b_.CreateUnaryIntrinsic(Intrinsic::fabs, x_);
    Value* result = b_.CreateFSub(b_.CreateFAdd(size, whole), whole);
    if (id_ != Intrinsic::roundeven) {
      Value* from = id_ == Intrinsic::trunc ? size : x_;
      if (id_ != Intrinsic::trunc)
        result = b_.CreateCopySign(result, x_);
      const bool is_up = id_ == Intrinsic::ceil;
      Value* misses = is_up ? b_.CreateFCmpOLT(result, from) : b_.CreateFCmpOGT(result, from);
      result = b_.CreateSelect(misses, b_.CreateFAdd(result, real(is_up ? 1 : -1)), result);
    }
    result = b_.CreateCopySign(result, x_);
    return b_.CreateSelect(b_.CreateFCmpOLT(size, whole), result, x_);
  }

  Value* is_in_class(FPClassTest test) {
    const fltSemantics& format = type_->getFltSemantics();
    const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
    // Each class is a run of magnitudes, up to the next one's start.
    const auto classes = std::to_array<std::tuple<FPClassTest, FPClassTest, APInt>>({
        {fcPosZero, fcNegZero, APInt(bits_, 0)},
        {fcPosSubnormal, fcNegSubnormal, APInt(bits_, 1)},
        {fcPosNormal, fcNegNormal, APFloat::getSmallestNormalized(format).bitcastToAPInt()},
        {fcPosInf, fcNegInf, infinity},
        {fcSNan, fcSNan, infinity + 1},
        {fcQNan, fcQNan, APFloat::getQNaN(format).bitcastToAPInt()},
        {fcNone, fcNone, APInt::getSignMask(bits_)},
    });
    Value* result = b_.getFalse();
    for (const auto& [each, next] : zip(classes, drop_begin(classes))) {
      const auto& [positive, negative, start] = each;
      if ((test & (positive | negative)) == fcNone)
        continue;
      const bool is_either = (test & positive) != fcNone && (test & negative) != fcNone;
      const APInt first = (test & positive) != fcNone ? start : start | APInt::getSignMask(bits_);
      Value* distance =
          b_.CreateSub(is_either ? magnitude_bits(x_) : bits_of(x_), b_.getInt(first));
      result =
          b_.CreateOr(b_.CreateICmpULT(distance, b_.getInt(std::get<2>(next) - start)), result);
    }
    return result;
  }

  Value* saturated(bool is_signed) {
    Type* type = call_.getType();
    const unsigned bits = type->getIntegerBitWidth();
    const double end = std::ldexp(1, static_cast<int>(bits) - (is_signed ? 1 : 0));
    Value* result = is_signed ? b_.CreateFPToSI(x_, type) : b_.CreateFPToUI(x_, type);
    result = b_.CreateSelect(b_.CreateFCmpOGE(x_, real(end)),
                             b_.getInt(APSInt::getMaxValue(bits, !is_signed)), result);
    result = b_.CreateSelect(b_.CreateFCmpOLE(x_, real(is_signed ? -end : 0)),
                             b_.getInt(APSInt::getMinValue(bits, !is_signed)), result);
    return b_.CreateSelect(b_.CreateFCmpUNO(x_, x_), Constant::getNullValue(type), result);
  }

  Value* reduction() {
    if (!call_.getCalledFunction()->getName().starts_with("llvm.vector.reduce."))
      return nullptr;
    // Sums and products of reals have a first term before the vector.
    Value* vector = y_ != nullptr ? y_ : x_;
    Value* result = y_ != nullptr ? x_ : nullptr;
    const unsigned opcode = getArithmeticReductionInstruction(id_);
    for (const unsigned lane : seq(cast<FixedVectorType>(vector->getType())->getNumElements())) {
      Value* term = b_.CreateExtractElement(vector, lane);
      if (result == nullptr)
        result = term;
      else if (Instruction::isBinaryOp(opcode))
        result = b_.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), result, term);
      else
        result = b_.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(id_), result, term);
    }
    return result;
  }

  IntrinsicInst& call_;
  Intrinsic::ID id_;
  IRBuilder<> b_;
  Value* x_;
  Value* y_;
  Type* type_; // Of the first argument.
  unsigned bits_;
};

bool is_hint(const IntrinsicInst& call) {
  return (call.isAssumeLikeIntrinsic() && call.use_empty()) ||
         is_contained({Intrinsic::prefetch, Intrinsic::donothing}, call.getIntrinsicID());
}

bool has_odd_integer(const IntrinsicInst& call) {
  return any_of(std::array{call.getType(), call.getArgOperand(0)->getType()}, [&](Type* type) {
    return type->isIntegerTy() && call.getIntrinsicID() != Intrinsic::is_fpclass &&
           !is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
  });
}

// The fields of a pair that was just built are at hand.
void forward_fields(Value& pair) {
  for (User* user : make_early_inc_range(pair.users())) {
    auto* field = dyn_cast<ExtractValueInst>(user);
    if (Value* known = field != nullptr ? FindInsertedValue(&pair, field->getIndices()) : nullptr) {
      replace(*field, known);
    }
  }
}

} // namespace

void expand_intrinsics(Function& function, function_ref<bool(const IntrinsicInst&)> is_native) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (IntrinsicInst* call : all_of_kind<IntrinsicInst>(function)) {
      if (is_hint(*call)) {
        call->eraseFromParent();
        continue;
      }
      if (call->arg_empty() || (!has_odd_integer(*call) && is_native(*call)))
        continue;
      Value* value = Expander(*call).expand();
      if (value == nullptr)
        continue;
      replace(*call, value);
      changed = true;
      if (auto* pair = dyn_cast<InsertValueInst>(value)) {
        forward_fields(*pair);
        if (auto* first = dyn_cast<Instruction>(pair->getAggregateOperand()); pair->use_empty()) {
          pair->eraseFromParent();
          if (first != nullptr)
            first->eraseFromParent();
        }
      }
    }
  }
}

} // namespace tenon::compiler
