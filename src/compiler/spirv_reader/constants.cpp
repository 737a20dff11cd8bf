// Constants and specialisation constants.
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

// The bits that the host has given to a specialisation constant of this size.
std::optional<uint64_t> specialized(Reader& r, const Operation& op, uint32_t size) {
  const std::optional<Operands> id = r.binary.decoration(op.result, spv::Decoration::SpecId);
  if (!id)
    return std::nullopt;
  const auto settings = reverse(r.spirv.specializations);
  const auto found = std::ranges::find(settings, (*id)[0], &formats::Specialization::id);
  if (found == settings.end())
    return std::nullopt;
  require(found->value.size() == size, "specialisation constant " + Twine(found->id) + " has " +
                                           Twine(size) + " bytes, but was given " +
                                           Twine(found->value.size()));
  uint64_t bits = 0;
  std::memcpy(&bits, found->value.data(), size);
  return bits;
}

template <bool Default>
Value* boolean(Reader& r, const Operation& op) {
  return r.getInt1(specialized(r, op, 1).value_or(Default) != 0);
}

Value* scalar(Reader& r, const Operation& op) {
  Type* type = r.types[op.type];
  const unsigned width = type->getScalarSizeInBits();
  require(width >= 8 && !type->isVectorTy(), "its type is not a number's");
  const uint64_t bits =
      specialized(r, op, width / 8).value_or(Make_64(width > 32 ? op[1] : 0, op[0]));
  return r.CreateBitCast(r.getIntN(width, bits & maxUIntN(width)), type);
}

Value* composite(Reader& r, const Operation& op) {
  Type* type = r.types[op.type];
  SmallVector<Constant*> parts;
  for (const auto [index, id] : enumerate(op)) {
    parts.push_back(r.constant(id));
    require(parts.back()->getType() == r.types[r.types.member(op.type, index)],
            "a part has the wrong type");
  }
  if (auto* record = dyn_cast<StructType>(type); record && parts.size() == record->getNumElements())
    return ConstantStruct::get(record, parts);
  if (auto* array = dyn_cast<ArrayType>(type); array && parts.size() == array->getNumElements())
    return ConstantArray::get(array, parts);
  require(type->isVectorTy() && parts.size() == lanes_of(type), "it has the wrong number of parts");
  return ConstantVector::get(parts);
}

// The builder folds what has constant operands.
Value* constant_operation(Reader& r, const Operation& op) {
  require(op.as<Op>(0) != Op::OpSpecConstantOp, "it names itself as its operation");
  r.translate({op.from(1), op.as<Op>(0), op.type, op.result});
  return r.constant(op.result);
}

constexpr auto translators = std::to_array<Translator>({
    {Op::OpConstantTrue, boolean<true>},
    {Op::OpConstantFalse, boolean<false>},
    {Op::OpConstant, scalar},
    {Op::OpConstantComposite, composite},
    {Op::OpSpecConstantTrue, boolean<true>},
    {Op::OpSpecConstantFalse, boolean<false>},
    {Op::OpSpecConstant, scalar},
    {Op::OpSpecConstantComposite, composite},
    {Op::OpSpecConstantOp, constant_operation},
    {Op::OpConstantNull, TRANSLATE(Constant::getNullValue(r.types.sized(op.type)))},
    {Op::OpUndef, TRANSLATE(UndefValue::get(r.types.sized(op.type)))},
    {Op::OpConstantSampler, TRANSLATE(nullptr)}, // Made at each use.
});

} // namespace

std::span<const Translator> constant_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
