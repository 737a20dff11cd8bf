#include "compiler/targets/common/math_calls.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/builtins/signature.h"
#include "compiler/ir.h"

namespace tenon::compiler {

using namespace llvm;
using namespace PatternMatch;

namespace {

const Replacement* replacement_for(const CallInst& call, std::span<const Replacement> replacements,
                                   bool is_relaxed) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() ||
      !call.getType()->getScalarType()->isFloatTy() ||
      any_of(call.args(), [&](const Value* value) { return value->getType() != call.getType(); }))
    return nullptr;
  const auto signature = builtins::parse_signature(callee->getName());
  if (!signature)
    return nullptr;
  const auto found = find_if(replacements, [&](const Replacement& each) {
    return is_contained(split(each.names, ' '), signature->stem) &&
           each.operands == call.arg_size() &&
           (each.when != Replacement::When::Relaxed || is_relaxed) &&
           (each.when != Replacement::When::Inexact || may_approximate(call));
  });
  return found != replacements.end() ? &*found : nullptr;
}

} // namespace

bool may_approximate(const Value& value) {
  const auto* operation = dyn_cast<FPMathOperator>(&value);
  return operation != nullptr && value.getType()->getScalarType()->isFloatTy() &&
         operation->getFPAccuracy() >= approximation_error;
}

void replace_by_lane(Instruction& old, Value* x, Value* y,
                     function_ref<Value*(IRBuilder<>&, Value*, Value*)> generate) {
  IRBuilder<> b(&old);
  Value* result = PoisonValue::get(old.getType());
  if (const auto* vector = dyn_cast<FixedVectorType>(old.getType())) {
    for (const unsigned lane : seq(vector->getNumElements())) {
      Value* first = b.CreateExtractElement(x, lane);
      result =
          b.CreateInsertElement(result, generate(b, first, b.CreateExtractElement(y, lane)), lane);
    }
  } else {
    result = generate(b, x, y);
  }
  replace(old, result);
}

void replace_math_calls(Function& function, std::span<const Replacement> replacements) {
  const bool is_relaxed = has_relaxed_math(*function.getParent());
  for (CallInst* call : all_of_kind<CallInst>(function))
    if (const Replacement* replacement = replacement_for(*call, replacements, is_relaxed))
      replace_by_lane(*call, call->getArgOperand(0), call->getArgOperand(call->arg_size() - 1),
                      replacement->generate);
}

Value* inexact_root(IRBuilder<>& b, Value* x, Value* /*y*/) {
  CallInst* call = b.CreateIntrinsic(Intrinsic::sqrt, {x->getType()}, {x});
  call->setMetadata(LLVMContext::MD_fpmath,
                    MDBuilder(b.getContext()).createFPMath(approximation_error));
  return call;
}

// base^x = 2^n * 2^(x * log2(base) - n), where the second exponent keeps the product's low bits.
// With n held to the normal range, the last product gives denormals, zero and infinity.
Value* exponential_in_parts(IRBuilder<>& b, Value* x, double log2_base, LaneCode exp2) {
  constexpr double rounder = 0x1.8p23 + 127; // The sum's low bits are then n, biased.
  const auto high = static_cast<float>(log2_base);
  Value* rounded = fused(b, x, real(b, high), real(b, rounder));
  rounded = b.CreateMinNum(b.CreateMaxNum(rounded, real(b, rounder - 126)), real(b, rounder + 127));
  Value* rest = fused(b, x, real(b, high), b.CreateFSub(real(b, rounder), rounded));
  // For both bases the low part is positive, so an infinite x stays infinite.
  rest = fused(b, x, real(b, log2_base - high), rest);
  Value* scale =
      b.CreateBitCast(b.CreateShl(b.CreateBitCast(rounded, b.getInt32Ty()), 23), b.getFloatTy());
  return b.CreateFMul(exp2(b, rest, nullptr), scale);
}

Value* product_with_reciprocal(IRBuilder<>& b, Value* x, Value* y) {
  const APFloat* divisor = nullptr;
  if (match(y, m_APFloat(divisor)) && divisor->isNormal())
    if (const APFloat inverse = APFloat(1.0F) / *divisor; inverse.isNormal())
      return b.CreateFMul(x, ConstantFP::get(b.getContext(), inverse));
  return nullptr;
}

void choose_approximations(Function& function, LaneCode root, LaneCode quotient,
                           LaneCode rough_quotient) {
  for (Instruction* operation : all_of_kind<Instruction>(function)) {
    Value* x = nullptr;
    Value* y = nullptr;
    if (!may_approximate(*operation))
      continue;
    if (Value* folded = simplifyInstruction(operation, function.getDataLayout()))
      operation->replaceAllUsesWith(folded);
    else if (match(operation, m_Sqrt(m_Value(x))))
      replace_by_lane(*operation, x, x, root);
    else if (match(operation, m_FDiv(m_Value(x), m_Value(y))))
      replace_by_lane(*operation, x, y, operation->hasApproxFunc() ? rough_quotient : quotient);
  }
}

} // namespace tenon::compiler
