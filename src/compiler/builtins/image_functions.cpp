// Addressing and filtering, as the specification's chapter on them has it. No access leaves the
// image: where that is undefined, reads are clamped to the edge and writes are dropped.
//
// Indices are signed 32-bit numbers that cannot overflow, and clamps are min and max, which the CPU
// target can see to be contiguous for neighbouring coordinates.
#include "compiler/builtins/image_functions.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Module.h>

#include "abi/sampler.h"
#include "compiler/builtins/groups.h"
#include "compiler/builtins/pixel_coordinates.h"
#include "compiler/builtins/pixels.h"
#include "compiler/image_types.h"
#include "compiler/ir.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

constexpr unsigned layer_axis = 2;

// The body's arguments are the image's fields, the sampler, and then the function's others.
class Image {
public:
  Image(Body& b, const ImageShape& shape, Type* result) : b(b), shape(shape), result(result) {}

  Value* operator[](ImageField field) const { return b.args[to_underlying(field)]; }
  Value* sampler() const { return b.args[image_field_count]; }
  Value* coordinate(unsigned axis) const { return b.lane(b.args[image_field_count + 1], axis); }
  Value* written() const { return b.args[image_field_count + 2]; }
  Value* extent(unsigned axis) const { return b.args[to_underlying(ImageField::Width) + axis]; }

  PixelFormat format() const {
    return {(*this)[ImageField::Order], (*this)[ImageField::Type], (*this)[ImageField::PixelSize]};
  }

  // Which of the three extents a coordinate runs along.
  unsigned axis_of(unsigned coordinate) const {
    return coordinate < shape.axes ? coordinate : layer_axis;
  }

  Value* clamped(Value* index, unsigned axis) const {
    Value* last = b.CreateNSWSub(extent(axis), b.getInt32(1));
    Value* positive = b.CreateBinaryIntrinsic(Intrinsic::smax, index, b.getInt32(0));
    return b.CreateBinaryIntrinsic(Intrinsic::smin, positive, last);
  }

  Value* contains(Value* index, unsigned axis) const {
    return b.CreateICmpULT(index, extent(axis));
  }

  // Of the pixel with these indices, one for each coordinate.
  Value* address(ArrayRef<Value*> indices) const {
    Value* slice = (*this)[ImageField::Pixels];
    Value* pixel = indices[0];
    for (const unsigned coordinate : seq<unsigned>(1, indices.size())) {
      Value* index = indices[coordinate];
      if (axis_of(coordinate) == layer_axis)
        slice = step(slice, index, (*this)[ImageField::SlicePitch]);
      else
        pixel = b.CreateNSWAdd(b.CreateNSWMul(index, (*this)[ImageField::RowPitch]), pixel);
    }
    if (const auto* size = dyn_cast<ConstantInt>(format().size))
      return b.CreateInBoundsGEP(ArrayType::get(b.getInt8Ty(), size->getZExtValue()), slice,
                                 b.CreateSExt(pixel, b.getInt64Ty()));
    return step(slice, pixel, b.CreateZExt(format().size, b.getInt64Ty()));
  }

  Body& b;
  const ImageShape& shape;
  Type* result;
  std::array<std::optional<ShiftedInteger>, 3> shifted_coordinates{};

private:
  Value* step(Value* pointer, Value* count, Value* bytes) const {
    return b.CreateInBoundsPtrAdd(pointer,
                                  b.CreateNSWMul(b.CreateSExt(count, b.getInt64Ty()), bytes));
  }
};

// ---- Reads ----

// A pixel's place along one coordinate.
struct Tap {
  Value* index;
  Value* is_inside;
};

class Reader {
public:
  Reader(const Image& image, Scalar colour)
      : b_(image.b), image_(image), colour_(colour),
        has_real_coordinates_(image.coordinate(0)->getType()->isFloatTy()),
        is_normalized_(has_real_coordinates_ ? is_set(abi::sampler_normalized) : b_.getFalse()),
        has_border_(addresses_by(abi::sampler_bits(abi::Addressing::Clamp))),
        repeats_(both(is_normalized_, addresses_by(abi::sampler_bits(abi::Addressing::Repeat)))),
        mirrors_(both(is_normalized_,
                      addresses_by(abi::sampler_bits(abi::Addressing::MirroredRepeat)))) {}

