#include "runtime/image_format.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <string_view>

#include <CL/cl_half.h>

#include "runtime/error.h"

namespace tenon::runtime {
namespace {

enum class Encoding : uint8_t { Unorm, Snorm, Signed, Unsigned, Half, Float };

// Which channel orders go with a type.
enum Family : uint8_t {
  Plain = 1,
  Swizzled = 2,
  Grey = 4,
  Depth = 8,
  Srgb = 16,
  PackedRgb = 32,
  PackedRgba = 64,
};

struct ChannelType {
  cl_channel_type code;
  Encoding encoding;
  unsigned families;
  uint8_t bytes;                 // Of a channel or, if it is packed, of the pixel.
  std::array<uint8_t, 4> fields; // The bits of each packed channel, the most significant first.

  bool is_packed() const { return fields[0] != 0; }
};

constexpr auto channel_types = std::to_array<ChannelType>({
    {CL_UNORM_INT8, Encoding::Unorm, Plain | Swizzled | Grey | Srgb, 1},
    {CL_UNORM_INT16, Encoding::Unorm, Plain | Grey | Depth, 2},
    {CL_SNORM_INT8, Encoding::Snorm, Plain | Swizzled | Grey, 1},
    {CL_SNORM_INT16, Encoding::Snorm, Plain | Grey, 2},
    {CL_SIGNED_INT8, Encoding::Signed, Plain | Swizzled, 1},
    {CL_SIGNED_INT16, Encoding::Signed, Plain, 2},
    {CL_SIGNED_INT32, Encoding::Signed, Plain, 4},
    {CL_UNSIGNED_INT8, Encoding::Unsigned, Plain | Swizzled, 1},
    {CL_UNSIGNED_INT16, Encoding::Unsigned, Plain, 2},
    {CL_UNSIGNED_INT32, Encoding::Unsigned, Plain, 4},
    {CL_HALF_FLOAT, Encoding::Half, Plain | Grey, 2},
    {CL_FLOAT, Encoding::Float, Plain | Grey | Depth, 4},
    {CL_UNORM_SHORT_565, Encoding::Unorm, PackedRgb, 2, {5, 6, 5}},
    {CL_UNORM_SHORT_555, Encoding::Unorm, PackedRgb, 2, {5, 5, 5}},
    {CL_UNORM_INT_101010, Encoding::Unorm, PackedRgb, 4, {10, 10, 10}},
    {CL_UNORM_INT_101010_2, Encoding::Unorm, PackedRgba, 4, {10, 10, 10, 2}},
});

struct ChannelOrder {
  cl_channel_order code;
  std::string_view channels; // The colour's components, in the order in which a pixel has them.
  unsigned families;
};

constexpr auto channel_orders = std::to_array<ChannelOrder>({
    {CL_R, "r", Plain},
    {CL_A, "a", Plain},
    {CL_RG, "rg", Plain},
    {CL_RA, "ra", Plain},
    {CL_RGB, "rgb", PackedRgb},
    {CL_RGBA, "rgba", Plain | PackedRgba},
    {CL_BGRA, "bgra", Swizzled},
    {CL_ARGB, "argb", Swizzled},
    {CL_ABGR, "abgr", Swizzled},
    {CL_INTENSITY, "r", Grey},
    {CL_LUMINANCE, "r", Grey},
    {CL_DEPTH, "r", Depth},
    {CL_sRGBA, "rgba", Srgb},
    {CL_sBGRA, "bgra", Srgb},
});

template <class Row, size_t count>
const Row* find_row(const std::array<Row, count>& table, cl_uint code) {
  const auto found = std::ranges::find(table, code, &Row::code);
  return found != table.end() ? &*found : nullptr;
}

bool go_together(const ChannelOrder& order, const ChannelType& type, cl_mem_object_type image) {
  return (order.families & type.families) != 0 &&
         (order.code != CL_DEPTH || image == CL_MEM_OBJECT_IMAGE2D ||
          image == CL_MEM_OBJECT_IMAGE2D_ARRAY);
}

float clamped(float value, float least) {
  return std::isnan(value) ? 0 : std::clamp(value, least, 1.0F);
}

uint32_t encode_srgb(float value) {
  const double linear = clamped(value, 0);
  return std::lround(
      255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055));
}

// Only the low `bits` of the result count.
uint32_t encode_channel(Encoding encoding, unsigned bits, uint32_t component) {
  const int64_t most = (int64_t{1} << bits) - 1;
  const int64_t most_signed = most >> 1;
  const auto real = std::bit_cast<float>(component);
  switch (encoding) {
  case Encoding::Unorm:
    return static_cast<int32_t>(roundevenf(clamped(real, 0) * static_cast<float>(most)));
  case Encoding::Snorm:
    return static_cast<int32_t>(roundevenf(clamped(real, -1) * static_cast<float>(most_signed)));
  case Encoding::Signed:
    return std::clamp<int64_t>(static_cast<int32_t>(component), -most_signed - 1, most_signed);
  case Encoding::Unsigned:
    return std::min<int64_t>(component, most);
  case Encoding::Half:
    return cl_half_from_float(real, CL_HALF_RTE);
  case Encoding::Float:
    break;
  }
  return component;
}

} // namespace

