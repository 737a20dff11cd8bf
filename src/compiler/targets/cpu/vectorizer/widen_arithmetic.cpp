#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

bool is_scalar(const Value* value) {
  const Type* type = value->getType();
  return type->isIntegerTy() || type->isFloatingPointTy() || type->isPointerTy();
}

class ArithmeticWidener {
public:
  ArithmeticWidener(LaneBuilder& builder, const Instruction& source)
      : b_(builder), source_(source), part_count_(builder.width().parts) {}

  std::optional<Parts> widen() {
    if (isa<ExtractElementInst, InsertElementInst, ExtractValueInst>(source_))
      return rearrange();
    if (!is_scalar(&source_) || !all_of(source_.operands(), is_scalar))
      return std::nullopt;
    if (source_.isIntDivRem() && !isa<ConstantInt>(source_.getOperand(1)))
      return divide();
    if (const Value* square = operand_of_inverse_root())
      return inverse_root(b_.parts(square));
    if (const auto* call = dyn_cast<IntrinsicInst>(&source_))
      return intrinsic(*call);
    if (isa<UnaryOperator, BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst,
            FreezeInst>(source_))
      return for_each_part(nullptr);
    return std::nullopt;
  }

private:
  bool stays_scalar(const Use& operand) const {
    if (const auto* call = dyn_cast<IntrinsicInst>(&source_))
      return call->isCallee(&operand) ||
             isVectorIntrinsicWithScalarOpAtArg(call->getIntrinsicID(), operand.getOperandNo(),
                                                nullptr);
    const bool may_mix = isa<GetElementPtrInst>(source_) ||
                         (isa<SelectInst>(source_) && operand.getOperandNo() == 0);
    return may_mix && b_.shapes().shape(operand).is_uniform();
  }

  Parts for_each_part(Function* callee) {
    SmallVector<Parts> operands;
    for (const Use& operand : source_.operands())
      operands.push_back(stays_scalar(operand) ? Parts(part_count_, b_.scalar(operand))
                                               : b_.parts(operand));
    Parts result;
    for (const unsigned part : seq(part_count_)) {
      SmallVector<Value*> arguments;
      for (const Parts& operand : operands)
        arguments.push_back(operand[part]);
      result.push_back(callee != nullptr ? call_with(callee, arguments) : copy_with(arguments));
    }
    return result;
  }

  Value* call_with(Function* callee, ArrayRef<Value*> operands) {
    CallInst* call = b_.CreateCall(callee, operands.drop_back());
    call->copyIRFlags(&source_);
    return call;
  }

  Value* copy_with(ArrayRef<Value*> operands) {
    Instruction* copy = source_.clone();
    copy->mutateType(b_.vector_type(source_.getType()));
    copy->dropUnknownNonDebugMetadata();
    for (const auto [index, operand] : enumerate(operands))
      copy->setOperand(index, operand);
    return b_.Insert(copy);
  }

  std::optional<Parts> intrinsic(const IntrinsicInst& call) {
    const Intrinsic::ID id = call.getIntrinsicID();
    if (!isTriviallyVectorizable(id))
      return std::nullopt;
    SmallVector<Type*> overloads;
    if (isVectorIntrinsicWithOverloadTypeAtArg(id, -1, nullptr))
      overloads.push_back(b_.vector_type(call.getType()));
    for (const Use& argument : call.args()) {
      const bool is_scalar_argument = stays_scalar(argument);
      if (is_scalar_argument && !b_.shapes().shape(argument).is_uniform())
        return std::nullopt;
      if (isVectorIntrinsicWithOverloadTypeAtArg(id, static_cast<int>(argument.getOperandNo()),
                                                 nullptr))
        overloads.push_back(is_scalar_argument ? argument->getType()
                                               : b_.vector_type(argument->getType()));
    }
    return for_each_part(
        Intrinsic::getOrInsertDeclaration(b_.GetInsertBlock()->getModule(), id, overloads));
  }