  Value* read() {
    taps_.resize(image_.shape.coordinates());
    if (image_.shape.is_array)
      taps_.back() = {layer(), b_.getTrue()};
    const bool can_filter = has_real_coordinates_ && colour_ == Scalar::Float;
    return b_.choose(can_filter ? is_set(abi::sampler_linear) : b_.getFalse(),
                     [&](bool is_linear) { return is_linear ? linear() : nearest(); });
  }

private:
  // Each axis's two pixels, and the weight of the second.
  struct Span {
    std::array<Tap, 2> taps;
    Value* weight;
  };

  Value* real(double value) const { return ConstantFP::get(b_.getFloatTy(), value); }
  Value* both(Value* first, Value* second) const {
    return first == b_.getTrue()    ? second
           : second == b_.getTrue() ? first
                                    : b_.CreateAnd(first, second);
  }
  Value* is_set(uint32_t bit) const {
    return b_.CreateIsNotNull(b_.CreateAnd(image_.sampler(), bit));
  }
  Value* addresses_by(uint32_t mode) const {
    return b_.CreateICmpEQ(b_.CreateAnd(image_.sampler(), abi::sampler_addressing_mask),
                           b_.getInt32(mode));
  }
  Value* real_extent(unsigned axis) const {
    return b_.CreateSIToFP(image_.extent(axis), b_.getFloatTy());
  }

  // For a whole number; one far outside, or NaN, becomes one just outside.
  Value* to_index(Value* whole, unsigned axis) const {
    Value* lowest = b_.choose(repeats_, [&](bool repeats) { return real(repeats ? -1 : -2); });
    return b_.CreateFPToSI(b_.at_most(b_.at_least(whole, lowest), real_extent(axis)),
                           b_.getInt32Ty());
  }

  Value* layer() const {
    Value* index = image_.coordinate(image_.shape.axes);
    if (has_real_coordinates_)
      index = to_index(b_.unary(Intrinsic::roundeven, index), layer_axis);
    return image_.clamped(index, layer_axis);
  }

  Value* unnormalized(unsigned axis) const {
    Value* given = image_.coordinate(axis);
    const auto changed_if = [&](Value* condition, Value* value, function_ref<Value*()> change) {
      return b_.choose(condition, [&](bool holds) { return holds ? change() : value; });
    };
    Value* repeated = changed_if(
        repeats_, given, [&] { return b_.CreateFSub(given, b_.unary(Intrinsic::floor, given)); });
    Value* folded = changed_if(mirrors_, repeated, [&] {
      Value* periods = b_.unary(Intrinsic::roundeven, b_.CreateFMul(given, real(0.5)));
      return b_.unary(Intrinsic::fabs, b_.mad(periods, real(-2), given));
    });
    return changed_if(is_normalized_, folded,
                      [&] { return b_.CreateFMul(folded, real_extent(axis)); });
  }

  Tap tap(Value* index, unsigned axis) const {
    Value* extent = image_.extent(axis);
    Value* addressed = b_.choose(repeats_, [&](bool repeats) {
      if (!repeats)
        return image_.clamped(index, axis);
      Value* low = b_.CreateSelect(b_.CreateIsNeg(index), b_.CreateAdd(index, extent), index);
      return b_.CreateSelect(b_.CreateICmpSGE(low, extent), b_.CreateSub(low, extent), low);
    });
    return {addressed, b_.choose(has_border_, [&](bool has_border) {
              return has_border ? image_.contains(index, axis) : b_.getTrue();
            })};
  }

  // The whole part of a coordinate plus `shift`, and the fraction.
  std::pair<Value*, Value*> locate(unsigned axis, float shift) const {
    if (const std::optional<ShiftedInteger>& known = image_.shifted_coordinates[axis]) {
      const float whole = std::floor(known->shift + shift);
      return {
          b_.CreateNSWAdd(known->integer, Body::integer(known->integer, static_cast<int>(whole))),
          real(known->shift + shift - whole)};
    }
    Value* place = shift == 0 ? unnormalized(axis) : b_.CreateFAdd(unnormalized(axis), real(shift));
    Value* whole = b_.unary(Intrinsic::floor, place);
    return {to_index(whole, axis), b_.CreateFSub(place, whole)};
  }

  Value* nearest() {
    for (const unsigned axis : seq(image_.shape.axes))
      taps_[axis] =
          tap(has_real_coordinates_ ? locate(axis, 0).first : image_.coordinate(axis), axis);
    return fetch();
  }

  Value* linear() {
    SmallVector<Span, 3> spans;
    for (const unsigned axis : seq(image_.shape.axes)) {
      const auto [first, weight] = locate(axis, -0.5);
      spans.push_back(
          {{tap(first, axis), tap(b_.CreateNSWAdd(first, b_.getInt32(1)), axis)}, weight});
    }
    return blend(spans);
  }

