// The maths, common and geometric functions. Those of a few instructions are generated here; the
// rest are expanded into calls of the library's scalar functions.
#include <numbers>

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/TypedPointerType.h>

#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

Value* from_library(Body& b) {
  return b.call_by_lane(b.signature.stem, b.args);
}

// For functions that give a second result through their last parameter.
Value* from_library_with_output(Body& b) {
  const Scalar stored = b.signature.parameters.back().scalar;
  Type* output = b.type_of({stored == Scalar::Int ? stored : b.generic.scalar});
  Value* slot = b.CreateAlloca(output);
  SmallVector<Type*, 3> types(b.args.size() - 1, b.x()->getType()->getScalarType());
  types.push_back(TypedPointerType::get(output, 0));
  Function* callee = b.library_function(b.signature.stem, types);

  SmallVector<Value*, 16> results;
  SmallVector<Value*, 16> outputs;
  for (unsigned index = 0; index < b.generic.lanes; ++index) {
    SmallVector<Value*, 3> arguments;
    for (Value* argument : drop_end(b.args))
      arguments.push_back(b.lane(argument, index));
    arguments.push_back(slot);
    results.push_back(b.call(callee, arguments));
    outputs.push_back(b.CreateLoad(output, slot));
  }
  Value* second = b.from_lanes(outputs);
  if (stored == Scalar::Half)
    second = convert_real(b, second, b.getHalfTy(), Rounding::Default);
  b.CreateStore(second, b.args.back());
  return b.from_lanes(results);
}

template <Intrinsic::ID id>
Value* intrinsic(Body& b) {
  return b.CreateIntrinsic(id, {b.x()->getType()}, b.args);
}

Value* fract(Body& b) {
  Value* fraction = from_library_with_output(b);
  if (b.signature.parameters[0].scalar != Scalar::Half)
    return fraction;
  // It must still be below 1 once it is a half. NaN stays.
  return b.at_most(Body::real(fraction, 0x1.ffcp-1), fraction);
}

Value* fused_multiply_add(Body& b) {
  if (b.signature.parameters[0].scalar == Scalar::Half)
    return b.call_by_lane("fma_for_half", b.args);
  return b.mode().has_fma ? intrinsic<Intrinsic::fma>(b) : b.call_by_lane("emulated_fma", b.args);
}

// Lets the target use an estimate, in the instructions that follow.
void allow_estimates(Body& b) {
  FastMathFlags flags;
  flags.setAllowReciprocal();
  flags.setApproxFunc();
  flags.setAllowContract();
  b.setFastMathFlags(flags);
}

template <Generator generate>
Value* estimated(Body& b) {
  allow_estimates(b);
  return generate(b);
}

// The metadata lets a target use anything within 2.5 ULP of a float result.
MDNode* roughly(Body& b, const Value* operand) {
  return operand->getType()->getScalarType()->isFloatTy()
             ? MDBuilder(b.getContext()).createFPMath(2.5)
             : nullptr;
}

Value* rough_quotient(Body& b, Value* x, Value* y) {
  return b.CreateFDiv(x, y, "", roughly(b, x));
}

Value* rough_root(Body& b, Value* x) {
  auto* root = cast<Instruction>(b.unary(Intrinsic::sqrt, x));
  root->setMetadata(LLVMContext::MD_fpmath, roughly(b, x));
  return root;
}

Value* divide(Body& b) {
  return rough_quotient(b, b.x(), b.y());
}

Value* reciprocal(Body& b) {
  return rough_quotient(b, Body::real(b.x(), 1), b.x());
}

// The metadata tells a target that the pair may be replaced by anything within 2 ULP.
Value* inverse_root(Body& b, Value* x) {
  return b.CreateFDiv(Body::real(x, 1), b.unary(Intrinsic::sqrt, x), "",
                      MDBuilder(b.getContext()).createFPMath(2));
}

Value* rsqrt(Body& b) {
  return inverse_root(b, b.x());
}

Value* quiet_nan(Body& b) {
  const unsigned bits = bits_of(b.generic.scalar);
  Type* type = b.type_of(
      {std::array{Scalar::Half, Scalar::Float, Scalar::Double}[bits / 32], b.generic.lanes});
  return b.CreateBitCast(b.CreateOr(b.x(), b.as_bits(ConstantFP::getQNaN(type))), type);
}

Value* clamp(Body& b, Value* x, Value* low, Value* high) {
  return b.at_most(b.at_least(x, low), high);
}

Value* smoothstep(Body& b) {
  Value* x = b.z();
  Value* ratio = rough_quotient(b, b.CreateFSub(x, b.x()), b.CreateFSub(b.y(), b.x()));
  Value* t = clamp(b, ratio, Body::real(x, 0), Body::real(x, 1));
  return b.CreateFMul(b.CreateFMul(t, t), b.mad(t, Body::real(x, -2), Body::real(x, 3)));
}

Value* step(Body& b) {
  return b.CreateSelect(b.CreateFCmpOLT(b.y(), b.x()), Body::real(b.y(), 0), Body::real(b.y(), 1));
}

Value* dot(Body& b, Value* x, Value* y) {
  Value* sum = b.CreateFMul(b.lane(x, 0), b.lane(y, 0));
  for (unsigned index = 1; index < b.generic.lanes; ++index)
    sum = b.mad(b.lane(x, index), b.lane(y, index), sum);
  return sum;
}

