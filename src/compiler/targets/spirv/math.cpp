#include "compiler/targets/spirv/math.h"

#include <llvm/Analysis/InstructionSimplify.h>

#include "compiler/builtins/library.h"
#include "compiler/ir.h"
#include "compiler/targets/common/math_calls.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using namespace PatternMatch;

namespace {

template <GLSLstd450 which>
Value* instruction(IRBuilder<>& b, Value* x, Value* /*y*/ = nullptr) {
  return glsl(b, which, {x});
}

// The base is 2.
constexpr LaneCode exponential = instruction<GLSLstd450Exp2>;
constexpr LaneCode logarithm = instruction<GLSLstd450Log2>;

// Within 2.5 ULP of a float, if the divisor's size is from 2^-126 to 2^126.
Value* rough_quotient(IRBuilder<>& b, Value* x, Value* y) {
  return create_operation(b, Operation::Core, x->getType(), to_underlying(spv::Op::OpFDiv), {x, y});
}

Value* rough_reciprocal(IRBuilder<>& b, Value* x, Value* /*y*/ = nullptr) {
  return rough_quotient(b, ConstantFP::get(x->getType(), 1), x);
}

using enum Replacement::When;

// Vulkan's bounds for these are OpenCL's.
constexpr auto replacements = std::to_array<Replacement>({
    {"exp", instruction<GLSLstd450Exp>, Relaxed},
    {"exp2", exponential, Relaxed},
    {"log", instruction<GLSLstd450Log>, Relaxed},
    {"log2", logarithm, Relaxed},
    {"sin", instruction<GLSLstd450Sin>, Relaxed},
    {"cos", instruction<GLSLstd450Cos>, Relaxed},
    {"sqrt", inexact_root, Inexact},
    {"half_sqrt native_sqrt", instruction<GLSLstd450Sqrt>},
    {"rsqrt half_rsqrt native_rsqrt", instruction<GLSLstd450InverseSqrt>},
    {"native_exp", instruction<GLSLstd450Exp>},
    {"native_exp10", rough_exponential<log2_10, exponential>},
    {"native_exp2", exponential},
    {"native_log", instruction<GLSLstd450Log>},
    {"native_log10", rough_logarithm<log2_10, logarithm>},
    {"native_log2", logarithm},
    {"native_sin", instruction<GLSLstd450Sin>},
    {"native_cos", instruction<GLSLstd450Cos>},
    {"native_tan", instruction<GLSLstd450Tan>},
    {"native_recip", rough_reciprocal},
    {"native_divide", rough_quotient, Always, 2},
    {"native_powr", rough_power<exponential, logarithm>, Always, 2},
});

constexpr auto accurate_replacements = std::to_array<Replacement>({
    {"exp", accurate_exponential<log2_e, exponential>},
    {"exp10", accurate_exponential<log2_10, exponential>},
    {"exp2 half_exp2", exponential},
    {"half_exp", rough_exponential<log2_e, exponential>},
    {"half_exp10", rough_exponential<log2_10, exponential>},
});

// Builds divisions and roots of one type from estimates.
class Refiner {
public:
  Refiner(IRBuilder<>& b, Type* type, Features features)
      : b_(b), type_(type), features_(features) {}

  Value* approximate_quotient(Value* x, Value* y) {
    Value* scale = divisor_scale(y);
    x = b_.CreateFMul(x, scale);
    return rough_quotient(b_, x, b_.CreateFMul(y, scale));
  }

  Value* quotient(Value* x, Value* y) {
    if (is_exact())
      return rough_quotient(b_, x, y);
    if (type_->isDoubleTy() || !features_.has(feature::fused_fma))
      return scaled_quotient(x, y);
    Value* scale = divisor_scale(y);
    x = b_.CreateFMul(x, scale);
    y = b_.CreateFMul(y, scale);
    Value* rough = rough_quotient(b_, x, y);
    return if_ordinary(corrected(rough, y, x, rough_reciprocal(b_, y)), rough);
  }

