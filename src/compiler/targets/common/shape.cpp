#include "compiler/targets/common/shape.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/primitives.h"

namespace tenon::compiler {

using namespace llvm;

Shape Shape::join(const Shape& other) const {
  if (!is_known())
    return other;
  if (!other.is_known())
    return *this;
  if (is_varying() || other.is_varying() || stride != other.stride)
    return varying();
  return {Kind::Affine, guarded || other.guarded, exact && other.exact, stride};
}

namespace {

// The lanes of a vector must span far less than their type's range, or they would always wrap.
bool can_have_stride(const Type& type, int64_t stride) {
  const unsigned bits = type.isPointerTy()   ? 64
                        : type.isIntegerTy() ? type.getScalarSizeInBits()
                                             : 0;
  if (bits < 8 || bits > 64 || !isPowerOf2_32(bits))
    return false;
  const int64_t limit = int64_t{1} << (bits - 8 - bits / 16);
  return stride >= -limit && stride <= limit;
}

bool is_used_as_signed(const Instruction& instruction) {
  return any_of(instruction.users(), [](const User* user) {
    const auto* arithmetic = dyn_cast<OverflowingBinaryOperator>(user);
    return arithmetic != nullptr && arithmetic->hasNoSignedWrap();
  });
}

class Deriver {
public:
  Deriver(const Instruction& instruction, function_ref<Shape(const Value*)> shape_of,
          unsigned lanes)
      : instruction_(instruction), shape_of_(shape_of), lanes_(lanes) {}

  Derivation derive() {
    if (const auto primitive = sub_group_primitive_called_by(instruction_))
      return is_agreed(*primitive) ? affine(Rule::Scalar, 0, true) : Derivation{};
    bool all_flat = true;
    for (const Value* operand : instruction_.operands()) {
      const Shape shape = shape_of_(operand);
      if (shape.is_varying())
        return {};
      all_flat &= shape.is_flat();
      guarded_ |= shape.guarded;
      exact_ &= shape.exact;
    }
    if (all_flat)
      return flat();

    Derivation result = strided();
    // Testing once, where exactness is lost, spares a test at every access in later loops.
    if (!result.shape.exact && is_used_as_signed(instruction_))
      result.shape.exact = result.shape.guarded = result.made_exact = true;
    return result;
  }

private:
  Shape operand(unsigned index) const { return shape_of_(instruction_.getOperand(index)); }

  std::optional<int64_t> constant(unsigned index) const {
    const auto* value = dyn_cast<ConstantInt>(instruction_.getOperand(index));
    return value != nullptr ? value->getValue().trySExtValue() : std::nullopt;
  }

  bool is_agreed(SubGroupPrimitive primitive) const {
    return primitive == SubGroupPrimitive::Ballot ||
           (primitive == SubGroupPrimitive::Shuffle && operand(1).is_uniform()) ||
           (primitive == SubGroupPrimitive::Reduce && constant(2) == whole_sub_group);
  }

  Derivation affine(Rule rule, int64_t stride, bool exact) const {
    const Type& type = *instruction_.getType();
    if (stride != 0 && !can_have_stride(type, stride))
      return {};
    const bool is_narrow = type.isIntegerTy() && type.getScalarSizeInBits() < 64;
    return {rule, {Shape::Kind::Affine, guarded_, exact || stride == 0 || !is_narrow, stride}};
  }

  Derivation hoped(Rule rule, int64_t stride) {
    guarded_ = true;
    return affine(rule, stride, true);
  }

  // A guard that holds only while operand 0 stays between two multiples of `block`.
  Derivation periodic(Rule rule, int64_t stride, uint64_t block) {
    const uint64_t period = block / static_cast<uint64_t>(std::abs(operand(0).stride));
    if (period < lanes_)
      return {};
    Derivation result = hoped(rule, stride);
    result.period = period;
    return result;
  }

  Derivation flat() const {
    if (isa<AllocaInst>(instruction_))
      return {};
    const bool is_load = isa<LoadInst>(instruction_);
    if (!is_load && instruction_.mayReadOrWriteMemory())
      return {};
    // Where a guard fails, the bases are arbitrary.
    if (guarded_ && (is_load || !isSafeToSpeculativelyExecute(&instruction_)))
      return {};
    return affine(Rule::Scalar, 0, true);
  }

  Derivation strided() {
    switch (instruction_.getOpcode()) {
    case Instruction::Add:
      return linear(operand(0).stride + operand(1).stride);
    case Instruction::Sub:
      return linear(operand(0).stride - operand(1).stride);
    case Instruction::Mul:
      return scaled(constant(1));
    case Instruction::Shl: {
      const int64_t count = constant(1).value_or(-1);
      return count >= 0 && count < 63 ? scaled(int64_t{1} << count) : Derivation{};
    }
    case Instruction::Or:
      if (cast<PossiblyDisjointInst>(instruction_).isDisjoint())
        return affine(Rule::Linear, operand(0).stride + operand(1).stride, exact_);
      return bitwise();
    case Instruction::Xor:
      return constant(1) == -1 ? affine(Rule::Linear, -operand(0).stride, exact_) : bitwise();
    case Instruction::And:
      return bitwise();
    case Instruction::LShr:
    case Instruction::AShr:
      return right_shift();
    case Instruction::UDiv:
    case Instruction::SDiv:
      return division(Rule::Quotient, 0);
    case Instruction::URem:
    case Instruction::SRem:
      return division(Rule::Remainder, operand(0).stride);
    case Instruction::GetElementPtr:
      return address();
    case Instruction::Trunc:
    case Instruction::Freeze:
    case Instruction::PtrToInt:
    case Instruction::AddrSpaceCast:
      return affine(Rule::Cast, operand(0).stride, false);
    case Instruction::IntToPtr:
      return instruction_.getOperand(0)->getType()->isIntegerTy(64)
                 ? affine(Rule::Cast, operand(0).stride, true)
                 : Derivation{};
    case Instruction::SExt:
    case Instruction::ZExt:
      guarded_ |= !exact_ || (isa<ZExtInst>(instruction_) && !instruction_.hasNonNeg());
      return affine(Rule::Extend, operand(0).stride, true);
    case Instruction::ICmp:
      return instruction_.getOperand(0)->getType()->isIntegerTy() ? hoped(Rule::Compare, 0)
                                                                  : Derivation{};
    case Instruction::Select:
      return select();
    default:
      return clamp();
    }
  }

