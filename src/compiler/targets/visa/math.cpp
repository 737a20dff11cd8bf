#include "compiler/targets/visa/math.h"

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/ir.h"
#include "compiler/targets/common/math_calls.h"

namespace tenon::compiler::visa {

using namespace llvm;
using namespace PatternMatch;
using code::Opcode;
using enum Replacement::When;

namespace {

constexpr unsigned fraction_bits = 23;

template <Opcode opcode>
Value* native(IRBuilder<>& b, Value* x, Value* /*y*/ = nullptr) {
  return instruction(b, opcode, {x});
}

Value* rough_quotient(IRBuilder<>& b, Value* x, Value* y) {
  return b.CreateFMul(x, native<Opcode::Inv>(b, y));
}

// Intel's specification gives no bounds for exp, log, sin and cos, so they serve only where OpenCL
// asks for none.
constexpr auto replacements = std::to_array<Replacement>({
    {"sqrt", native<Opcode::Sqrt>, Inexact},
    {"half_sqrt native_sqrt", native<Opcode::Sqrt>},
    {"rsqrt half_rsqrt native_rsqrt", native<Opcode::Rsqrt>},
    {"native_exp", rough_exponential<log2_e, native<Opcode::Exp>>},
    {"native_exp10", rough_exponential<log2_10, native<Opcode::Exp>>},
    {"native_exp2", native<Opcode::Exp>},
    {"native_log", rough_logarithm<log2_e, native<Opcode::Log>>},
    {"native_log10", rough_logarithm<log2_10, native<Opcode::Log>>},
    {"native_log2", native<Opcode::Log>},
    {"native_sin", native<Opcode::Sin>},
    {"native_cos", native<Opcode::Cos>},
    {"native_tan", rough_tangent<native<Opcode::Sin>, native<Opcode::Cos>, rough_quotient>},
    {"native_recip", native<Opcode::Inv>},
    {"native_divide", rough_quotient, Always, 2},
    {"native_powr", rough_power<native<Opcode::Exp>, native<Opcode::Log>>, Always, 2},
});

Value* magnitude(IRBuilder<>& b, Value* x) {
  return b.CreateUnaryIntrinsic(Intrinsic::fabs, x);
}

// Within 2.5 ULP. The divisor is scaled so that its reciprocal is a normal number.
Value* quotient(IRBuilder<>& b, Value* x, Value* y) {
  if (Value* product = product_with_reciprocal(b, x, y))
    return product;
  Value* size = magnitude(b, y);
  Value* scale =
      b.CreateSelect(b.CreateFCmpOLT(size, real(b, 0x1p-96)), real(b, 0x1p32), real(b, 1));
  scale = b.CreateSelect(b.CreateFCmpOGT(size, real(b, 0x1p96)), real(b, 0x1p-32), scale);
  return b.CreateFMul(rough_quotient(b, x, b.CreateFMul(y, scale)), scale);
}

Value* is_finite_and_positive(IRBuilder<>& b, Value* x) {
  return b.CreateICmpULT(b.CreateSub(b.CreateBitCast(x, b.getInt32Ty()), b.getInt32(1)),
                         b.getInt32((0xffU << fraction_bits) - 1));
}

// The 24 digits and the biased exponent of a positive float, normalised.
std::pair<Value*, Value*> digits_and_exponent(IRBuilder<>& b, Value* x) {
  Value* is_denormal = b.CreateFCmpOLT(x, real(b, 0x1p-126));
  Value* bits = b.CreateBitCast(b.CreateSelect(is_denormal, b.CreateFMul(x, real(b, 0x1p24)), x),
                                b.getInt32Ty());
  Value* scaling = b.CreateSelect(is_denormal, b.getInt32(24), b.getInt32(0));
  return {b.CreateOr(b.CreateAnd(bits, (1U << fraction_bits) - 1), 1U << fraction_bits),
          b.CreateSub(b.CreateLShr(bits, fraction_bits), scaling)};
}

// Correctly rounded, by long division with digits of 8 bits.
Value* exact_quotient(IRBuilder<>& b, Value* x, Value* y) {
  const auto number = [&](int value) { return ConstantInt::getSigned(b.getInt32Ty(), value); };
  const auto bit = [&](Value* condition) { return b.CreateZExt(condition, b.getInt32Ty()); };
  Value* x_size = magnitude(b, x);
  Value* y_size = magnitude(b, y);
  const auto [dividend, x_exponent] = digits_and_exponent(b, x_size);
  const auto [divisor, y_exponent] = digits_and_exponent(b, y_size);
  Value* is_less = bit(b.CreateICmpULT(dividend, divisor));
  Value* exponent = b.CreateSub(x_exponent, y_exponent);
  exponent = b.CreateAdd(b.CreateSub(exponent, is_less), number(127));
  Value* rest = b.CreateSub(b.CreateShl(dividend, is_less), divisor);
  Value* digits = number(1);
  for (int step = 0; step < 3; ++step) {
    rest = b.CreateShl(rest, 8);
    Value* digit = b.CreateUDiv(rest, divisor);
    rest = b.CreateSub(rest, b.CreateMul(digit, divisor));
    digits = b.CreateOr(b.CreateShl(digits, 8), digit);
  }

  // There is one digit more than a float keeps, or more still if the result is a denormal.
  Value* field = b.CreateBinaryIntrinsic(Intrinsic::smax, exponent, number(1));
  Value* dropped =
      b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateSub(field, exponent), number(31));
  Value* kept = b.CreateLShr(digits, dropped);
  rest = b.CreateOr(rest, b.CreateXor(b.CreateShl(kept, dropped), digits));
  Value* breaks_tie = bit(b.CreateIsNotNull(b.CreateOr(rest, b.CreateAnd(kept, 2))));
  Value* bits = b.CreateLShr(b.CreateAdd(kept, breaks_tie), 1);
  bits = b.CreateAdd(bits, b.CreateShl(b.CreateSub(field, number(1)), fraction_bits));
  Value* size = b.CreateBitCast(bits, b.getFloatTy());
  size = b.CreateSelect(b.CreateICmpSGT(exponent, number(254)),
                        ConstantFP::getInfinity(b.getFloatTy()), size);

