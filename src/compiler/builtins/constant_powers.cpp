#include "compiler/builtins/constant_powers.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

// Either takes seven roundings, counting each as often as it is multiplied in.
constexpr int lowest_exponent = -4;
constexpr int highest_exponent = 8;

std::optional<double> constant_value(Value* value) {
  using namespace PatternMatch;
  if (const APInt* integer = nullptr; match(value, m_APInt(integer)))
    return integer->signedRoundToDouble();
  if (const APFloat* real = nullptr; match(value, m_APFloat(real)))
    return real->convertToDouble();
  return std::nullopt;
}

Value* multiply_out(IRBuilder<>& b, Value* x, int exponent) {
  if (exponent == 0)
    return ConstantFP::get(x->getType(), 1);
  // The reciprocal comes first, or a result among the denormals would overflow on the way.
  if (exponent < 0)
    return multiply_out(b, b.CreateFDiv(ConstantFP::get(x->getType(), 1), x), -exponent);
  if (exponent == 1)
    return x;
  Value* root = multiply_out(b, x, exponent / 2);
  Value* square = b.CreateFMul(root, root);
  return exponent % 2 == 0 ? square : b.CreateFMul(square, x);
}

// Unlike `sqrt`, it gives +0 for -0 and +infinity for -infinity.
Value* power_of_one_half(IRBuilder<>& b, Value* x) {
  Value* root = b.CreateUnaryIntrinsic(Intrinsic::fabs, b.CreateUnaryIntrinsic(Intrinsic::sqrt, x));
  return b.CreateSelect(b.CreateFCmpOEQ(x, ConstantFP::getInfinity(x->getType(), true)),
                        ConstantFP::getInfinity(x->getType()), root);
}

Value* expand(CallInst& call, double exponent) {
  IRBuilder<> b(&call);
  if (exponent == 0.5)
    return power_of_one_half(b, call.getArgOperand(0));
  if (exponent >= lowest_exponent && exponent <= highest_exponent &&
      exponent == std::trunc(exponent))
    return multiply_out(b, call.getArgOperand(0), static_cast<int>(exponent));
  return nullptr;
}

} // namespace

void expand_constant_powers(Function& function, const Signature& signature) {
  // A half is allowed only 4 ULP.
  if (!is_contained({"pow", "pown"}, signature.stem) ||
      signature.parameters[0].scalar == Scalar::Half)
    return;
  for (User* user : make_early_inc_range(function.users())) {
    auto* call = dyn_cast<CallInst>(user);
    if (call == nullptr || call->getCalledFunction() != &function)
      continue;
    const std::optional<double> exponent = constant_value(call->getArgOperand(1));
    if (Value* result = exponent ? expand(*call, *exponent) : nullptr)
      replace(*call, result);
  }
}

} // namespace tenon::compiler::builtins
