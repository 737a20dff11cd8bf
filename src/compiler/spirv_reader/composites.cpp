// Vectors, arrays and structs as values.
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

// Copying part by part takes an instruction or two for each.
constexpr uint64_t max_copied_parts = 1 << 16;

uint64_t part_count(Type* type) {
  if (type->isVectorTy())
    return lanes_of(type);
  if (type->isArrayTy())
    return type->getArrayNumElements();
  return type->isStructTy() ? type->getStructNumElements() : 0;
}

Value* part_of(Reader& r, Value* whole, uint32_t index) {
  require(index < part_count(whole->getType()), "an index is out of range");
  return whole->getType()->isVectorTy() ? r.CreateExtractElement(whole, index)
                                        : r.CreateExtractValue(whole, index);
}

Value* with_part(Reader& r, Value* whole, uint32_t index, Value* part) {
  Type* type = whole->getType();
  require(index < part_count(type) &&
              part->getType() == GetElementPtrInst::getTypeAtIndex(type, index),
          "a part does not fit");
  return type->isVectorTy() ? r.CreateInsertElement(whole, part, index)
                            : r.CreateInsertValue(whole, part, index);
}

Value* extract(Reader& r, const Operation& op) {
  Value* value = r.value(op[0]);
  for (const uint32_t index : op.from(1))
    value = part_of(r, value, index);
  return value;
}

Value* insert(Reader& r, Value* part, Value* whole, Operands path) {
  if (path.size() > 1)
    part = insert(r, part, part_of(r, whole, path[0]), path.from(1));
  return with_part(r, whole, path[0], part);
}

Value* construct(Reader& r, const Operation& op) {
  Value* whole = PoisonValue::get(r.types.sized(op.type));
  uint32_t next = 0;
  for (const Id id : op) {
    Value* part = r.value(id);
    if (whole->getType()->isVectorTy() && part->getType()->isVectorTy())
      for (unsigned lane = 0; lane < lanes_of(part->getType()); ++lane)
        whole = with_part(r, whole, next++, part_of(r, part, lane));
    else
      whole = with_part(r, whole, next++, part);
  }
  return whole;
}

Value* shuffle(Reader& r, const Operation& op) {
  constexpr uint32_t undefined = 0xFFFFFFFF;
  Value* first = r.value(op[0]);
  Value* second = r.value(op[1]);
  Type* type = r.types[op.type];
  const unsigned split = lanes_of(first->getType());
  return r.join_lanes(type, [&](unsigned lane) -> Value* {
    const uint32_t source = op[2 + lane];
    if (source == undefined)
      return UndefValue::get(type->getScalarType());
    return source < split ? part_of(r, first, source) : part_of(r, second, source - split);
  });
}

// Types that match logically differ only where one is packed.
Value* copy_as(Reader& r, Value* value, Type* type, uint64_t& parts) {
  if (value->getType() == type)
    return value;
  require(part_count(type) != 0, "the types do not match");
  Value* copy = PoisonValue::get(type);
  for (uint32_t index = 0; index < part_count(type); ++index) {
    require(++parts <= max_copied_parts, "the value has too many parts");
    Type* wanted = GetElementPtrInst::getTypeAtIndex(type, index);
    copy = with_part(r, copy, index, copy_as(r, part_of(r, value, index), wanted, parts));
  }
  return copy;
}

Value* copy_logically(Reader& r, const Operation& op) {
  uint64_t parts = 0;
  return copy_as(r, r.value(op[0]), r.types[op.type], parts);
}

constexpr auto translators = std::to_array<Translator>({
    {Op::OpCompositeExtract, extract},
    {Op::OpCompositeInsert, TRANSLATE(insert(r, r.value(op[0]), r.value(op[1]), op.from(2)))},
    {Op::OpCompositeConstruct, construct},
    {Op::OpVectorShuffle, shuffle},
    {Op::OpVectorExtractDynamic,
     TRANSLATE(r.CreateExtractElement(r.value(op[0]), r.scalar(op[1], 32)))},
    {Op::OpVectorInsertDynamic,
     TRANSLATE(r.CreateInsertElement(r.value(op[0]), r.value(op[1]), r.scalar(op[2], 32)))},
    {Op::OpCopyObject, TRANSLATE(r.value(op[0]))},
    {Op::OpCopyLogical, copy_logically},
    {Op::OpExpectKHR, TRANSLATE(r.value(op[0]))},
    {Op::OpAssumeTrueKHR, TRANSLATE(nullptr)},
});

} // namespace

std::span<const Translator> composite_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