  // With a zero, an infinity or a NaN, only the other operand's sign matters.
  Value* is_plain = is_finite_and_positive(b, y_size);
  Value* special =
      rough_quotient(b, x, b.CreateSelect(is_plain, b.CreateCopySign(real(b, 1), y), y));
  is_plain = b.CreateAnd(is_plain, is_finite_and_positive(b, x_size));
  return b.CreateSelect(is_plain, b.CreateCopySign(size, special), special);
}

// Correctly rounded: after a step of Newton's, the signs of two residuals choose among neighbours.
Value* exact_root(IRBuilder<>& b, Value* x) {
  Value* is_small = b.CreateFCmpOLT(x, real(b, 0x1p-64));
  Value* square = b.CreateSelect(is_small, b.CreateFMul(x, real(b, 0x1p96)), x);
  Value* estimate = native<Opcode::Sqrt>(b, square);
  const auto residual = [&](Value* first, Value* second) {
    return fused(b, b.CreateFNeg(first), second, square);
  };
  Value* slope = b.CreateFMul(native<Opcode::Inv>(b, estimate), real(b, 0.5));
  Value* close = fused(b, residual(estimate, estimate), slope, estimate);
  Value* root = close;
  for (const int step : {-1, 1}) {
    Value* neighbour = b.CreateBitCast(b.CreateAdd(b.CreateBitCast(close, b.getInt32Ty()),
                                                   ConstantInt::getSigned(b.getInt32Ty(), step)),
                                       b.getFloatTy());
    root = b.CreateSelect(b.CreateFCmp(step < 0 ? FCmpInst::FCMP_OLE : FCmpInst::FCMP_OGT,
                                       residual(neighbour, close), real(b, 0)),
                          neighbour, root);
  }
  root = b.CreateSelect(is_small, b.CreateFMul(root, real(b, 0x1p-48)), root);
  return b.CreateSelect(is_finite_and_positive(b, x), root, estimate);
}

// The top 32 digits, with the others as a sticky bit, round as all of them would.
Value* long_to_float(IRBuilder<>& b, Value* x, bool is_signed) {
  Value* size = is_signed ? b.CreateBinaryIntrinsic(Intrinsic::abs, x, b.getFalse()) : x;
  Value* zeros = b.CreateBinaryIntrinsic(
      Intrinsic::ctlz, b.CreateTrunc(b.CreateLShr(size, 32), b.getInt32Ty()), b.getFalse());
  size = b.CreateShl(size, b.CreateZExt(zeros, x->getType()));
  Value* sticky =
      b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateTrunc(size, b.getInt32Ty()), b.getInt32(1));
  Value* top = b.CreateOr(b.CreateTrunc(b.CreateLShr(size, 32), b.getInt32Ty()), sticky);
  Value* scale = b.CreateBitCast(
      b.CreateShl(b.CreateSub(b.getInt32(127 + 32), zeros), fraction_bits), b.getFloatTy());
  Value* result = b.CreateFMul(b.CreateUIToFP(top, b.getFloatTy()), scale);
  if (!is_signed)
    return result;
  Value* negated = b.CreateFNeg(result);
  return b.CreateSelect(b.CreateIsNeg(x), negated, result);
}