  Derivation linear(int64_t stride) const {
    return affine(Rule::Linear, stride, exact_ && instruction_.hasNoSignedWrap());
  }

  Derivation scaled(std::optional<int64_t> factor) const {
    int64_t stride = 0;
    if (!factor || MulOverflow(operand(0).stride, *factor, stride) != 0)
      return {};
    return linear(stride);
  }

  Derivation address() const {
    int64_t stride = operand(0).stride;
    const auto* gep = cast<GetElementPtrInst>(&instruction_);
    for (auto step = gep_type_begin(gep); step != gep_type_end(gep); ++step) {
      const int64_t index_stride = shape_of_(step.getOperand()).stride;
      if (index_stride == 0)
        continue;
      const auto size =
          static_cast<int64_t>(step.getSequentialElementStride(instruction_.getDataLayout()));
      int64_t bytes = 0;
      if (!step.getOperand()->getType()->isIntegerTy(64) ||
          MulOverflow(index_stride, size, bytes) != 0 || AddOverflow(stride, bytes, stride) != 0)
        return {};
    }
    return affine(Rule::Address, stride, true);
  }

  Derivation bitwise() {
    if (operand(0).stride != 0 && operand(1).stride != 0)
      return {};
    const int64_t stride = operand(0).stride + operand(1).stride;
    const std::optional<int64_t> bits = constant(1);
    if (!bits)
      return hoped(Rule::Bitwise, stride);

    // Bits below the stride's lowest are the same in all lanes, whatever happens to them.
    const bool is_and = instruction_.getOpcode() == Instruction::And;
    const uint64_t fixed = maskTrailingOnes<uint64_t>(countr_zero(static_cast<uint64_t>(stride)));
    const auto kept = static_cast<uint64_t>(is_and ? *bits : ~*bits);
    const auto block = [](int low_bits) { return uint64_t{1} << std::min(low_bits, 62); };
    if (is_and && countr_zero(kept & ~fixed) > countr_one(fixed))
      return periodic(Rule::Coarsen, 0, block(countr_zero(kept & ~fixed)));
    return periodic(Rule::Bitwise, stride, block(countr_one(kept | fixed)));
  }

  Derivation right_shift() {
    if (operand(1).stride != 0)
      return {};
    const std::optional<int64_t> count = constant(1);
    if (!count)
      return hoped(Rule::Coarsen, 0);
    if (*count < 0 || *count >= 63)
      return {};
    const int64_t divisor = int64_t{1} << *count;
    if (operand(0).stride % divisor == 0)
      return hoped(Rule::ScaleDown, operand(0).stride / divisor);
    return periodic(Rule::Coarsen, 0, divisor);
  }

  Derivation division(Rule rule, int64_t stride) {
    if (operand(1).stride != 0)
      return {};
    const std::optional<int64_t> divisor = constant(1);
    if (!divisor)
      return hoped(rule, stride);
    return *divisor > 0 ? periodic(rule, stride, *divisor) : Derivation{};
  }

  // A choice between two strides is an edge case, such as a clamped or mirrored border.
  Derivation select() {
    const int64_t first = operand(1).stride;
    const int64_t second = operand(2).stride;
    if (first == second)
      return affine(Rule::Select, first, exact_);
    if (!operand(0).guarded || (first != 0 && second != 0 && first != -second))
      return {};
    return affine(Rule::Select, first == -second ? std::abs(first) : first + second, exact_);
  }

  Derivation clamp() {
    const auto* call = dyn_cast<IntrinsicInst>(&instruction_);
    if (call != nullptr && call->getIntrinsicID() == Intrinsic::abs)
      return hoped(Rule::Clamp, operand(0).stride);
    if (!isa<MinMaxIntrinsic>(instruction_) || (operand(0).stride != 0 && operand(1).stride != 0))
      return {};
    Derivation result = hoped(Rule::Clamp, operand(0).stride + operand(1).stride);
    result.shape.exact = result.shape.exact && cast<MinMaxIntrinsic>(call)->isSigned();
    return result;
  }

  const Instruction& instruction_;
  function_ref<Shape(const Value*)> shape_of_;
  unsigned lanes_;
  bool guarded_ = false;
  bool exact_ = true;
};

} // namespace

Derivation derive_shape(const Instruction& instruction, function_ref<Shape(const Value*)> shape_of,
                        unsigned lanes) {
  return Deriver(instruction, shape_of, lanes).derive();
}

} // namespace tenon::compiler
