#include "cli/run_images.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cli/text.h"
#include "runtime/image_format.h"
#include "runtime/quota.h"

namespace tenon::cli {
namespace {

using abi::Scalar;

struct ImageKind {
  cl_mem_object_type code;
  Shape limits; // In NumPy's order.
  bool is_depth = false;
};

constexpr uint64_t side = runtime::max_image_2d_side;
constexpr uint64_t cube = runtime::max_image_3d_side;
constexpr uint64_t layers = runtime::max_image_layers;

// In the order of abi::ImageType.
const auto image_kinds = std::to_array<ImageKind>({
    {CL_MEM_OBJECT_IMAGE1D, {side}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {layers, side}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {runtime::max_image_buffer_pixels}},
    {CL_MEM_OBJECT_IMAGE2D, {side, side}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {layers, side, side}},
    {CL_MEM_OBJECT_IMAGE3D, {cube, cube, cube}},
    {CL_MEM_OBJECT_IMAGE2D, {side, side}, true},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {layers, side, side}, true},
});

struct ChannelOrder {
  std::string_view name;
  cl_channel_order code;
  uint64_t channels;
};

constexpr auto channel_orders =
    std::to_array<ChannelOrder>({{"r", CL_R, 1}, {"rg", CL_RG, 2}, {"rgba", CL_RGBA, 4}});

struct ChannelType {
  std::string_view name;
  cl_channel_type code;
  Scalar scalar;
  uint32_t opaque; // The bits of the alpha that an image without one would give.
};

// A file's numbers are the first of these that holds them.
constexpr auto channel_types = std::to_array<ChannelType>({
    {"unorm_int8", CL_UNORM_INT8, Scalar::U8, 0xff},
    {"unorm_int16", CL_UNORM_INT16, Scalar::U16, 0xffff},
    {"unsigned_int8", CL_UNSIGNED_INT8, Scalar::U8, 1},
    {"unsigned_int16", CL_UNSIGNED_INT16, Scalar::U16, 1},
    {"unsigned_int32", CL_UNSIGNED_INT32, Scalar::U32, 1},
    {"signed_int8", CL_SIGNED_INT8, Scalar::I8, 1},
    {"signed_int16", CL_SIGNED_INT16, Scalar::I16, 1},
    {"signed_int32", CL_SIGNED_INT32, Scalar::I32, 1},
    {"snorm_int8", CL_SNORM_INT8, Scalar::I8, 0x7f},
    {"snorm_int16", CL_SNORM_INT16, Scalar::I16, 0x7fff},
    {"half_float", CL_HALF_FLOAT, Scalar::F16, 0x3c00},
    {"float", CL_FLOAT, Scalar::F32, 0x3f800000},
});

struct Word {
  std::string_view name;
  cl_uint code;
};

constexpr auto filters =
    std::to_array<Word>({{"nearest", CL_FILTER_NEAREST}, {"linear", CL_FILTER_LINEAR}});

constexpr auto addressings = std::to_array<Word>({
    {"none", CL_ADDRESS_NONE},
    {"clamp", CL_ADDRESS_CLAMP},
    {"clamp_to_edge", CL_ADDRESS_CLAMP_TO_EDGE},
    {"repeat", CL_ADDRESS_REPEAT},
    {"mirrored_repeat", CL_ADDRESS_MIRRORED_REPEAT},
});

template <class Row, size_t count, class Key>
const Row* find_row(const std::array<Row, count>& table, Key Row::* column,
                    const std::type_identity_t<Key>& key) {
  const auto found = std::ranges::find(table, key, column);
  return found != table.end() ? &*found : nullptr;
}

template <class Table>
std::string names_in(const Table& table) {
  std::string names;
  for (const auto& row : table)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", row.name);
  return names;
}

const ImageKind& kind_of(abi::ImageType type) {
  return image_kinds.at(static_cast<size_t>(type));
}

const ChannelType& choose_type(cl_channel_type asked, const std::optional<Array>& samples) {
  const ChannelType* type = find_row(channel_types, &ChannelType::code, asked);
  if (!samples)
    return type != nullptr ? *type : channel_types.back();
  const Scalar scalar = samples->element->type->scalar;
  if (type == nullptr)
    type = find_row(channel_types, &ChannelType::scalar, scalar);
  if (type == nullptr || type->scalar != scalar)
    fail("its file holds {}, which {} cannot; convert it with .astype('{}')",
         dtype_name(scalar_dtype(scalar)), type != nullptr ? type->name : "an image",
         dtype_name(scalar_dtype(type != nullptr ? type->scalar : Scalar::F32)));
  return *type;
}

abi::LayoutRef pixel_layout(Scalar scalar, uint64_t channels) {
  if (channels == 1)
    return scalar_layout(scalar);
  return abi::lay_out(std::make_shared<const abi::Type>(
      abi::Type{.kind = abi::TypeKind::Vector, .scalar = scalar, .count = channels}));
}

// Drops the last channels, or adds what a kernel would read for those that are missing.
void copy_channels(Array& pixels, ByteView samples, const ChannelType& type) {
  const uint64_t count = element_count(pixels.shape);
  const uint64_t from = samples.size() / count;
  const uint64_t to = pixels.element->size;
  const uint64_t sample = abi::size_of(type.scalar);
  for (uint64_t index = 0; index < count; ++index) {
    if (to == 4 * sample)
      std::memcpy(&pixels.data[index * to + 3 * sample], &type.opaque, sample);
    std::memcpy(&pixels.data[index * to], &samples[index * from], std::min(from, to));
  }
}

} // namespace

