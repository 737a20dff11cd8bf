// convert_T, with every rounding and with saturation.
#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

unsigned bits_in(const Value* value) {
  return value->getType()->getScalarSizeInBits();
}

unsigned precision_of(const Type* type) {
  return APFloat::semanticsPrecision(type->getScalarType()->getFltSemantics());
}

struct IntegerRange {
  explicit IntegerRange(const Parameter& type)
      : is_signed(type.is(signed_integers)), digits(bits_of(type.scalar) - (is_signed ? 1 : 0)),
        max(maxUIntN(digits)), min(is_signed ? minIntN(digits + 1) : 0) {}

  double past_max() const { return std::ldexp(1.0, static_cast<int>(digits)); }

  bool is_signed;
  unsigned digits;
  uint64_t max;
  int64_t min;
};

bool is_directed(Rounding rounding) {
  return rounding != Rounding::Default && rounding != Rounding::ToEven;
}

// Moves `nearest` to its neighbour where it lies on the wrong side of the exact value.
Value* redirect(Body& b, Value* nearest, Value* too_high, Value* too_low, Rounding rounding) {
  Value* bits = b.as_bits(nearest);
  Value* negative = b.CreateIsNeg(bits);
  Value* upwards = b.CreateSelect(negative, Body::integer(bits, -1), Body::integer(bits, 1));
  Value* wrong = nullptr;
  Value* step = nullptr;
  if (rounding == Rounding::ToZero) {
    wrong = b.CreateSelect(negative, too_low, too_high);
    step = Body::integer(bits, -1);
  } else {
    wrong = rounding == Rounding::Up ? too_low : too_high;
    step = rounding == Rounding::Up ? upwards : b.CreateNeg(upwards);
  }
  return b.CreateBitCast(b.CreateSelect(wrong, b.CreateAdd(bits, step), bits), nearest->getType());
}

Value* widen(Body& b, Value* value, Type* scalar) {
  if (bits_in(value) == 16 && !b.mode().has_fma)
    value = b.call_by_lane("half_to_float", {b.as_bits(value)});
  return b.CreateFPExt(value, value->getType()->getWithNewType(scalar));
}

// By one step: double to float, or float to half.
Value* narrow(Body& b, Value* value, Type* scalar, Rounding rounding) {
  Type* type = value->getType()->getWithNewType(scalar);
  Value* nearest = scalar->isHalfTy() && !b.mode().has_fma
                       ? b.CreateBitCast(b.call_by_lane("float_to_half", {value}), type)
                       : b.CreateFPTrunc(value, type);
  if (!is_directed(rounding))
    return nearest;
  // To a device that flushes denormals, one would compare as zero. Any tiny float rounds alike.
  if (scalar->isHalfTy()) {
    Value* bits = b.as_bits(value);
    Value* lift = Body::integer(bits, 1 << 23);
    Value* is_nonzero = b.CreateIsNotNull(b.CreateShl(bits, 1));
    Value* is_tiny = b.CreateAnd(is_nonzero, b.CreateIsNull(b.CreateAnd(bits, 0xff << 23)));
    value =
        b.CreateBitCast(b.CreateSelect(is_tiny, b.CreateOr(bits, lift), bits), value->getType());
  }
  Value* back = widen(b, nearest, value->getType()->getScalarType());
  return redirect(b, nearest, b.CreateFCmpOGT(back, value), b.CreateFCmpOLT(back, value), rounding);
}

// A float whose last bit records any inexactness, so that rounding it again does no harm.
Value* round_to_odd_float(Body& b, Value* value) {
  Value* chopped = narrow(b, value, b.getFloatTy(), Rounding::ToZero);
  Value* inexact = b.CreateFCmpONE(b.CreateFPExt(chopped, value->getType()), value);
  Value* bits = b.as_bits(chopped);
  return b.CreateBitCast(b.CreateOr(bits, b.CreateZExt(inexact, bits->getType())),
                         chopped->getType());
}

Value* integer_to_integer(Body& b, Value* value, Type* type) {
  const IntegerRange from(b.generic);
  const IntegerRange to(b.signature.named_type);
  if (b.signature.saturates && to.min > from.min)
    value = b.CreateBinaryIntrinsic(Intrinsic::smax, value, Body::integer(value, to.min));
  if (b.signature.saturates && to.max < from.max)
    value = b.CreateBinaryIntrinsic(from.is_signed ? Intrinsic::smin : Intrinsic::umin, value,
                                    ConstantInt::get(value->getType(), to.max));
  return b.CreateIntCast(value, type, from.is_signed);
}