  Value* root(Value* x) {
    if (is_exact())
      return instruction<GLSLstd450Sqrt>(b_, x);
    // The residue of a small root would underflow.
    const double lift = type_->isDoubleTy() ? 0x1p300 : 0x1p32;
    Value* is_small = b_.CreateFCmpOLT(x, number(1 / (lift * lift)));
    x = b_.CreateFMul(x, b_.CreateSelect(is_small, number(lift * lift), number(1)));
    Value* rough = instruction<GLSLstd450Sqrt>(b_, x);
    Value* half_inverse = b_.CreateFMul(instruction<GLSLstd450InverseSqrt>(b_, x), number(0.5));
    Value* result = rough;
    for (unsigned step = 0; step < early_steps(); ++step) {
      result = corrected(result, result, x, half_inverse);
      half_inverse =
          corrected(half_inverse, result, number(0.5), b_.CreateFAdd(half_inverse, half_inverse));
    }
    result = if_ordinary(corrected(result, result, x, half_inverse), rough);
    return b_.CreateFMul(result, b_.CreateSelect(is_small, number(1 / lift), number(1)));
  }

private:
  bool is_exact() const { return type_->isDoubleTy() && features_.has(feature::exact_doubles); }

  // A double's estimate may be no better than a float's.
  unsigned early_steps() const { return type_->isDoubleTy() ? 2 : 0; }

  Value* number(double value) const { return ConstantFP::get(type_, value); }

  Value* by_size(Value* value, double limit, double if_large, double if_small) {
    Value* size = b_.CreateUnaryIntrinsic(Intrinsic::fabs, value);
    Value* result =
        b_.CreateSelect(b_.CreateFCmpOGT(size, number(limit)), number(if_large), number(1));
    if (if_small == 1)
      return result;
    return b_.CreateSelect(b_.CreateFCmpOLT(size, number(1 / limit)), number(if_small), result);
  }

  Value* divisor_scale(Value* y) {
    return by_size(y, 0x1p126, 0.25, features_.has(feature::denormals32) ? 0x1p24 : 1);
  }

  // A step of Newton's method towards guess * factor = product.
  Value* corrected(Value* guess, Value* factor, Value* product, Value* slope) {
    if (features_.has(feature::fused_fma))
      return b_.CreateFMA(b_.CreateFMA(b_.CreateFNeg(guess), factor, product), slope, guess);
    Value* residue = product;
    const std::array<Value*, 2> factors = halves_of(factor);
    for (Value* one : halves_of(guess))
      for (Value* other : factors)
        residue = b_.CreateFSub(residue, b_.CreateFMul(one, other));
    return b_.CreateFAdd(guess, b_.CreateFMul(residue, slope));
  }

  // Each has half of the digits, so that their products need no rounding.
  std::array<Value*, 2> halves_of(Value* value) {
    const unsigned dropped = (type_->getFPMantissaWidth() + 1) / 2;
    Value* bits = b_.CreateBitCast(value, b_.getIntNTy(type_->getScalarSizeInBits()));
    Value* upper = b_.CreateBitCast(b_.CreateShl(b_.CreateLShr(bits, dropped), dropped), type_);
    return {upper, b_.CreateFSub(value, upper)};
  }

  // Refining turns infinities into NaNs, and loses the sign of a zero.
  Value* if_ordinary(Value* refined, Value* rough) {
    return b_.CreateSelect(b_.CreateFCmpONE(refined, rough), refined, rough);
  }

  // With both operands between 1 / limit and limit, nothing overflows or underflows on the way.
  Value* scaled_quotient(Value* x, Value* y) {
    const double limit = type_->isDoubleTy() ? 0x1p480 : 0x1p50;
    const double lift = type_->isDoubleTy() ? 0x1p600 : 0x1p100;
    Value* x_scale = by_size(x, limit, 1 / lift, lift);
    Value* x_restorer = by_size(x, limit, lift, 1 / lift);
    Value* y_scale = by_size(y, limit, 1 / lift, lift);
    x = b_.CreateFMul(x, x_scale);
    y = b_.CreateFMul(y, y_scale);
    Value* inverse = rough_reciprocal(b_, y);
    Value* rough = rough_quotient(b_, x, y);
    Value* result = rough;
    for (unsigned step = 0; step < early_steps(); ++step) {
      result = corrected(result, y, x, inverse);
      inverse = corrected(inverse, y, number(1), inverse);
    }
    result = if_ordinary(corrected(result, y, x, inverse), rough);
    Value* cancels = b_.CreateFCmpOEQ(x_scale, y_scale);
    return b_.CreateSelect(cancels, result,
                           b_.CreateFMul(b_.CreateFMul(result, y_scale), x_restorer));
  }

