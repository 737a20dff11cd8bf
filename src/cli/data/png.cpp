#include "cli/data/png.h"

#include <algorithm>
#include <cmath>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>

#include "cli/data/numbers.h"
#include "cli/failure.h"

namespace tenon::cli {
namespace {

constexpr uint64_t max_samples = 1 << 29; // The encoder counts in ints.

// Rows, columns and channels.
Shape picture_shape(const Array& array) {
  const abi::Type& type = *array.element->type;
  Shape shape = array.shape;
  if (type.kind == abi::TypeKind::Vector)
    shape.push_back(type.count);
  else if (shape.size() == 2)
    shape.push_back(1);
  if (type.kind > abi::TypeKind::Vector || shape.size() != 3 || shape[2] > 4)
    fail("a PNG takes rows of pixels with 1 to 4 channels, not {} in the shape {}",
         abi::spelling(type), shape_text(array.shape));
  if (element_count(shape) > max_samples)
    fail("a PNG takes at most {} values", max_samples);
  return shape;
}

Bytes samples_of(const Array& array, uint64_t channels) {
  const abi::Scalar scalar = array.element->type->scalar;
  NpyArray numbers = to_npy(array);
  if (scalar == abi::Scalar::U8)
    return std::move(numbers.data);
  Bytes samples(numbers.data.size() / numbers.dtype.size);
  const auto number = [&](size_t i) {
    return number_at(&numbers.data[i * numbers.dtype.size], scalar);
  };
  double low = 0, high = 1;
  if (numbers.dtype.kind != 'f' || channels == 1) {
    for (size_t i = 0; i < samples.size(); ++i) {
      if (const double value = number(i); std::isfinite(value)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    const double level = (number(i) - low) / (high - low);
    samples[i] = level > 0 ? std::lround(255 * std::min(level, 1.0)) : 0; // NaN is black.
  }
  return samples;
}

} // namespace

void require_picture(const Array& array) {
  picture_shape(array);
}

Bytes encode_png(const Array& array) {
  const Shape shape = picture_shape(array);
  const Bytes samples = samples_of(array, shape[2]);
  Bytes file;
  const auto append = [](void* bytes, void* data, int size) {
    const auto* first = static_cast<const uint8_t*>(data);
    std::copy_n(first, size, std::back_inserter(*static_cast<Bytes*>(bytes)));
  };
  if (stbi_write_png_to_func(append, &file, shape[1], shape[0], shape[2], samples.data(), 0) == 0)
    fail("there is no memory for a PNG of this size");
  return file;
}

} // namespace tenon::cli