Value* cross(Body& b) {
  SmallVector<Value*, 4> lanes(b.generic.lanes,
                               Constant::getNullValue(b.type_of({b.generic.scalar})));
  for (unsigned index = 0; index < std::min(b.generic.lanes, 3U); ++index) {
    const unsigned next = (index + 1) % 3;
    const unsigned last = (index + 2) % 3;
    // Not fused, so that the product of a vector with itself is exactly zero.
    Value* added = b.CreateFMul(b.lane(b.x(), next), b.lane(b.y(), last));
    lanes[index] = b.CreateFSub(added, b.CreateFMul(b.lane(b.x(), last), b.lane(b.y(), next)));
  }
  return b.from_lanes(lanes);
}

// The argument of `length`, or the difference of those of `distance`.
Value* measured(Body& b) {
  return b.args.size() == 1 ? b.x() : b.CreateFSub(b.x(), b.y());
}

Value* fast_length(Body& b) {
  Value* vector = measured(b);
  if (b.generic.lanes == 1)
    return b.unary(Intrinsic::fabs, vector);
  return rough_root(b, dot(b, vector, vector));
}

Value* length(Body& b) {
  return b.generic.lanes == 1 ? fast_length(b) : b.call("length", {measured(b)});
}

Value* fast_normalize(Body& b) {
  Value* square = dot(b, b.x(), b.x());
  Value* factor = b.CreateSelect(b.CreateFCmpOEQ(square, Body::real(square, 0)),
                                 Body::real(square, 1), inverse_root(b, square));
  return b.CreateFMul(b.x(), b.from_lanes(SmallVector<Value*, 4>(b.generic.lanes, factor)));
}

constexpr Scalars floats = only(Scalar::Float);

constexpr Overloads table[] = {
    {"acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc exp exp10 "
     "exp2 expm1 ilogb lgamma log log10 log1p log2 logb round sign sin sinh sinpi tan tanh tanpi "
     "tgamma",
     reals, "T", from_library, true},
    {"atan2 atan2pi fdim fmod hypot maxmag minmag pow powr remainder", reals, "TT", from_library,
     true},
    {"nextafter", reals & ~only(Scalar::Half), "TT", from_library},
    {"nextafter", only(Scalar::Half), "TT",
     [](Body& b) { return b.call_by_lane("nextafter_for_half", b.args); }, true},
    {"ldexp pown rootn", reals, "TN", from_library, true},
    {"fract", reals, "TP", fract, true},
    {"modf sincos", reals, "TP", from_library_with_output, true},
    {"frexp lgamma_r", reals, "TQ", from_library_with_output, true},
    {"remquo", reals, "TTQ", from_library_with_output, true},

    {"ceil", reals, "T", intrinsic<Intrinsic::ceil>, true},
    {"floor", reals, "T", intrinsic<Intrinsic::floor>, true},
    {"rint", reals, "T", intrinsic<Intrinsic::roundeven>, true},
    {"trunc", reals, "T", intrinsic<Intrinsic::trunc>, true},
    {"fabs", reals, "T", intrinsic<Intrinsic::fabs>, true},
    {"copysign", reals, "TT", intrinsic<Intrinsic::copysign>},
    {"fmin", reals, "TS", intrinsic<Intrinsic::minnum>, true},
    {"fmax", reals, "TS", intrinsic<Intrinsic::maxnum>, true},
    {"mad", reals, "TTT", intrinsic<Intrinsic::fmuladd>, true},
    {"fma", reals, "TTT", fused_multiply_add, true},
    {"sqrt", reals, "T", intrinsic<Intrinsic::sqrt>, true},
    {"half_sqrt native_sqrt", floats, "T", [](Body& b) { return rough_root(b, b.x()); }},
    {"rsqrt half_rsqrt", reals, "T", rsqrt, true},
    {"nan", unsigned_integers & ~only(Scalar::UChar), "T", quiet_nan},

    {"half_cos half_exp half_exp10 half_exp2 half_log half_log10 half_log2 half_sin half_tan "
     "native_cos native_exp native_exp10 native_exp2 native_log native_log10 native_log2 "
     "native_sin native_tan",
     floats, "T", from_library},
    {"half_powr native_powr", floats, "TT", from_library},
    {"half_divide native_divide", floats, "TT", divide},
    {"half_recip native_recip", floats, "T", reciprocal},
    {"native_rsqrt", floats, "T", estimated<rsqrt>},

    {"min", reals, "TS", [](Body& b) { return b.at_most(b.y(), b.x()); }, true},
    {"max", reals, "TS", [](Body& b) { return b.at_least(b.y(), b.x()); }, true},
    {"clamp", reals, "TSS", [](Body& b) { return clamp(b, b.x(), b.y(), b.z()); }, true},
    {"mix", reals, "TTS", [](Body& b) { return b.mad(b.CreateFSub(b.y(), b.x()), b.z(), b.x()); },
     true},
    {"degrees", reals, "T",
     [](Body& b) { return b.CreateFMul(b.x(), Body::real(b.x(), 180 / std::numbers::pi)); }, true},
    {"radians", reals, "T",
     [](Body& b) { return b.CreateFMul(b.x(), Body::real(b.x(), std::numbers::pi / 180)); }, true},
    {"step", reals, "ST", step, true},
    {"smoothstep", reals, "SST", smoothstep, true},

    {"dot", reals, "GG", [](Body& b) { return dot(b, b.x(), b.y()); }, true},
    {"cross", reals, "GG", cross, true},
    {"length", reals, "G", length, true},
    {"distance", reals, "GG", length, true},
    {"normalize", reals, "G", [](Body& b) { return b.call("normalize", b.args); }, true},
    {"fast_length", floats, "G", fast_length},
    {"fast_distance", floats, "GG", fast_length},
    {"fast_normalize", floats, "G", fast_normalize},
};

} // namespace

std::span<const Overloads> math_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