  IRBuilder<>& b_;
  Type* type_;
  Features features_;
};

void approximate(Instruction& operation, Features features) {
  Value* x = nullptr;
  Value* y = nullptr;
  const bool is_rough = operation.hasApproxFunc();
  const auto quotient = [&](IRBuilder<>& b, Value* dividend, Value* divisor) {
    if (Value* product = product_with_reciprocal(b, dividend, divisor))
      return product;
    return is_rough ? rough_quotient(b, dividend, divisor)
                    : Refiner(b, b.getFloatTy(), features).approximate_quotient(dividend, divisor);
  };
  if (Value* folded = simplifyInstruction(&operation, operation.getDataLayout()))
    operation.replaceAllUsesWith(folded);
  else if (match(&operation, m_FDiv(m_FPOne(), m_Sqrt(m_Value(x)))))
    replace_by_lane(operation, x, x, instruction<GLSLstd450InverseSqrt>);
  else if (match(&operation, m_FDiv(m_Value(x), m_Value(y))))
    replace_by_lane(operation, x, y, quotient);
  else if (match(&operation, m_Sqrt(m_Value(x))) &&
           (is_rough || features.has(feature::accurate_estimates)))
    replace_by_lane(operation, x, x, instruction<GLSLstd450Sqrt>);
}

// The library's own optimiser has made some masks into fabs and fneg. Null if this is no such case.
Value* sign_in_bits(IRBuilder<>& b, Instruction& conversion) {
  Value* source = conversion.getOperand(0);
  Type* type = conversion.getType();
  Value* x = nullptr;
  const bool negates = match(source, m_FNeg(m_Value(x)));
  if (!type->isIntegerTy() || source->getType()->isVectorTy() ||
      (!negates && !match(source, m_FAbs(m_Value(x)))))
    return nullptr;
  const APInt sign = APInt::getSignMask(type->getIntegerBitWidth());
  Value* bits = b.CreateBitCast(x, type);
  if (auto* inner = dyn_cast<BitCastInst>(bits))
    if (Value* known = sign_in_bits(b, *inner))
      bits = known;
  return negates ? b.CreateXor(bits, sign) : b.CreateAnd(bits, ~sign);
}

// Vulkan cannot allow fusing without allowing any order of operations. Null if this may not fuse.
Value* contracted(IRBuilder<>& b, Instruction& sum) {
  if (!is_contained({Instruction::FAdd, Instruction::FSub}, sum.getOpcode()) ||
      !sum.hasAllowContract())
    return nullptr;
  for (const unsigned side : seq(2U)) {
    Value* x = nullptr;
    Value* y = nullptr;
    if (!match(sum.getOperand(side), m_OneUse(m_FMul(m_Value(x), m_Value(y)))) ||
        !cast<Instruction>(sum.getOperand(side))->hasAllowContract())
      continue;
    Value* z = sum.getOperand(1 - side);
    if (Value*& subtracted = side == 0 ? z : x; sum.getOpcode() == Instruction::FSub)
      subtracted = b.CreateFNeg(subtracted);
    return b.CreateIntrinsic(Intrinsic::fmuladd, {sum.getType()}, {x, y, z}, &sum);
  }
  return nullptr;
}

// vload_half and vstore_half must keep denormals and round to nearest on any device.
void convert_in_software(CastInst& conversion, builtins::Library& library) {
  const Type* from = conversion.getSrcTy()->getScalarType();
  const Type* to = conversion.getDestTy()->getScalarType();
  const bool widens = from->isHalfTy() && to->isFloatTy();
  if (!isa<FPExtInst, FPTruncInst>(conversion) ||
      (!widens && !(from->isFloatTy() && to->isHalfTy())))
    return;
  SmallVector<CallInst*> calls;
  Value* source = conversion.getOperand(0);
  replace_by_lane(conversion, source, source, [&](IRBuilder<>& b, Value* x, Value* /*y*/) {
    x = widens ? b.CreateBitCast(x, b.getInt16Ty()) : x;
    Function* callee = library.import(widens ? "half_to_float" : "float_to_half", {x->getType()});
    CallInst* call = calls.emplace_back(b.CreateCall(callee, x));
    call->setCallingConv(callee->getCallingConv());
    return widens ? call : b.CreateBitCast(call, b.getHalfTy());
  });
  for (CallInst* call : calls) {
    InlineFunctionInfo info;
    InlineFunction(*call, info);
  }
}

} // namespace