  // Between the two blends of one axis less. The difference of two pixels could overflow.
  Value* blend(ArrayRef<Span> spans) {
    if (spans.empty())
      return fetch();
    Value* weight = spans.back().weight;
    std::array<Value*, 2> sides{};
    for (const unsigned side : {0, 1}) {
      taps_[spans.size() - 1] = spans.back().taps[side];
      sides[side] = blend(spans.drop_back());
      if (weight == real(0))
        return sides[0];
    }
    Value* rest = b_.CreateVectorSplat(4, b_.CreateFSub(real(1), weight));
    Value* first = b_.CreateFMul(sides[0], rest);
    return b_.mad(sides[1], b_.CreateVectorSplat(4, weight), first);
  }

  Value* fetch() const {
    SmallVector<Value*, 3> indices;
    Value* is_inside = b_.getTrue();
    for (const Tap& each : taps_) {
      indices.push_back(each.index);
      is_inside = both(is_inside, each.is_inside);
    }
    Value* address = image_.address(indices);
    const PixelFormat format = image_.format();
    if (isa<Constant>(format.order))
      return load_pixel(b_, format, address, is_inside, colour_);
    // All reads share the switch over formats.
    return call_helper(
        b_, b_.library(), colour_ == Scalar::Float ? "load_real_pixel" : "load_integer_pixel",
        b_.type_of({colour_, 4}), {format.order, format.type, format.size, address, is_inside},
        /*is_outlined=*/true, [&](Body& b) {
          return load_pixel(b, {b.x(), b.y(), b.z()}, b.args[3], b.args[4], colour_);
        });
  }

  Body& b_;
  const Image& image_;
  Scalar colour_;
  bool has_real_coordinates_;
  Value* is_normalized_;
  Value* has_border_;
  Value* repeats_;
  Value* mirrors_;
  SmallVector<Tap, 3> taps_;
};

template <Scalar scalar>
Value* read(const Image& image) {
  Value* colour = Reader(image, scalar).read();
  if (scalar == Scalar::Float)
    colour = convert_real(image.b, colour, image.result->getScalarType(), Rounding::Default);
  return image.result->isVectorTy() ? colour : image.b.lane(colour, 0);
}

// ---- Writes ----

template <Scalar scalar>
Value* write(const Image& image) {
  Body& b = image.b;
  Value* colour = image.written();
  if (scalar == Scalar::Float)
    colour = convert_real(b, colour, b.getFloatTy(), Rounding::Default);
  if (!colour->getType()->isVectorTy())
    colour = b.CreateVectorSplat(4, colour);
  SmallVector<Value*, 3> indices;
  Value* is_inside = b.getTrue();
  for (const unsigned coordinate : seq(image.shape.coordinates())) {
    indices.push_back(image.coordinate(coordinate));
    is_inside = b.CreateAnd(image.contains(indices.back(), image.axis_of(coordinate)), is_inside);
  }
  b.only_if(is_inside,
            [&] { store_pixel(b, image.format(), image.address(indices), colour, scalar); });
  return nullptr;
}

// ---- Intel's block accesses, which see a row as bytes ----

class Block {
public:
  Block(const Image& image, const Type* data)
      : b_(image.b), image_(image), size_(data->getScalarSizeInBits() / 8),
        last_(b_.CreateNSWSub(in_bytes(image[ImageField::Width]), b_.getInt32(size_))),
        x_(b_.CreateAdd(image.coordinate(0),
                        b_.CreateMul(sub_group_lane(b_), b_.getInt32(size_)))) {}

  Value* read(unsigned row) {
    Type* element = b_.getIntNTy(8 * size_);
    return b_.choose(b_.CreateIsNeg(last_), [&](bool is_too_narrow) -> Value* {
      if (is_too_narrow)
        return Constant::getNullValue(element);
      Value* x = b_.CreateBinaryIntrinsic(Intrinsic::smax, x_, b_.getInt32(0));
      x = b_.CreateBinaryIntrinsic(Intrinsic::smin, x, last_);
      return b_.CreateAlignedLoad(element, address(x, image_.clamped(y(row), 1)), Align(1));
    });
  }

  void write(unsigned row, Value* value) {
    Value* fits = b_.CreateAnd(b_.CreateIsNotNeg(x_), b_.CreateICmpSLE(x_, last_));
    b_.only_if(b_.CreateAnd(image_.contains(y(row), 1), fits),
               [&] { b_.CreateAlignedStore(value, address(x_, y(row)), Align(1)); });
  }

private:
  Value* in_bytes(Value* pixels) { return b_.CreateNSWMul(pixels, image_.format().size); }
  Value* y(unsigned row) { return b_.CreateAdd(image_.coordinate(1), b_.getInt32(row)); }
  Value* address(Value* x, Value* y) {
    return b_.CreateInBoundsPtrAdd(image_.address({b_.getInt32(0), y}),
                                   b_.CreateSExt(x, b_.getInt64Ty()));
  }

