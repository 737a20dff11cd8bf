// The integer functions.
#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

unsigned width(const Body& b) {
  return bits_of(b.generic.scalar);
}

template <Intrinsic::ID if_signed, Intrinsic::ID if_unsigned>
Value* apply(Body& b, Value* x, Value* y) {
  return b.CreateBinaryIntrinsic(b.is_signed() ? if_signed : if_unsigned, x, y);
}

constexpr auto minimum = apply<Intrinsic::smin, Intrinsic::umin>;
constexpr auto maximum = apply<Intrinsic::smax, Intrinsic::umax>;
constexpr auto add_saturating = apply<Intrinsic::sadd_sat, Intrinsic::uadd_sat>;
constexpr auto subtract_saturating = apply<Intrinsic::ssub_sat, Intrinsic::usub_sat>;

template <auto operation>
Value* binary(Body& b) {
  return operation(b, b.x(), b.y());
}

// For intrinsics whose second argument would make some input poison.
template <Intrinsic::ID id>
Value* total(Body& b) {
  return b.CreateBinaryIntrinsic(id, b.x(), b.getFalse());
}

Value* shift_right(Body& b, Value* value, unsigned count) {
  return b.is_signed() ? b.CreateAShr(value, count) : b.CreateLShr(value, count);
}

Value* doubled(Body& b, Value* value) {
  return b.CreateIntCast(value, value->getType()->getWithNewBitWidth(2 * width(b)), b.is_signed());
}

// From 32-bit pieces: 128-bit products do not vectorise.
Value* high_product64(Body& b) {
  const auto low = [&](Value* value) { return b.CreateAnd(value, 0xffffffff); };
  const auto high = [&](Value* value) { return shift_right(b, value, 32); };
  Value* carry = b.CreateLShr(b.CreateMul(low(b.x()), low(b.y())), 32);
  Value* first = b.CreateAdd(b.CreateMul(high(b.x()), low(b.y())), carry);
  Value* second = b.CreateAdd(b.CreateMul(low(b.x()), high(b.y())), low(first));
  return b.CreateAdd(b.CreateAdd(b.CreateMul(high(b.x()), high(b.y())), high(first)), high(second));
}

Value* mul_hi(Body& b) {
  if (width(b) == 64)
    return high_product64(b);
  Value* product = b.CreateMul(doubled(b, b.x()), doubled(b, b.y()));
  return b.CreateTrunc(b.CreateLShr(product, width(b)), b.x()->getType());
}

Value* mad_sat64(Body& b) {
  Value* low = b.CreateAdd(b.CreateMul(b.x(), b.y()), b.z());
  Value* carry = b.CreateZExt(b.CreateICmpULT(low, b.z()), low->getType());
  Value* high = b.CreateAdd(high_product64(b), carry);
  if (!b.is_signed())
    return b.CreateSelect(b.CreateIsNull(high), low, Body::integer(low, -1));
  high = b.CreateAdd(high, b.CreateAShr(b.z(), 63));
  Value* limit = b.CreateXor(b.CreateAShr(high, 63), INT64_MAX);
  return b.CreateSelect(b.CreateICmpEQ(high, b.CreateAShr(low, 63)), low, limit);
}

Value* mad_sat(Body& b) {
  const unsigned bits = width(b);
  if (bits == 64)
    return mad_sat64(b);
  Value* sum = b.CreateAdd(b.CreateMul(doubled(b, b.x()), doubled(b, b.y())), doubled(b, b.z()));
  if (b.is_signed())
    sum = maximum(b, sum, Body::integer(sum, minIntN(bits)));
  sum = minimum(b, sum, Body::integer(sum, maxIntN(b.is_signed() ? bits : bits + 1)));
  return b.CreateTrunc(sum, b.x()->getType());
}

Value* half_of_differing_bits(Body& b) {
  return shift_right(b, b.CreateXor(b.x(), b.y()), 1);
}

Value* upsample(Body& b) {
  Value* high = b.CreateShl(doubled(b, b.x()), width(b));
  return b.CreateOr(high, b.CreateZExt(b.y(), high->getType()));
}

// In the generic type's lanes. An offset or a count is a scalar, and may be the whole width.
Value* bit_count(Body& b, Value* count) {
  Value* scalar = b.CreateZExtOrTrunc(count, b.x()->getType()->getScalarType());
  return b.generic.lanes == 1 ? scalar : b.CreateVectorSplat(b.generic.lanes, scalar);
}

Value* unless_empty(Body& b, Value* count, Value* result, Value* if_empty) {
  return b.CreateSelect(b.CreateIsNull(count), if_empty, result);
}

template <Instruction::BinaryOps shift_back>
Value* bitfield_extract(Body& b) {
  Value* count = bit_count(b, b.z());
  Value* unused = b.CreateSub(Body::integer(count, width(b)), count);
  Value* at_top = b.CreateShl(b.x(), b.CreateSub(unused, bit_count(b, b.y())));
  return unless_empty(b, count, b.CreateBinOp(shift_back, at_top, unused), Body::integer(count, 0));
}

