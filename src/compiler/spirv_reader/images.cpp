// Images and samplers.
#include "abi/sampler.h"
#include "compiler/image_types.h"
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

// OpenCL C numbers orders and types as SPIR-V does, but from these.
constexpr uint32_t first_channel_order = 0x10B0;
constexpr uint32_t first_channel_type = 0x10D0;

const ImageShape& shape_of(Value* image) {
  const ImageShape* shape = image_shape_of(*image->getType());
  require(shape != nullptr, "this type of image is not supported");
  return *shape;
}

// Cuts a vector short or fills it with zeros.
Value* with_lanes(Reader& r, Value* value, unsigned lanes) {
  Type* scalar = value->getType()->getScalarType();
  const unsigned given = lanes_of(value->getType());
  require(scalar->isIntegerTy() || scalar->isFloatingPointTy(), "an operand is not a number");
  if (given == lanes)
    return value;
  Type* type = lanes == 1 ? scalar : FixedVectorType::get(scalar, lanes);
  return r.join_lanes(type, [&](unsigned lane) -> Value* {
    if (lane >= given)
      return Constant::getNullValue(scalar);
    return given == 1 ? value : r.CreateExtractElement(value, lane);
  });
}

Typed coordinates(Reader& r, const ImageShape& shape, Id id) {
  return {with_lanes(r, r.value(id), PowerOf2Ceil(shape.coordinates()))};
}

// The integer functions follow the sign of the image's format, which SPIR-V leaves open.
StringRef colour_suffix(Type* colour) {
  Type* scalar = colour->getScalarType();
  require(scalar->isHalfTy() || scalar->isFloatTy() || scalar->isIntegerTy(32),
          "a colour cannot have that type");
  return scalar->isHalfTy() ? "h" : scalar->isFloatTy() ? "f" : "i";
}

Value* read(Reader& r, const Operation& op, Value* sampler) {
  Value* image = r.value(op[0]);
  const ImageShape& shape = shape_of(image);
  Type* wanted = r.types[op.type];
  const StringRef suffix = colour_suffix(wanted);
  SmallVector<Typed, 3> arguments{{image}, coordinates(r, shape, op[1])};
  if (sampler != nullptr)
    arguments.insert(arguments.begin() + 1, {sampler});
  Type* scalar = wanted->getScalarType();
  Value* colour = r.call("read_image" + suffix,
                         shape.is_depth ? scalar : FixedVectorType::get(scalar, 4), arguments);
  return with_lanes(r, colour, lanes_of(wanted));
}

// An image has one level of detail, so that operand can only be 0.
Value* sample(Reader& r, const Operation& op) {
  const Operation& pair = r.binary.definition(op[0]);
  require(pair.opcode == Op::OpSampledImage, "its image does not come from an OpSampledImage");
  return read(r, op, r.value(pair[1]));
}

Value* write(Reader& r, const Operation& op) {
  Value* image = r.value(op[0]);
  const ImageShape& shape = shape_of(image);
  Value* colour = with_lanes(r, r.value(op[2]), shape.is_depth ? 1 : 4);
  return r.call("write_image" + colour_suffix(colour->getType()), r.getVoidTy(),
                {{image}, coordinates(r, shape, op[1]), {colour}});
}

Value* size(Reader& r, const Operation& op) {
  static constexpr auto sides = std::to_array<StringLiteral>({"width", "height", "depth"});
  Value* image = r.value(op[0]);
  const unsigned dimensions = shape_of(image).axes;
  Type* type = r.types[op.type];
  return r.join_lanes(type, [&](unsigned lane) {
    Value* length = lane < dimensions
                        ? r.call("get_image_" + sides.at(lane), r.getInt32Ty(), {{image}})
                        : r.call("get_image_array_size", r.getInt64Ty(), {{image}});
    return r.CreateZExtOrTrunc(length, type->getScalarType());
  });
}

Value* format(Reader& r, const Operation& op, StringRef function, uint32_t first) {
  Value* number = r.call(function, r.getInt32Ty(), {{r.value(op[0])}});
  return r.CreateZExtOrTrunc(r.CreateSub(number, r.getInt32(first)), r.types[op.type]);
}

constexpr auto translators = std::to_array<Translator>({
    {Op::OpSampledImage, TRANSLATE(r.value(op[0]))},
    {Op::OpImage, TRANSLATE(r.value(op[0]))},
    {Op::OpImageSampleExplicitLod, sample},
    {Op::OpImageRead, TRANSLATE(read(r, op, nullptr))},
    {Op::OpImageWrite, write},
    {Op::OpImageQuerySize, size},
    {Op::OpImageQuerySizeLod, size},
    {Op::OpImageQueryOrder,
     TRANSLATE(format(r, op, "get_image_channel_order", first_channel_order))},
    {Op::OpImageQueryFormat,
     TRANSLATE(format(r, op, "get_image_channel_data_type", first_channel_type))},
});

} // namespace

Value* make_sampler(Reader& r, const Operation& constant) {
  const uint32_t bits = abi::sampler_bits(static_cast<abi::Addressing>(constant[0]),
                                          constant[1] != 0, constant[2] != 0);
  return r.call_unmangled(sampler_from_bits, r.types[constant.type], {r.getInt32(bits)});
}

std::span<const Translator> image_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
