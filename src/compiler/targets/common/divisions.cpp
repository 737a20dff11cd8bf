#include "compiler/targets/common/divisions.h"

#include <llvm/Support/DivisionByConstantInfo.h>
#include <llvm/Transforms/Utils/BypassSlowDivision.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "compiler/ir.h"

namespace tenon::compiler {

using namespace llvm;
using namespace PatternMatch;

namespace {

bool is_signed(const Instruction& division) {
  return is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode());
}

bool is_remainder(const Instruction& division) {
  return is_contained({Instruction::URem, Instruction::SRem}, division.getOpcode());
}

Value* upper_product(IRBuilderBase& b, Value* x, const APInt& factor, bool is_signed,
                     WordProduct of_words) {
  const unsigned bits = factor.getBitWidth();
  if (bits == 32)
    return of_words(b, x, b.getInt(factor), is_signed);
  Type* wide = b.getIntNTy(2 * bits);
  Value* product = b.CreateIntCast(x, wide, is_signed);
  product = b.CreateMul(product, b.CreateIntCast(b.getInt(factor), wide, is_signed));
  return b.CreateTrunc(b.CreateLShr(product, bits), x->getType());
}

Value* quotient_by(IRBuilderBase& b, Value* x, const APInt& divisor, bool is_signed,
                   WordProduct of_words) {
  if (is_signed) {
    const auto magic = SignedDivisionByConstantInfo::get(divisor);
    Value* result = upper_product(b, x, magic.Magic, true, of_words);
    if (divisor.isNegative() != magic.Magic.isNegative())
      result = divisor.isNegative() ? b.CreateSub(result, x) : b.CreateAdd(result, x);
    result = b.CreateAShr(result, magic.ShiftAmount);
    return b.CreateAdd(result, b.CreateLShr(result, divisor.getBitWidth() - 1));
  }
  const auto magic = UnsignedDivisionByConstantInfo::get(divisor);
  Value* result = upper_product(b, b.CreateLShr(x, magic.PreShift), magic.Magic, false, of_words);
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

} // namespace

void expand_divisions(Function& function, WordProduct of_words) {
  for (BinaryOperator* division : divisions_in(function)) {
    IRBuilder<> b(division);
    const unsigned bits = alignTo(division->getType()->getIntegerBitWidth(), 32);
    if (bits > 64 || (bits == 32 && of_words == nullptr))
      continue;
    const auto widened = [&](unsigned index) {
      return b.CreateIntCast(division->getOperand(index), b.getIntNTy(bits), is_signed(*division));
    };
    Value* x = widened(0);
    Value* y = widened(1);
    Value* result = nullptr;
    if (const APInt* divisor = nullptr; match(y, m_APInt(divisor)) && divisor->abs().ugt(1)) {
      result = quotient_by(b, x, *divisor, is_signed(*division), of_words);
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

} // namespace tenon::compiler