Value* bitfield_insert(Body& b) {
  Value* offset = bit_count(b, b.args[2]);
  Value* count = bit_count(b, b.args[3]);
  Value* unused = b.CreateSub(Body::integer(count, width(b)), count);
  Value* mask = b.CreateShl(b.CreateLShr(Body::integer(count, -1), unused), offset);
  Value* changes = b.CreateAnd(b.CreateXor(b.x(), b.CreateShl(b.y(), offset)), mask);
  return unless_empty(b, count, b.CreateXor(b.x(), changes), b.x());
}

// Of four bytes, in vectors or packed in words; a packed form's name gives the signedness.
Value* byte_dot(Body& b) {
  const StringRef signs = b.signature.stem.split("packed_").second;
  const auto is_signed = [&](unsigned operand) {
    return signs.empty() ? b.signature.parameters[operand].is(signed_integers)
                         : signs[operand] == 's';
  };
  const auto byte = [&](unsigned operand, unsigned index) {
    Value* source = b.args[operand];
    Value* value = signs.empty() ? b.lane(source, index)
                                 : b.CreateTrunc(b.CreateLShr(source, 8 * index), b.getInt8Ty());
    return b.CreateIntCast(value, b.getInt32Ty(), is_signed(operand));
  };
  Value* sum = b.getInt32(0);
  for (unsigned index = 0; index < 4; ++index) {
    Value* factor = byte(0, index);
    sum = b.CreateAdd(b.CreateMul(factor, byte(1, index)), sum);
  }
  if (b.args.size() == 2)
    return sum;
  return b.CreateBinaryIntrinsic(
      is_signed(0) || is_signed(1) ? Intrinsic::sadd_sat : Intrinsic::uadd_sat, sum, b.z());
}

constexpr Overloads table[] = {
    {"abs", signed_integers, "T", total<Intrinsic::abs>},
    {"abs", unsigned_integers, "T", [](Body& b) { return b.x(); }},
    {"abs_diff", integers, "TT",
     [](Body& b) { return b.CreateSub(binary<maximum>(b), binary<minimum>(b)); }},
    {"add_sat", integers, "TT", binary<add_saturating>},
    {"sub_sat", integers, "TT", binary<subtract_saturating>},
    {"min", integers, "TS", binary<minimum>},
    {"max", integers, "TS", binary<maximum>},
    {"clamp", integers, "TSS", [](Body& b) { return minimum(b, binary<maximum>(b), b.z()); }},
    {"hadd", integers, "TT",
     [](Body& b) { return b.CreateAdd(b.CreateAnd(b.x(), b.y()), half_of_differing_bits(b)); }},
    {"rhadd", integers, "TT",
     [](Body& b) { return b.CreateSub(b.CreateOr(b.x(), b.y()), half_of_differing_bits(b)); }},
    {"clz", integers, "T", total<Intrinsic::ctlz>},
    {"ctz", integers, "T", total<Intrinsic::cttz>},
    {"popcount", integers, "T", [](Body& b) { return b.unary(Intrinsic::ctpop, b.x()); }},
    {"rotate", integers, "TT",
     [](Body& b) -> Value* {
       return b.CreateIntrinsic(Intrinsic::fshl, {b.x()->getType()}, {b.x(), b.x(), b.y()});
     }},
    {"mul_hi", integers, "TT", mul_hi},
    {"mad_hi", integers, "TTT", [](Body& b) { return b.CreateAdd(mul_hi(b), b.z()); }},
    {"mad_sat", integers, "TTT", mad_sat},
    {"mul24", integers32, "TT", [](Body& b) { return b.CreateMul(b.x(), b.y()); }},
    {"mad24", integers32, "TTT",
     [](Body& b) { return b.CreateAdd(b.CreateMul(b.x(), b.y()), b.z()); }},
    {"upsample", integers & ~integers64, "TU", upsample},

    {"bitfield_extract_signed", integers, "Tii", bitfield_extract<Instruction::AShr>},
    {"bitfield_extract_unsigned", integers, "Tii", bitfield_extract<Instruction::LShr>},
    {"bitfield_insert", integers, "TTii", bitfield_insert},
    {"bit_reverse", integers, "T", [](Body& b) { return b.unary(Intrinsic::bitreverse, b.x()); }},

    {"dot", {}, "bb", byte_dot},
    {"dot_acc_sat", {}, "bbi", byte_dot},
    {"dot_4x8packed_uu_uint dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int",
     {},
     "ii",
     byte_dot},
    {"dot_acc_sat_4x8packed_uu_uint dot_acc_sat_4x8packed_ss_int dot_acc_sat_4x8packed_us_int "
     "dot_acc_sat_4x8packed_su_int",
     {},
     "iii",
     byte_dot},
};

} // namespace

std::span<const Overloads> integer_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
