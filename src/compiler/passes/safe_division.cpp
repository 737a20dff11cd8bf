#include "compiler/passes/safe_division.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "compiler/ir.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

bool is_signed(const BinaryOperator& division) {
  return division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
}

bool is_remainder(const BinaryOperator& division) {
  return division.getOpcode() == Instruction::URem || division.getOpcode() == Instruction::SRem;
}

bool cannot_trap(const BinaryOperator& division) {
  const APInt* divisor = nullptr;
  return PatternMatch::match(division.getOperand(1), PatternMatch::m_APInt(divisor)) &&
         !divisor->isZero() && !(is_signed(division) && divisor->isAllOnes());
}

void guard(BinaryOperator& division) {
  IRBuilder<> builder(&division);
  Value* dividend = division.getOperand(0);
  Value* divisor = division.getOperand(1);
  Type* type = division.getType();
  Value* traps = builder.CreateIsNull(divisor);
  // Only the divisor changes, so that the dividend keeps its stride across work-items.
  if (is_signed(division)) {
    Value* lowest = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps,
        builder.CreateLogicalAnd(builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)),
                                 builder.CreateICmpEQ(dividend, lowest)));
  }
  division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

} // namespace

void make_division_safe(Function& function) {
  for (BinaryOperator* operation : all_of_kind<BinaryOperator>(function))
    if (operation->isIntDivRem() && !cannot_trap(*operation))
      guard(*operation);
}

void expand_wide_division(Function& function) {
  for (BinaryOperator* operation : all_of_kind<BinaryOperator>(function)) {
    if (!operation->isIntDivRem() || !operation->getType()->isIntegerTy() ||
        operation->getType()->getIntegerBitWidth() <= 64)
      continue;
    if (is_remainder(*operation))
      expandRemainder(operation);
    else
      expandDivision(operation);
  }
}

} // namespace tenon::compiler