std::vector<cl_image_format> supported_formats(cl_mem_object_type type) {
  std::vector<cl_image_format> formats;
  for (const ChannelOrder& order : channel_orders)
    for (const ChannelType& channel : channel_types)
      if (go_together(order, channel, type))
        formats.push_back({order.code, channel.code});
  return formats;
}

uint64_t pixel_size(const cl_image_format& format, cl_mem_object_type type) {
  const auto [order_code, type_code] = format;
  require(order_code >= CL_R && order_code <= CL_ABGR && type_code >= CL_SNORM_INT8 &&
              type_code <= CL_UNORM_INT_101010_2,
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{:#x} and {:#x} are not a channel order and type",
          order_code, type_code);
  const ChannelOrder* order = find_row(channel_orders, order_code);
  const ChannelType* channel = find_row(channel_types, type_code);
  require(order != nullptr && channel != nullptr && go_together(*order, *channel, type),
          CL_IMAGE_FORMAT_NOT_SUPPORTED,
          "this type of image cannot have the channel order {:#x} with the channel type {:#x}",
          order_code, type_code);
  return channel->bytes * (channel->is_packed() ? 1 : order->channels.size());
}

Bytes encode_pixel(const cl_image_format& format, const void* color) {
  const ChannelOrder& order = *find_row(channel_orders, format.image_channel_order);
  const ChannelType& type = *find_row(channel_types, format.image_channel_data_type);
  std::array<uint32_t, 4> components{};
  std::memcpy(components.data(), color, order.code == CL_DEPTH ? sizeof(float) : sizeof components);

  Bytes pixel;
  const auto append = [&](uint32_t value) {
    for (unsigned byte = 0; byte < type.bytes; ++byte)
      pixel.push_back(value >> (8 * byte));
  };
  uint32_t packed = 0;
  for (size_t index = 0; index < order.channels.size(); ++index) {
    const char name = order.channels[index];
    const uint32_t component = components.at(std::string_view("rgba").find(name));
    if (const unsigned bits = type.fields.at(index); bits != 0)
      packed = packed << bits | encode_channel(type.encoding, bits, component);
    else if (order.families == Srgb && name != 'a')
      append(encode_srgb(std::bit_cast<float>(component)));
    else
      append(encode_channel(type.encoding, 8 * type.bytes, component));
  }
  if (type.is_packed())
    append(packed);
  return pixel;
}

bool may_view(const cl_image_format& view, const cl_image_format& original) {
  return view.image_channel_data_type == original.image_channel_data_type &&
         find_row(channel_orders, view.image_channel_order)->channels ==
             find_row(channel_orders, original.image_channel_order)->channels;
}

} // namespace tenon::runtime