Value* float_to_long(IRBuilder<>& b, Value* x, bool is_signed) {
  const auto word = [&](Value* part) {
    return b.CreateZExt(b.CreateFPToUI(part, b.getInt32Ty()), b.getInt64Ty());
  };
  Value* size = magnitude(b, x);
  Value* upper = b.CreateUnaryIntrinsic(Intrinsic::trunc, b.CreateFMul(size, real(b, 0x1p-32)));
  Value* result = word(fused(b, upper, real(b, -0x1p32), size));
  result = b.CreateOr(result, b.CreateShl(word(upper), 32));
  if (!is_signed)
    return result;
  Value* negated = b.CreateNeg(result);
  return b.CreateSelect(b.CreateFCmpOLT(x, real(b, 0)), negated, result);
}

// Towards zero, with any inexactness in the last bit, so that it may be rounded again.
Value* to_odd_float(IRBuilder<>& b, Value* x) {
  Value* nearest = b.CreateFPTrunc(x, b.getFloatTy());
  Value* size = magnitude(b, x);
  Value* rounded_size = magnitude(b, b.CreateFPExt(nearest, x->getType()));
  Value* is_above = b.CreateFCmpOGT(rounded_size, size);
  Value* bits = b.CreateBitCast(nearest, b.getInt32Ty());
  bits = b.CreateAdd(bits, b.CreateSExt(is_above, b.getInt32Ty()));
  Value* is_inexact = b.CreateOr(is_above, b.CreateFCmpOLT(rounded_size, size));
  return b.CreateBitCast(b.CreateOr(bits, b.CreateZExt(is_inexact, b.getInt32Ty())),
                         b.getFloatTy());
}

bool is_half(const Value* value) {
  return value->getType()->isHalfTy();
}

// The same operation on floats, whose 24 digits make rounding twice harmless. Null if it is none.
Value* in_floats(IRBuilder<>& b, Instruction& operation) {
  auto* intrinsic = dyn_cast<IntrinsicInst>(&operation);
  const auto widened = [&](Value* operand) {
    return is_half(operand) ? b.CreateFPExt(operand, b.getFloatTy()) : operand;
  };
  Type* type = is_half(&operation) ? b.getFloatTy() : operation.getType();
  Value* x = operation.getOperand(0);
  Value* result = nullptr;
  if (isa<UnaryOperator>(operation))
    return b.CreateBitCast(b.CreateXor(b.CreateBitCast(x, b.getInt16Ty()), 0x8000), b.getHalfTy());
  if (isa<FPTruncInst>(operation) && x->getType()->isDoubleTy()) {
    result = to_odd_float(b, x);
  } else if (isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(operation) ||
             (isa<FPExtInst>(operation) && type->isDoubleTy())) {
    result = b.CreateCast(cast<CastInst>(operation).getOpcode(), widened(x), type);
  } else if (intrinsic != nullptr) {
    result = b.CreateIntrinsic(type, intrinsic->getIntrinsicID(),
                               map_to_vector(intrinsic->args(), widened));
  } else if (isa<BinaryOperator, FCmpInst>(operation)) {
    x = widened(x);
    Value* y = widened(operation.getOperand(1));
    result = isa<FCmpInst>(operation) ? b.CreateFCmp(cast<FCmpInst>(operation).getPredicate(), x, y)
                                      : b.CreateNAryOp(operation.getOpcode(), {x, y});
  }
  return result != nullptr && is_half(&operation) ? b.CreateFPTrunc(result, b.getHalfTy()) : result;
}