Value* truncate_to_integer(Body& b, Value* value, Type* type, bool is_signed) {
  return is_signed ? b.CreateFPToSI(value, type) : b.CreateFPToUI(value, type);
}

Value* integer_to_real(Body& b, Value* value, Type* type) {
  const IntegerRange from(b.generic);
  const Rounding rounding = b.signature.rounding;
  // A float holds every integer that does not overflow a half.
  const bool to_half = type->getScalarType()->isHalfTy();
  Type* first = to_half ? type->getWithNewType(b.getFloatTy()) : type;
  Value* nearest = from.is_signed ? b.CreateSIToFP(value, first) : b.CreateUIToFP(value, first);
  if (to_half)
    return narrow(b, nearest, b.getHalfTy(), rounding);
  if (!is_directed(rounding) || from.digits <= precision_of(type))
    return nearest;

  Value* overflows = b.CreateFCmpOGE(nearest, Body::real(nearest, from.past_max()));
  Value* back = b.CreateSelect(overflows, ConstantInt::get(value->getType(), from.max),
                               truncate_to_integer(b, nearest, value->getType(), from.is_signed));
  const auto above = from.is_signed ? CmpInst::ICMP_SGT : CmpInst::ICMP_UGT;
  return redirect(b, nearest, b.CreateOr(overflows, b.CreateICmp(above, back, value)),
                  b.CreateICmp(above, value, back), rounding);
}

Value* round_to_integral(Body& b, Value* value) {
  switch (b.signature.rounding) {
  case Rounding::ToEven:
    return b.unary(Intrinsic::roundeven, value);
  case Rounding::Up:
    return b.unary(Intrinsic::ceil, value);
  case Rounding::Down:
    return b.unary(Intrinsic::floor, value);
  default:
    return value;
  }
}

// Saturation is spelt out, because x86 has no vector form of llvm.fptosi.sat.
Value* real_to_integer(Body& b, Value* value, Type* type) {
  if (bits_in(value) == 16)
    value = widen(b, value, b.getFloatTy());
  const IntegerRange to(b.signature.named_type);
  const bool max_is_exact = to.digits <= precision_of(value->getType());
  if (b.signature.saturates) {
    if (to.is_signed)
      value = b.CreateSelect(b.CreateFCmpORD(value, value), value, Body::real(value, 0));
    value = b.at_least(value, Body::real(value, static_cast<double>(to.min)));
    if (max_is_exact)
      value = b.at_most(value, Body::real(value, static_cast<double>(to.max)));
  }
  if (to.digits <= 16 && bits_in(value) == 32 && b.signature.rounding == Rounding::ToEven) {
    // The sum has the rounded integer in its low bits.
    return b.CreateTrunc(b.as_bits(b.CreateFAdd(value, Body::real(value, 0x1.8p23))), type);
  }
  value = round_to_integral(b, value);
  if (to.digits <= 16)
    return b.CreateTrunc(b.CreateFPToSI(value, type->getWithNewBitWidth(32)), type);
  Value* result = truncate_to_integer(b, value, type, to.is_signed);
  if (!b.signature.saturates || max_is_exact)
    return result;
  return b.CreateSelect(b.CreateFCmpOGE(value, Body::real(value, to.past_max())),
                        ConstantInt::get(type, to.max), result);
}

Value* convert(Body& b) {
  const Parameter to{b.signature.named_type.scalar, b.generic.lanes};
  Type* type = b.type_of(to);
  if (b.generic.is(integers))
    return to.is(integers) ? integer_to_integer(b, b.x(), type) : integer_to_real(b, b.x(), type);
  if (to.is(integers))
    return real_to_integer(b, b.x(), type);
  return convert_real(b, b.x(), type->getScalarType(), b.signature.rounding);
}

constexpr Overloads table[] = {{"convert", numbers, "T", convert}};

} // namespace

Value* convert_real(Body& body, Value* value, Type* scalar, Rounding rounding) {
  const unsigned bits = scalar->getScalarSizeInBits();
  if (bits == bits_in(value))
    return value;
  if (bits > bits_in(value))
    return widen(body, value, scalar);
  if (bits == 16 && bits_in(value) == 64)
    value = round_to_odd_float(body, value);
  return narrow(body, value, scalar, rounding);
}

std::span<const Overloads> conversion_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
