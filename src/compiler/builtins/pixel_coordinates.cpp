#include "compiler/builtins/pixel_coordinates.h"

#include <cmath>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;
using namespace PatternMatch;

// No image that takes a sampler is 2^16 pixels wide. Below 2^17 floats hold all 64ths, so a few
// sums with such shifts are exact.
constexpr int64_t far_outside = 1 << 17;
constexpr float steps_per_pixel = 64;
constexpr float largest_shift = 1024;
constexpr unsigned max_steps = 8;

Value* element_of(Value* value, unsigned lane) {
  Value* element = value->getType()->isVectorTy() ? findScalarElement(value, lane) : nullptr;
  return element != nullptr ? element : value;
}

std::optional<float> as_shift(Value* value, unsigned lane) {
  const auto* constant = dyn_cast<ConstantFP>(element_of(value, lane));
  if (constant == nullptr)
    return std::nullopt;
  const float shift = constant->getValue().convertToFloat();
  const bool is_exact = std::fmod(shift * steps_per_pixel, 1.0F) == 0;
  return is_exact && std::abs(shift) <= largest_shift ? std::optional(shift) : std::nullopt;
}

Value* bounded_source(IRBuilder<>& builder, CastInst& conversion, unsigned lane) {
  Value* integer = conversion.getOperand(0);
  if (integer->getType()->isVectorTy())
    integer = builder.CreateExtractElement(integer, lane);
  const bool is_signed = isa<SIToFPInst>(conversion);
  if (integer->getType()->getIntegerBitWidth() < 32)
    return builder.CreateIntCast(integer, builder.getInt32Ty(), is_signed);
  const auto limit = [&](Intrinsic::ID extreme, int64_t bound) {
    integer = builder.CreateBinaryIntrinsic(extreme, integer,
                                            ConstantInt::getSigned(integer->getType(), bound));
  };
  if (is_signed)
    limit(Intrinsic::smax, -far_outside);
  limit(is_signed ? Intrinsic::smin : Intrinsic::umin, far_outside);
  return builder.CreateTrunc(integer, builder.getInt32Ty());
}

} // namespace

std::optional<ShiftedInteger> as_shifted_integer(IRBuilder<>& builder, Value& coordinates,
                                                 unsigned lane) {
  Value* value = &coordinates;
  float shift = 0;
  for (unsigned step = 0; step < max_steps; ++step) {
    value = element_of(value, lane);
    if (isa<SIToFPInst, UIToFPInst>(value))
      return ShiftedInteger{bounded_source(builder, *cast<CastInst>(value), lane), shift};
    Value* left = nullptr;
    Value* right = nullptr;
    if (uint64_t index = 0; match(value, m_ExtractElt(m_Value(left), m_ConstantInt(index)))) {
      lane = index;
    } else if (match(value, m_CombineOr(m_FAdd(m_Value(left), m_Value(right)),
                                        m_FSub(m_Value(left), m_Value(right))))) {
      const bool adds = cast<Operator>(value)->getOpcode() == Instruction::FAdd;
      if (adds && isa<Constant>(left))
        std::swap(left, right);
      const std::optional<float> term = as_shift(right, lane);
      if (!term)
        break;
      shift += adds ? *term : -*term;
    } else {
      break;
    }
    value = left;
  }
  return std::nullopt;
}

} // namespace tenon::compiler::builtins