// The machine has "not equal", which holds for NaNs, and the five others, which do not.
Value* simpler_comparison(IRBuilder<>& b, FCmpInst::Predicate predicate, Value* x, Value* y) {
  if (predicate == FCmpInst::FCMP_FALSE)
    return b.getFalse();
  if (predicate == FCmpInst::FCMP_ONE) {
    Value* is_less = b.CreateFCmpOLT(x, y);
    return b.CreateOr(is_less, b.CreateFCmpOGT(x, y));
  }
  if (predicate == FCmpInst::FCMP_ORD) {
    Value* is_number = b.CreateFCmpOEQ(x, x);
    return x == y || match(y, m_NonNaN()) ? is_number
                                          : b.CreateAnd(is_number, b.CreateFCmpOEQ(y, y));
  }
  if (predicate < FCmpInst::FCMP_ONE || predicate == FCmpInst::FCMP_UNE)
    return nullptr;
  const FCmpInst::Predicate inverse = FCmpInst::getInversePredicate(predicate);
  Value* opposite = simpler_comparison(b, inverse, x, y);
  return b.CreateNot(opposite != nullptr ? opposite : b.CreateFCmp(inverse, x, y));
}

// The machine converts integers of 32 bits, and perhaps of 64.
Value* simpler_conversion(IRBuilder<>& b, CastInst& conversion, const Machine& machine) {
  const bool is_signed = isa<SIToFPInst, FPToSIInst>(conversion);
  const bool is_to_real = isa<SIToFPInst, UIToFPInst>(conversion);
  Value* x = conversion.getOperand(0);
  Type* type = conversion.getType();
  const unsigned bits = (is_to_real ? x->getType() : type)->getIntegerBitWidth();
  if (bits == 32 || bits > 64 || (bits == 64 && machine.has_64_bits))
    return nullptr;
  Type* integer = b.getIntNTy(alignTo(bits, 32));
  const bool is_emulated = bits > 32 && !machine.has_64_bits;
  if (is_to_real) {
    x = b.CreateIntCast(x, integer, is_signed);
    return is_emulated ? long_to_float(b, x, is_signed)
                       : b.CreateCast(conversion.getOpcode(), x, type);
  }
  return b.CreateTrunc(is_emulated ? float_to_long(b, x, is_signed)
                                   : b.CreateCast(conversion.getOpcode(), x, integer),
                       type);
}

Value* simpler(IRBuilder<>& b, Instruction& operation, const Machine& machine) {
  Value* x = nullptr;
  Value* y = nullptr;
  if (auto* comparison = dyn_cast<FCmpInst>(&operation))
    return simpler_comparison(b, comparison->getPredicate(), operation.getOperand(0),
                              operation.getOperand(1));
  if (isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(operation))
    return simpler_conversion(b, cast<CastInst>(operation), machine);
  if (!machine.has_exact_math && match(&operation, m_FDiv(m_Value(x), m_Value(y))))
    return exact_quotient(b, x, y);
  if (!machine.has_exact_math && match(&operation, m_Sqrt(m_Value(x))))
    return exact_root(b, x);
  return nullptr;
}

} // namespace

void replace_math_calls(Function& function) {
  compiler::replace_math_calls(function, replacements);
}

void choose_approximations(Function& function) {
  compiler::choose_approximations(function, native<Opcode::Sqrt>, quotient, rough_quotient);
}

void lower_reals(Function& function, const Machine& machine) {
  for (Instruction* operation : all_of_kind<Instruction>(function))
    if (IRBuilder<> b(operation); is_half(operation) || any_of(operation->operands(), is_half))
      if (Value* result = in_floats(b, *operation))
        replace(*operation, result);
  for (Instruction* operation : all_of_kind<Instruction>(function))
    if (IRBuilder<> b(operation); Value* result = simpler(b, *operation, machine))
      replace(*operation, result);
}

} // namespace tenon::compiler::visa
