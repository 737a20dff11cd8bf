#include "compiler/targets/ptx/math.h"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/KnownFPClass.h>

#include "compiler/ir.h"
#include "compiler/targets/common/math_calls.h"

namespace tenon::compiler::ptx {

using namespace llvm;
using namespace PatternMatch;

namespace {

using enum Replacement::When;

template <Intrinsic::ID id>
Value* instruction(IRBuilder<>& b, Value* x, Value* /*y*/) {
  return b.CreateIntrinsic(b.getFloatTy(), id, {x});
}

// The base is 2.
constexpr LaneCode exponential = instruction<Intrinsic::nvvm_ex2_approx>;
constexpr LaneCode flushing_exponential = instruction<Intrinsic::nvvm_ex2_approx_ftz>;
constexpr LaneCode logarithm = instruction<Intrinsic::nvvm_lg2_approx_f>;

constexpr LaneCode sine = instruction<Intrinsic::nvvm_sin_approx_f>;
constexpr LaneCode cosine = instruction<Intrinsic::nvvm_cos_approx_f>;

Value* rough_quotient(IRBuilder<>& b, Value* x, Value* y) {
  return b.CreateIntrinsic(Intrinsic::nvvm_div_approx_f, {x, y});
}

constexpr auto replacements = std::to_array<Replacement>({
    {"exp", rough_exponential<log2_e, exponential>, Relaxed},
    {"log", rough_logarithm<log2_e, logarithm>, Relaxed},
    {"log2", logarithm, Relaxed},
    {"sin", sine, Relaxed},
    {"cos", cosine, Relaxed},
    {"sqrt", inexact_root, Inexact},
    {"half_sqrt", inexact_root},
    {"native_sqrt", instruction<Intrinsic::nvvm_sqrt_approx_ftz_f>},
    {"rsqrt half_rsqrt", instruction<Intrinsic::nvvm_rsqrt_approx_f>},
    {"native_rsqrt", instruction<Intrinsic::nvvm_rsqrt_approx_ftz_f>},
    {"exp", accurate_exponential<log2_e, flushing_exponential>},
    {"exp10", accurate_exponential<log2_10, flushing_exponential>},
    {"exp2 half_exp2", exponential},
    {"half_exp", rough_exponential<log2_e, exponential>},
    {"half_exp10", rough_exponential<log2_10, exponential>},
    {"native_exp", rough_exponential<log2_e, flushing_exponential>},
    {"native_exp10", rough_exponential<log2_10, flushing_exponential>},
    {"native_exp2", flushing_exponential},
    {"native_log", rough_logarithm<log2_e, logarithm>},
    {"native_log10", rough_logarithm<log2_10, logarithm>},
    {"native_log2", logarithm},
    {"native_sin", sine},
    {"native_cos", cosine},
    {"native_tan", rough_tangent<sine, cosine, rough_quotient>},
    {"native_recip", instruction<Intrinsic::nvvm_rcp_approx_ftz_f>},
    {"native_divide", rough_quotient, Always, 2},
    {"native_powr", rough_power<flushing_exponential, logarithm>, Always, 2},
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

bool flushes_denormals(const Function& function) {
  return function.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE();
}

// Then the instruction needs no scaling round it.
bool ignores_denormals(Value* operand, const Function& function) {
  return flushes_denormals(function) || least_of(operand) == Least::Normal ||
         computeKnownFPClass(operand, function.getDataLayout(), fcSubnormal)
             .isKnownNeverSubnormal();
}

Value* quotient(IRBuilder<>& b, Value* x, Value* y) {
  if (Value* product = product_with_reciprocal(b, x, y))
    return product;
  const bool flushes = flushes_denormals(*b.GetInsertBlock()->getParent());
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