  // x86 has no vector integer division, but floating-point division with enough digits truncates
  // to the exact quotient, and does not trap in idle lanes.
  std::optional<Parts> divide() {
    const unsigned bits = source_.getType()->getIntegerBitWidth();
    if (bits > 32)
      return std::nullopt;
    const unsigned opcode = source_.getOpcode();
    const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
    const bool wants_quotient = opcode == Instruction::SDiv || opcode == Instruction::UDiv;
    Type* real = b_.vector_type(bits <= 16 ? b_.getFloatTy() : b_.getDoubleTy());
    const auto to_real = is_signed ? Instruction::SIToFP : Instruction::UIToFP;
    const auto to_integer = is_signed ? Instruction::FPToSI : Instruction::FPToUI;

    Parts result;
    for (const auto [dividend, divisor] :
         zip_equal(b_.parts(source_.getOperand(0)), b_.parts(source_.getOperand(1)))) {
      Value* ratio = b_.CreateFDiv(b_.CreateCast(to_real, dividend, real),
                                   b_.CreateCast(to_real, divisor, real));
      Value* quotient = b_.CreateCast(to_integer, ratio, dividend->getType());
      result.push_back(wants_quotient ? quotient
                                      : b_.CreateSub(dividend, b_.CreateMul(quotient, divisor)));
    }
    return result;
  }

  // Of a float rsqrt, where it pays to refine an estimate.
  const Value* operand_of_inverse_root() const {
    using namespace PatternMatch;
    const Value* square = nullptr;
    const bool matches = b_.unit().refines_roots && b_.width().lanes == b_.unit().lanes &&
                         source_.getType()->isFloatTy() &&
                         match(&source_, m_FDiv(m_FPOne(), m_OneUse(m_Sqrt(m_Value(square))))) &&
                         cast<FPMathOperator>(source_).getFPAccuracy() >= 2;
    return matches ? square : nullptr;
  }

  Value* estimate_inverse_root(Value* x) {
    if (b_.unit().has_mask_registers)
      return b_.CreateIntrinsic(Intrinsic::x86_avx512_rsqrt14_ps_512, {x, x, b_.getInt16(0xffff)});
    return b_.CreateIntrinsic(Intrinsic::x86_avx_rsqrt_ps_256, {x});
  }

  // With e = 1 - x y y for an estimate y of 11 bits or more, y (1 + e/2 + 3 e e/8) is within 1 ULP.
  // Where the estimate is 0, infinite or NaN, e is not small, and those lanes divide after all.
  Parts inverse_root(const Parts& squares) {
    const auto real = [&](double value) {
      return ConstantFP::get(squares.front()->getType(), value);
    };
    Parts roots;
    Mask are_good;
    for (Value* x : squares) {
      Value* y = estimate_inverse_root(x);
      Value* e = b_.CreateFMA(b_.CreateFNeg(b_.CreateFMul(x, y)), y, real(1));
      roots.push_back(
          b_.CreateFMA(b_.CreateFMul(y, e), b_.CreateFMA(e, real(0.375), real(0.5)), y));
      are_good.parts.push_back(
          b_.CreateFreeze(b_.CreateFCmpOLT(b_.CreateUnaryIntrinsic(Intrinsic::fabs, e), real(1))));
    }
    const auto mend = [&] {
      Parts mended;
      for (const auto [x, root, is_good] : zip_equal(squares, roots, are_good.parts))
        mended.push_back(b_.CreateSelect(
            is_good, root, b_.CreateFDiv(real(1), b_.CreateUnaryIntrinsic(Intrinsic::sqrt, x))));
      return mended;
    };
    return b_.choose(b_.all(are_good), [&] { return roots; }, mend);
  }

  // Members at constant places are just other parts.
  std::optional<Parts> rearrange() {
    Type* whole_type = source_.getOperand(0)->getType();
    const size_t leaves = leaf_types(whole_type).size();
    uint64_t member = leaves;
    if (const auto* extract = dyn_cast<ExtractValueInst>(&source_)) {
      if (whole_type->isStructTy() && whole_type->getStructNumElements() == leaves &&
          is_scalar(extract) && extract->getNumIndices() == 1)
        member = extract->getIndices().front();
    } else if (const auto* index =
                   dyn_cast<ConstantInt>(source_.getOperand(source_.getNumOperands() - 1))) {
      member = index->getLimitedValue();
    }
    if (member >= leaves)
      return std::nullopt;

    Parts whole = b_.parts(source_.getOperand(0));
    if (!isa<InsertElementInst>(source_))
      return Parts(ArrayRef(whole).slice(member * part_count_, part_count_));
    copy(b_.parts(source_.getOperand(1)), whole.begin() + (member * part_count_));
    return whole;
  }

  LaneBuilder& b_;
  const Instruction& source_;
  unsigned part_count_;
};

} // namespace

std::optional<Parts> widen_arithmetic(LaneBuilder& builder, const Instruction& source) {
  return ArithmeticWidener(builder, source).widen();
}

} // namespace tenon::compiler::cpu
