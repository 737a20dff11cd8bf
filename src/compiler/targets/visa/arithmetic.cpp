#include "compiler/targets/visa/arithmetic.h"

#include <llvm/Support/DivisionByConstantInfo.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BypassSlowDivision.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "compiler/passes/ir.h"
#include "compiler/targets/common/integers.h"

namespace tenon::compiler::visa {

using namespace llvm;
using namespace PatternMatch;

namespace {

bool is_signed(const Instruction& division) {
  return is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode());
}

bool is_remainder(const Instruction& division) {
  return is_contained({Instruction::URem, Instruction::SRem}, division.getOpcode());
}

Value* upper_product(IRBuilderBase& b, Value* x, const APInt& factor, bool is_signed) {
  const unsigned bits = factor.getBitWidth();
  if (bits == 32)
    return instruction(b, code::Opcode::Mulh, {x, b.getInt(factor)}, is_signed);
  Type* wide = b.getIntNTy(2 * bits);
  Value* product = b.CreateIntCast(x, wide, is_signed);
  product = b.CreateMul(product, b.CreateIntCast(b.getInt(factor), wide, is_signed));
  return b.CreateTrunc(b.CreateLShr(product, bits), x->getType());
}

Value* quotient_by(IRBuilderBase& b, Value* x, const APInt& divisor, bool is_signed) {
  if (is_signed) {
    const auto magic = SignedDivisionByConstantInfo::get(divisor);
    Value* result = upper_product(b, x, magic.Magic, true);
    if (divisor.isNegative() != magic.Magic.isNegative())
      result = divisor.isNegative() ? b.CreateSub(result, x) : b.CreateAdd(result, x);
    result = b.CreateAShr(result, magic.ShiftAmount);
    return b.CreateAdd(result, b.CreateLShr(result, divisor.getBitWidth() - 1));
  }
  const auto magic = UnsignedDivisionByConstantInfo::get(divisor);
  Value* result = upper_product(b, b.CreateLShr(x, magic.PreShift), magic.Magic, false);
  if (magic.IsAdd)
    result = b.CreateAdd(b.CreateLShr(b.CreateSub(x, result), 1), result);
  return b.CreateLShr(result, magic.PostShift);
}

SmallVector<BinaryOperator*> divisions_in(Function& function) {
  SmallVector<BinaryOperator*> divisions = all_of_kind<BinaryOperator>(function);
  erase_if(divisions, [](const BinaryOperator* each) {
    return !each->isIntDivRem() || !each->getType()->isIntegerTy();
  });
  return divisions;
}

Value* join(IRBuilderBase& b, Value* lower, Value* upper) {
  return call(b, Operation::Join, b.getInt64Ty(), {lower, upper});
}

Value* upper_half(IRBuilderBase& b, Value* whole) {
  return isa<Constant>(whole) ? extract_bits(b, {whole}, 32, 32)
                              : call(b, Operation::Upper, b.getInt32Ty(), {whole});
}

constexpr HalfOperations word_operations{join, upper_half,
                                         [](IRBuilderBase& b, Value* x, Value* y) {
                                           return instruction(b, code::Opcode::Mulh, {x, y});
                                         }};

// The machine multiplies 32 bits by 32 into 64.
Value* long_product(IRBuilderBase& b, std::array<Value*, 2> factors, const DataLayout& layout) {
  const auto is_unsigned_word = [&](Value* factor) {
    return computeKnownBits(factor, layout).countMaxActiveBits() <= 32;
  };
  const bool is_signed = all_of(
      factors, [&](Value* factor) { return ComputeMaxSignificantBits(factor, layout) <= 32; });
  const std::array lower{b.CreateTrunc(factors[0], b.getInt32Ty()),
                         b.CreateTrunc(factors[1], b.getInt32Ty())};
  Value* product = instruction(b, code::Opcode::Mul, lower, is_signed, b.getInt64Ty());
  Value* crossed = nullptr;
  for (const unsigned index : {0, 1}) {
    if (is_signed || is_unsigned_word(factors[index]))
      continue;
    Value* term = b.CreateMul(upper_half(b, factors[index]), lower[1 - index]);
    crossed = crossed != nullptr ? b.CreateAdd(crossed, term) : term;
  }
  if (crossed == nullptr)
    return product;
  return b.CreateAdd(product, b.CreateShl(b.CreateZExt(crossed, b.getInt64Ty()), 32));
}

// Null if the instruction is best as it is.
Value* simpler(IRBuilderBase& b, Instruction& operation) {
  Value* x = nullptr;
  Value* y = nullptr;
  Type* type = operation.getType();
  if (type->isIntegerTy(1)) {
    if (match(&operation, m_Trunc(m_Value(x))))
      return b.CreateIsNotNull(b.CreateAnd(x, 1));
    if (isa<SelectInst>(operation) && match(&operation, m_LogicalAnd(m_Value(x), m_Value(y))))
      return b.CreateAnd(x, y);
    if (isa<SelectInst>(operation) && match(&operation, m_LogicalOr(m_Value(x), m_Value(y))))
      return b.CreateOr(x, y);
  } else if (type->isIntegerTy(64)) {
    if (match(&operation, m_Mul(m_Value(x), m_Value(y))))
      return long_product(b, {x, y}, operation.getDataLayout());
    if (match(&operation,
              m_c_Or(m_ZExt(m_Value(x)), m_Shl(m_ZExt(m_Value(y)), m_SpecificInt(32)))) &&
        x->getType()->isIntegerTy(32) && y->getType()->isIntegerTy(32))
      return join(b, x, y);
  } else if (match(&operation, m_Trunc(m_Shr(m_Value(x), m_SpecificInt(32))))) {
    return b.CreateTrunc(upper_half(b, x), type);
  }
  return nullptr;
}

} // namespace

