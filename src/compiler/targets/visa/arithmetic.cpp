#include "compiler/targets/visa/arithmetic.h"

#include <llvm/Support/KnownBits.h>

#include "compiler/ir.h"
#include "compiler/targets/common/divisions.h"
#include "compiler/targets/common/integers.h"

namespace tenon::compiler::visa {

using namespace llvm;
using namespace PatternMatch;

namespace {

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
  expand_divisions(function, [](IRBuilderBase& b, Value* x, Value* y, bool is_signed) {
    return instruction(b, code::Opcode::Mulh, {x, y}, is_signed);
  });
}

void lower_integers(Function& function, const Machine& machine) {
  if (!machine.has_64_bits)
    split_integers(function, 64, word_operations);
  for (Instruction* operation : all_of_kind<Instruction>(function))
    if (IRBuilder<> b(operation); Value* result = simpler(b, *operation))
      replace(*operation, result);
}

} // namespace tenon::compiler::visa