void ImageArgument::set_format(std::string_view text) {
  for (const std::string& word : split(text, ',')) {
    if (const auto* order = find_row(channel_orders, &ChannelOrder::name, word))
      channels_ = order->channels;
    else if (const auto* type = find_row(channel_types, &ChannelType::name, word))
      layout_.format.image_channel_data_type = type->code;
    else
      fail("'{}' is neither a channel order ({}) nor a channel type ({})", word,
           names_in(channel_orders), names_in(channel_types));
  }
}

void ImageArgument::set_size(Shape shape) {
  const Shape& limits = kind_of(type_).limits;
  if (shape.size() != limits.size())
    fail("this kind of image has {} dimensions, not {}", limits.size(), shape.size());
  if (!std::ranges::equal(shape, limits, std::less_equal()))
    fail("its shape is {}, and the limit is {}", shape_text(shape), shape_text(limits));
  shape_ = std::move(shape);
}

void ImageArgument::set_pixels(NpyArray pixels) {
  Shape shape = pixels.shape;
  const size_t rank = kind_of(type_).limits.size();
  if (shape.size() == rank + 1 && shape.back() <= 4)
    shape.pop_back();
  if (shape.size() != rank)
    fail("it takes {} dimensions, and perhaps one more of 1 to 4 channels, not the shape {}", rank,
         shape_text(pixels.shape));
  set_size(std::move(shape));
  samples_ = from_npy(std::move(pixels), nullptr);
}

Array ImageArgument::make_pixels() {
  const ImageKind& kind = kind_of(type_);
  const ChannelType& type = choose_type(layout_.format.image_channel_data_type, samples_);
  uint64_t channels = kind.is_depth ? 1 : channels_;
  if (channels == 0)
    channels = samples_ ? std::bit_ceil(element_count(samples_->shape) / element_count(shape_)) : 4;
  Array pixels = zeros(pixel_layout(type.scalar, channels), shape_);
  if (samples_)
    copy_channels(pixels, samples_->data, type);
  samples_.reset();

  const cl_channel_order order =
      kind.is_depth ? CL_DEPTH : find_row(channel_orders, &ChannelOrder::channels, channels)->code;
  layout_ = {.type = kind.code, .format = {order, type.code}, .size = {1, 1, 1}};
  layout_.pixel_size = runtime::pixel_size(layout_.format, kind.code);
  std::ranges::reverse_copy(shape_, layout_.size.begin());
  if (kind.code == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    std::swap(layout_.size[1], layout_.size[2]);
  layout_.row_pitch = layout_.size[0] * layout_.pixel_size;
  layout_.slice_pitch = layout_.size[1] * layout_.row_pitch;
  return pixels;
}

runtime::Sampler::Modes parse_sampler(std::string_view text) {
  runtime::Sampler::Modes modes{false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST};
  for (const std::string& word : split(text, ',')) {
    if (const Word* filter = find_row(filters, &Word::name, word))
      modes.filter = filter->code;
    else if (const Word* addressing = find_row(addressings, &Word::name, word))
      modes.addressing = addressing->code;
    else if (word == "normalized")
      modes.is_normalized = true;
    else
      fail("it is a sampler, and '{}' is none of {}, {}, normalized", word, names_in(filters),
           names_in(addressings));
  }
  if (modes.addressing >= CL_ADDRESS_REPEAT && !modes.is_normalized)
    fail("a sampler that repeats must also be normalized");
  return modes;
}

Array zeros(const abi::LayoutRef& element, const Shape& shape) {
  const uint64_t size = checked_product(element_count(shape), element->size);
  if (size == 0 || size > runtime::usable_memory())
    fail("a buffer cannot have {} bytes", size);
  return {element, shape, Bytes(size)};
}

} // namespace tenon::cli