bool is_native_intrinsic(const IntrinsicInst& call, const Machine& machine) {
  Type* type = call.getType();
  switch (call.getIntrinsicID()) {
  case Intrinsic::smin:
  case Intrinsic::smax:
  case Intrinsic::umin:
  case Intrinsic::umax:
    return !type->isIntegerTy(64) || machine.has_64_bits;
  case Intrinsic::abs:
  case Intrinsic::ctpop:
  case Intrinsic::ctlz:
  case Intrinsic::bitreverse:
    return type->isIntegerTy(32);
  case Intrinsic::floor:
  case Intrinsic::ceil:
  case Intrinsic::trunc:
  case Intrinsic::roundeven:
    return !type->isDoubleTy();
  case Intrinsic::fabs:
    return !type->isHalfTy();
  case Intrinsic::fmuladd:
  case Intrinsic::minnum:
  case Intrinsic::maxnum:
    return true;
  default:
    return false;
  }
}

void lower_divisions(Function& function) {
  for (BinaryOperator* division : divisions_in(function)) {
    IRBuilder<> b(division);
    const unsigned bits = alignTo(division->getType()->getIntegerBitWidth(), 32);
    if (bits > 64)
      continue;
    const auto widened = [&](unsigned index) {
      return b.CreateIntCast(division->getOperand(index), b.getIntNTy(bits), is_signed(*division));
    };
    Value* x = widened(0);
    Value* y = widened(1);
    Value* result = nullptr;
    if (const APInt* divisor = nullptr; match(y, m_APInt(divisor)) && divisor->abs().ugt(1)) {
      result = quotient_by(b, x, *divisor, is_signed(*division));
      if (is_remainder(*division))
        result = b.CreateSub(x, b.CreateMul(result, y));
    } else {
      result = b.CreateBinOp(division->getOpcode(), x, y);
    }
    replace(*division, b.CreateTrunc(result, division->getType()));
  }

  // Most long operands are small.
  for (BasicBlock* block : to_vector(make_pointer_range(function)))
    bypassSlowDivision(block, {{64, 32}});
  for (BinaryOperator* division : divisions_in(function)) {
    if (!division->getType()->isIntegerTy(64))
      continue;
    if (is_remainder(*division))
      expandRemainder(division);
    else
      expandDivision(division);
  }
}

void lower_integers(Function& function, const Machine& machine) {
  if (!machine.has_64_bits)
    split_integers(function, 64, word_operations);
  for (Instruction* operation : all_of_kind<Instruction>(function))
    if (IRBuilder<> b(operation); Value* result = simpler(b, *operation))
      replace(*operation, result);
}

} // namespace tenon::compiler::visa