  Body& b_;
  const Image& image_;
  unsigned size_;
  Value* last_; // The last byte of a row at which an element can start.
  Value* x_;
};

Value* read_block(const Image& image) {
  Block block(image, image.result);
  SmallVector<Value*, 16> rows;
  for (const unsigned row : seq(lanes_of(image.result)))
    rows.push_back(block.read(row));
  return image.b.from_lanes(rows);
}

Value* write_block(const Image& image) {
  Block block(image, image.written()->getType());
  for (const unsigned row : seq(lanes_of(image.written()->getType())))
    block.write(row, image.b.lane(image.written(), row));
  return nullptr;
}

// ---- Queries ----

template <ImageField field>
Value* read_field(const Image& image) {
  return image.b.CreateZExt(image[field], image.result);
}

Value* dimensions(const Image& image) {
  SmallVector<Value*, 4> extents(lanes_of(image.result), image.b.getInt32(0));
  for (const unsigned axis : seq(std::min(lanes_of(image.result), 3U)))
    extents[axis] = image.extent(axis);
  return image.b.from_lanes(extents);
}

// ---- The table ----

enum class Kind : uint8_t { Query, Read, Write, BlockRead, BlockWrite };

struct Operation {
  Kind kind;
  Value* (*generate)(const Image&);
  bool is_real = false; // Of what it gives or writes.
};

std::optional<Operation> operation_named(StringRef stem) {
  using enum ImageField;
  return StringSwitch<std::optional<Operation>>(stem)
      .Cases({"read_imagef", "read_imageh"}, Operation{Kind::Read, read<Scalar::Float>, true})
      .Cases({"read_imagei", "read_imageui"}, Operation{Kind::Read, read<Scalar::Int>})
      .Cases({"write_imagef", "write_imageh"}, Operation{Kind::Write, write<Scalar::Float>, true})
      .Cases({"write_imagei", "write_imageui"}, Operation{Kind::Write, write<Scalar::Int>})
      .Case("get_image_width", Operation{Kind::Query, read_field<Width>})
      .Case("get_image_height", Operation{Kind::Query, read_field<Height>})
      .Cases({"get_image_depth", "get_image_array_size"}, Operation{Kind::Query, read_field<Depth>})
      .Case("get_image_dim", Operation{Kind::Query, dimensions})
      .Case("get_image_channel_order", Operation{Kind::Query, read_field<Order>})
      .Case("get_image_channel_data_type", Operation{Kind::Query, read_field<Type>})
      .StartsWith("intel_sub_group_block_read", Operation{Kind::BlockRead, read_block})
      .StartsWith("intel_sub_group_block_write", Operation{Kind::BlockWrite, write_block})
      .Default(std::nullopt);
}

bool is_colour(const Type* type, bool is_real) {
  const Type* scalar = type->getScalarType();
  return is_contained({1U, 4U}, lanes_of(type)) &&
         (is_real ? scalar->isFloatTy() || scalar->isHalfTy() : scalar->isIntegerTy(32));
}

// A program may declare overloads of its own, and mipmaps add parameters.
bool has_types_of(const Operation& operation, const Function& function) {
  ArrayRef<Type*> rest = function.getFunctionType()->params();
  if (rest.empty() || image_shape_of(*rest.front()) == nullptr)
    return false;
  const ImageShape& shape = *image_shape_of(*rest.consume_front());
  const Type* result = function.getReturnType();
  if (operation.kind == Kind::Query) {
    const bool is_vector = operation.generate == dimensions;
    return rest.empty() && result->isVectorTy() == is_vector &&
           (result->isIntOrIntVectorTy(32) || result->isIntegerTy(64));
  }

  const bool samples =
      operation.kind == Kind::Read && !rest.empty() && is_sampler_type(rest.front());
  rest = rest.drop_front(samples ? 1 : 0);
  const bool writes = operation.kind == Kind::Write || operation.kind == Kind::BlockWrite;
  if (rest.size() != (writes ? 2 : 1) || writes != result->isVoidTy() ||
      lanes_of(rest[0]) < shape.coordinates() ||
      !(rest[0]->isIntOrIntVectorTy(32) || (samples && rest[0]->getScalarType()->isFloatTy())))
    return false;
  const Type* data = writes ? rest[1] : result;
  if (operation.kind == Kind::Read || operation.kind == Kind::Write)
    return is_colour(data, operation.is_real);
  return shape.axes == 2 && data->isIntOrIntVectorTy() && data->getScalarSizeInBits() >= 8;
}

