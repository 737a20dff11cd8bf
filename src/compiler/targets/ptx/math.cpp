#include "compiler/targets/ptx/math.h"

#include <numbers>

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/KnownFPClass.h>

#include "compiler/passes/ir.h"
#include "compiler/targets/common/math_calls.h"

namespace tenon::compiler::ptx {

using namespace llvm;
using namespace PatternMatch;

namespace {

using When = Replacement::When;

template <Intrinsic::ID id>
Value* instruction(IRBuilder<>& b, Value* x, Value* /*y*/ = nullptr) {
  return b.CreateIntrinsic(b.getFloatTy(), id, {x});
}

Value* root(IRBuilder<>& b, Value* x, Value* /*y*/) {
  auto* call = cast<Instruction>(instruction<Intrinsic::sqrt>(b, x));
  call->setMetadata(LLVMContext::MD_fpmath,
                    MDBuilder(b.getContext()).createFPMath(approximation_error));
  return call;
}

constexpr double log2_e = std::numbers::log2e;
constexpr double log2_10 = std::numbers::ln10 * std::numbers::log2e;

template <const double& log2_base>
Value* exact_exponential(IRBuilder<>& b, Value* x, Value* /*y*/) {
  return accurate_exponential(b, x, log2_base, [&](Value* rest) {
    return instruction<Intrinsic::nvvm_ex2_approx_ftz>(b, rest);
  });
}

template <const double& log2_base, Intrinsic::ID id>
Value* rough_exponential(IRBuilder<>& b, Value* x, Value* /*y*/) {
  return instruction<id>(b, b.CreateFMul(x, real(b, log2_base)));
}

template <const double& log2_base>
Value* rough_logarithm(IRBuilder<>& b, Value* x, Value* /*y*/) {
  return b.CreateFMul(instruction<Intrinsic::nvvm_lg2_approx_f>(b, x), real(b, 1 / log2_base));
}

Value* rough_quotient(IRBuilder<>& b, Value* x, Value* y) {
  return b.CreateIntrinsic(Intrinsic::nvvm_div_approx_f, {x, y});
}

Value* rough_tangent(IRBuilder<>& b, Value* x, Value* /*y*/) {
  Value* sine = instruction<Intrinsic::nvvm_sin_approx_f>(b, x);
  return rough_quotient(b, sine, instruction<Intrinsic::nvvm_cos_approx_f>(b, x));
}

Value* rough_power(IRBuilder<>& b, Value* x, Value* y) {
  return instruction<Intrinsic::nvvm_ex2_approx_ftz>(
      b, b.CreateFMul(y, instruction<Intrinsic::nvvm_lg2_approx_f>(b, x)));
}

constexpr auto replacements = std::to_array<Replacement>({
    {"exp", rough_exponential<log2_e, Intrinsic::nvvm_ex2_approx>, When::Relaxed},
    {"log", rough_logarithm<log2_e>, When::Relaxed},
    {"log2", instruction<Intrinsic::nvvm_lg2_approx_f>, When::Relaxed},
    {"sin", instruction<Intrinsic::nvvm_sin_approx_f>, When::Relaxed},
    {"cos", instruction<Intrinsic::nvvm_cos_approx_f>, When::Relaxed},
    {"sqrt", root, When::Inexact},
    {"half_sqrt", root},
    {"native_sqrt", instruction<Intrinsic::nvvm_sqrt_approx_ftz_f>},
    {"rsqrt half_rsqrt", instruction<Intrinsic::nvvm_rsqrt_approx_f>},
    {"native_rsqrt", instruction<Intrinsic::nvvm_rsqrt_approx_ftz_f>},
    {"exp", exact_exponential<log2_e>},
    {"exp10", exact_exponential<log2_10>},
    {"exp2 half_exp2", instruction<Intrinsic::nvvm_ex2_approx>},
    {"half_exp", rough_exponential<log2_e, Intrinsic::nvvm_ex2_approx>},
    {"half_exp10", rough_exponential<log2_10, Intrinsic::nvvm_ex2_approx>},
    {"native_exp", rough_exponential<log2_e, Intrinsic::nvvm_ex2_approx_ftz>},
    {"native_exp10", rough_exponential<log2_10, Intrinsic::nvvm_ex2_approx_ftz>},
    {"native_exp2", instruction<Intrinsic::nvvm_ex2_approx_ftz>},
    {"native_log", rough_logarithm<log2_e>},
    {"native_log10", rough_logarithm<log2_10>},
    {"native_log2", instruction<Intrinsic::nvvm_lg2_approx_f>},
    {"native_sin", instruction<Intrinsic::nvvm_sin_approx_f>},
    {"native_cos", instruction<Intrinsic::nvvm_cos_approx_f>},
    {"native_tan", rough_tangent},
    {"native_recip", instruction<Intrinsic::nvvm_rcp_approx_ftz_f>},
    {"native_divide", rough_quotient, When::Always, 2},
    {"native_powr", rough_power, When::Always, 2},
});

// What a value is at least, unless it is NaN.
enum class Least : uint8_t { Unknown, Zero, Normal };

Least least_of(Value* value, unsigned depth = 0) {
  constexpr unsigned max_depth = 8;
  const auto of_sum = [](Least x, Least y) {
    return std::min(x, y) == Least::Unknown ? Least::Unknown : std::max(x, y);
  };
  const APFloat* constant = nullptr;
  if (match(value, m_APFloat(constant)))
    return constant->isNegative() ? Least::Unknown
                                  : (constant->isNormal() ? Least::Normal : Least::Zero);
  if (depth++ == max_depth)
    return Least::Unknown;
  Value* x = nullptr;
  Value* y = nullptr;
  if (match(value, m_FMul(m_Value(x), m_Deferred(x))) || match(value, m_FAbs(m_Value())))
    return Least::Zero;
  if (match(value, m_FAdd(m_Value(x), m_Value(y))))
    return of_sum(least_of(x, depth), least_of(y, depth));
  if (match(value, m_Intrinsic<Intrinsic::fmuladd>(m_Value(x), m_Deferred(x), m_Value(y))) ||
      match(value, m_Intrinsic<Intrinsic::fma>(m_Value(x), m_Deferred(x), m_Value(y))))
    return least_of(y, depth);
  return Least::Unknown;
}

constexpr auto without_denormals = std::to_array<std::pair<Intrinsic::ID, Intrinsic::ID>>({
    {Intrinsic::nvvm_sqrt_approx_f, Intrinsic::nvvm_sqrt_approx_ftz_f},
    {Intrinsic::nvvm_rsqrt_approx_f, Intrinsic::nvvm_rsqrt_approx_ftz_f},
    {Intrinsic::nvvm_lg2_approx_f, Intrinsic::nvvm_lg2_approx_ftz_f},
});

// Then the instruction needs no scaling round it.
bool ignores_denormals(Value* operand, const Function& function) {
  return function.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE() ||
         least_of(operand) == Least::Normal ||
         computeKnownFPClass(operand, function.getDataLayout(), fcSubnormal)
             .isKnownNeverSubnormal();
}

Value* quotient(IRBuilder<>& b, Value* x, Value* y) {
  if (Value* product = product_with_reciprocal(b, x, y))
    return product;
  const bool flushes = b.GetInsertBlock()->getParent()->getDenormalMode(APFloat::IEEEsingle()) !=
                       DenormalMode::getIEEE();
  return b.CreateIntrinsic(flushes ? Intrinsic::nvvm_div_full_ftz : Intrinsic::nvvm_div_full,
                           {x, y});
}

} // namespace

void replace_math_calls(Function& function) {
  compiler::replace_math_calls(function, replacements);
}

void choose_approximations(Function& function) {
  compiler::choose_approximations(function, instruction<Intrinsic::nvvm_sqrt_approx_f>, quotient,
                                  rough_quotient);
}

void finish_math(Function& function, function_ref<Value*(IRBuilder<>&)> zero) {
  for (Instruction* operation : all_of_kind<Instruction>(function)) {
    IRBuilder<> b(operation);
    Value* x = nullptr;
    Value* y = nullptr;
    if (match(operation, m_c_FMul(m_FNeg(m_Value(x)), m_Value(y))))
      operation->replaceAllUsesWith(b.CreateFNeg(b.CreateFMulFMF(x, y, operation)));
    auto* call = dyn_cast<IntrinsicInst>(operation);
    if (call == nullptr || !call->getCalledFunction()->isTargetIntrinsic() ||
        !call->getType()->isFloatTy())
      continue;
    Use& operand = call->getArgOperandUse(call->arg_size() - 1);
    for (const auto& [careful, quick] : without_denormals)
      if (call->getIntrinsicID() == careful && ignores_denormals(operand, function))
        call->setCalledFunction(Intrinsic::getOrInsertDeclaration(function.getParent(), quick));
    if (isa<Constant>(operand))
      operand = b.CreateBitCast(b.CreateOr(zero(b), b.CreateBitCast(operand, b.getInt32Ty())),
                                b.getFloatTy());
  }
}

} // namespace tenon::compiler::ptx