void replace_math_calls(Function& function, Features features) {
  compiler::replace_math_calls(function, replacements);
  if (features.has(feature::accurate_estimates | feature::fused_fma))
    compiler::replace_math_calls(function, accurate_replacements);
}

void choose_approximations(Module& module, Features features) {
  const bool has_exact_halves =
      features.has(feature::float16 | feature::denormals16 | feature::round_to_nearest);
  builtins::Library library(module, {.has_fma = features.has(feature::fused_fma)});
  for (Function* function : to_vector(make_pointer_range(module))) {
    for (Instruction* operation : all_of_kind<Instruction>(*function)) {
      if (auto* conversion = dyn_cast<CastInst>(operation)) {
        if (!has_exact_halves)
          convert_in_software(*conversion, library);
      } else if (may_approximate(*operation)) {
        approximate(*operation, features);
      }
    }
  }
}

void protect_bits(Module& module, Features features) {
  for (Function& function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr(Attribute::NoImplicitFloat);
    if (!features.has(feature::denormals16 | feature::denormals32 | feature::denormals64))
      function.addFnAttr("denormal-fp-math", "dynamic,dynamic");
  }
}

void finish_math(Function& function, Features features, function_ref<Value*(IRBuilder<>&)> zero) {
  const auto hidden = [&](IRBuilder<>& b, Value* value) {
    Type* bits = b.getIntNTy(value->getType()->getScalarSizeInBits());
    Value* mask = b.CreateZExtOrTrunc(zero(b), bits);
    return b.CreateBitCast(b.CreateXor(b.CreateBitCast(value, bits), mask), value->getType());
  };
  for (Instruction* operation : all_of_kind<Instruction>(function)) {
    IRBuilder<> b(operation);
    Value* x = nullptr;
    Value* y = nullptr;
    if (is_contained({Operation::Glsl, Operation::Core}, operation_called_by(*operation))) {
      Use& last = *std::prev(cast<CallInst>(operation)->arg_end());
      if (isa<Constant>(last))
        last = hidden(b, last);
    } else if (match(operation, m_FDiv(m_Value(x), m_Value(y))) ||
               match(operation, m_Sqrt(m_Value(x)))) {
      Type* type = x->getType()->isHalfTy() ? b.getFloatTy() : x->getType();
      Refiner refiner(b, type, features);
      // Lavapipe takes a division by a constant zero for undefined.
      if (isa_and_present<Constant>(y))
        y = hidden(b, y);
      x = b.CreateFPExt(x, type);
      Value* result = y != nullptr ? refiner.quotient(x, b.CreateFPExt(y, type)) : refiner.root(x);
      replace(*operation, b.CreateFPTrunc(result, operation->getType()));
    } else if (Value* better = isa<BitCastInst>(operation) ? sign_in_bits(b, *operation)
                                                           : contracted(b, *operation)) {
      operation->replaceAllUsesWith(better);
    }
  }
  // NVIDIA's driver takes a conversion to half and back for none at all.
  for (FPTruncInst* conversion : all_of_kind<FPTruncInst>(function)) {
    if (!conversion->getType()->isHalfTy())
      continue;
    IRBuilder<> b(conversion);
    replace(*conversion, hidden(b, b.Insert(conversion->clone())));
  }
}

} // namespace tenon::compiler::spirv