std::optional<Operation> operation_of(const Function& function) {
  const std::optional<Signature> signature = parse_signature(function.getName());
  const std::optional<Operation> operation =
      signature ? operation_named(signature->stem) : std::nullopt;
  return operation && has_types_of(*operation, function) ? operation : std::nullopt;
}

} // namespace

bool is_image_builtin(const Function& function) {
  return function.isDeclaration() && any_of(function.getFunctionType()->params(), is_image_type) &&
         operation_of(function);
}

SmallVector<ImageField, 3> limits_of_coordinates(const CallInst& call, const Value* sampler) {
  const std::optional<Operation> operation = operation_of(*call.getCalledFunction());
  if (!operation || (operation->kind != Kind::Read && operation->kind != Kind::Write))
    return {};
  const auto* bits = dyn_cast_or_null<ConstantInt>(sampler);
  if (sampler != nullptr &&
      (bits == nullptr || (bits->getZExtValue() & abi::sampler_addressing_mask) != 0 ||
       call.getArgOperand(2)->getType()->isFPOrFPVectorTy()))
    return {};
  const ImageShape& shape = *image_shape_of(*call.getArgOperand(0)->getType());
  SmallVector<ImageField, 3> limits{ImageField::Width, ImageField::Height, ImageField::Depth};
  limits.truncate(shape.axes);
  // A read clamps its layer.
  if (shape.is_array && operation->kind == Kind::Write)
    limits.push_back(ImageField::Depth);
  return limits;
}

Value* ImageFunctions::call_instead_of(CallInst& call, ArrayRef<Value*> image, Value* sampler) {
  const Function& builtin = *call.getCalledFunction();
  const Operation operation = *operation_of(builtin); // NOLINT(*-unchecked-optional-access)
  IRBuilder<> builder(&call);
  SmallVector<Value*, 16> arguments(image);
  arguments.push_back(sampler != nullptr ? sampler : builder.getInt32(0));
  append_range(arguments, drop_begin(call.args(), sampler != nullptr ? 2 : 1));

  // Calls with the same constants share a function, into which those are built.
  const auto constant_at = [&](unsigned index) {
    const bool is_setting = index >= to_underlying(ImageField::Order) && index <= image_field_count;
    return is_setting ? dyn_cast<ConstantInt>(arguments[index]) : nullptr;
  };
  std::string name = builtin.getName().str();
  bool is_specialized = true;
  for (unsigned index = to_underlying(ImageField::Order); index <= image_field_count; ++index) {
    const ConstantInt* constant = constant_at(index);
    name += constant != nullptr ? fmt::format(".{:x}", constant->getZExtValue()) : ".any";
    is_specialized &= constant != nullptr;
  }

  // The integers behind real coordinates become the last arguments.
  const ImageShape& shape = *image_shape_of(*builtin.getArg(0)->getType());
  std::array<std::optional<ShiftedInteger>, 3> shifted{};
  Value* coordinates = sampler != nullptr ? call.getArgOperand(2) : nullptr;
  if (is_specialized && coordinates != nullptr && coordinates->getType()->isFPOrFPVectorTy() &&
      (cast<ConstantInt>(sampler)->getZExtValue() & abi::sampler_normalized) == 0) {
    for (const unsigned axis : seq(shape.axes)) {
      std::optional<ShiftedInteger>& known = shifted[axis];
      known = as_shifted_integer(builder, *coordinates, axis);
      arguments.push_back(known ? known->integer : builder.getInt32(0));
      name += known ? fmt::format(".{}", known->shift) : ".any";
    }
  }

  const bool is_bulky = operation.kind == Kind::Read || operation.kind == Kind::Write;
  return call_helper(builder, library_, name, call.getType(), arguments,
                     is_bulky && !is_specialized, [&](Body& b) {
                       for (auto [index, argument] : enumerate(b.args))
                         if (ConstantInt* constant = constant_at(index))
                           argument = constant;
                       Image image(b, shape, call.getType());
                       image.shifted_coordinates = shifted;
                       for (auto [known, integer] :
                            zip(image.shifted_coordinates, ArrayRef(b.args).take_back(shape.axes)))
                         if (known)
                           known->integer = integer;
                       return operation.generate(image);
                     });
}

} // namespace tenon::compiler::builtins
