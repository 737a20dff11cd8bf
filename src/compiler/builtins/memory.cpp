// vload, vstore and their half-precision forms.
#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

// The elements that a call reads or writes. Three are accessed one by one, because a target may
// treat a three-element vector as four.
class Elements {
public:
  Elements(Body& b, Value* pointer, Value* offset, Type* element, unsigned lanes)
      : b_(b), element_(element), lanes_(lanes) {
    const bool aligned = b.signature.stem.ends_with("a_half");
    const uint64_t stride = aligned ? PowerOf2Ceil(lanes) : lanes;
    address_ = b.CreateInBoundsGEP(ArrayType::get(element, stride), pointer, offset);
    alignment_ = Align(element->getScalarSizeInBits() / 8);
  }

  Value* load() {
    if (lanes_ != 1 && lanes_ != 3)
      return b_.CreateAlignedLoad(FixedVectorType::get(element_, lanes_), address_, alignment_);
    SmallVector<Value*, 3> values;
    for (unsigned index = 0; index < lanes_; ++index)
      values.push_back(b_.CreateAlignedLoad(element_, address_of(index), alignment_));
    return b_.from_lanes(values);
  }

  void store(Value* value) {
    if (lanes_ != 3) {
      b_.CreateAlignedStore(value, address_, alignment_);
      return;
    }
    for (unsigned index = 0; index < lanes_; ++index)
      b_.CreateAlignedStore(b_.lane(value, index), address_of(index), alignment_);
  }

private:
  Value* address_of(unsigned index) {
    return b_.CreateConstInBoundsGEP1_32(element_, address_, index);
  }

  Body& b_;
  Type* element_;
  unsigned lanes_;
  Value* address_;
  Align alignment_;
};

Value* load(Body& b) {
  Type* element = b.type_of({b.generic.scalar});
  return Elements(b, b.y(), b.x(), element, b.signature.named_type.lanes).load();
}

Value* store(Body& b, Value* value) {
  Elements(b, b.z(), b.y(), value->getType()->getScalarType(), b.generic.lanes).store(value);
  return nullptr;
}

Value* load_half(Body& b) {
  const unsigned lanes = b.signature.named_type.lanes;
  Value* bits = Elements(b, b.y(), b.x(), b.getInt16Ty(), lanes).load();
  Value* value = b.CreateBitCast(bits, b.type_of({Scalar::Half, lanes}));
  return convert_real(b, value, b.getFloatTy(), Rounding::Default);
}

Value* store_half(Body& b) {
  return store(b, b.as_bits(convert_real(b, b.x(), b.getHalfTy(), b.signature.rounding)));
}

constexpr Overloads table[] = {
    {"vload", numbers, "zP", load},
    {"vstore", numbers, "Tzp", [](Body& b) { return store(b, b.x()); }},
    {"vload_half vloada_half", only(Scalar::Half), "zP", load_half},
    {"vstore_half vstorea_half", reals, "Tzp", store_half},
    // Only a hint, and processors fetch ahead by themselves.
    {"prefetch", numbers, "Pz", [](Body&) -> Value* { return nullptr; }},
};

} // namespace

std::span<const Overloads> memory_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
