#include "compiler/targets/visa/values.h"

namespace tenon::compiler::visa {

using namespace llvm;

code::Type exact_type(const Type& type, bool is_signed) {
  using enum code::Type;
  if (type.isFloatingPointTy())
    return type.isHalfTy() ? HF : type.isFloatTy() ? F : DF;
  constexpr std::array<std::array<code::Type, 2>, 4> integers{{{UB, B}, {UW, W}, {UD, D}, {UQ, Q}}};
  return type.isIntegerTy(1) ? D : integers[Log2_32(type.getIntegerBitWidth() / 8)][is_signed];
}

code::Type stored_type(const Type& type) {
  return type.getPrimitiveSizeInBits() < 32 ? code::Type::D : exact_type(type, true);
}

code::Immediate immediate(code::Type type, uint64_t bits) {
  using enum code::Type;
  const unsigned width = 8 * code::size_of(type);
  if (type == B || type == W)
    return {type, static_cast<uint32_t>(SignExtend64(bits, width))};
  return {type, bits & maskTrailingOnes<uint64_t>(width)};
}

Place Values::place_of(const Value* value) {
  if (const auto found = places_.find(value); found != places_.end())
    return found->second;
  const PHINode* phi = flow_.phi_to_write(*cast<Instruction>(value));
  const Place place = phi != nullptr
                          ? place_of(phi)
                          : as_.temporary(stored_type(*value->getType()), is_uniform(value));
  return places_[value] = place;
}

code::Operand Values::source(const Value* value, code::Type type, code::Modifier modifier) {
  if (!isa<Constant>(value) || modifier != code::Modifier::None)
    return as_.source(in_variable(value), type, modifier);
  if (const auto* integer = dyn_cast<ConstantInt>(value))
    return immediate(type, integer->getSExtValue());
  const auto* real = dyn_cast<ConstantFP>(value);
  return immediate(type, real != nullptr ? real->getValue().bitcastToAPInt().getZExtValue() : 0);
}

Place Values::in_variable(const Value* value) {
  if (!isa<Constant>(value))
    return place_of(value);
  const Place place = as_.scalar(stored_type(*value->getType()));
  copy(place, value);
  return place;
}

void Values::copy(Place to, const Value* value, code::Execution execution) {
  const code::Type type = stored_type(*value->getType());
  as_.compute(code::Opcode::Mov, to, type, {source(value)}).execution = execution;
}

} // namespace tenon::compiler::visa
