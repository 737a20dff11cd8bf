// The images and samplers of `tenon run`. The functions throw Failure.
#pragma once

#include <optional>
#include <string_view>

#include "cli/data/array.h"
#include "runtime/image.h"
#include "runtime/sampler.h"

namespace tenon::cli {

// Its format and its contents may be given in either order.
class ImageArgument {
public:
  ImageArgument() = default;
  explicit ImageArgument(abi::ImageType type) : type_(type) {}

  // A channel order, a channel type or both: "rgba,unorm_int8".
  void set_format(std::string_view text);
  // Without pixels, it holds zeros.
  void set_size(Shape shape);
  // The image's dimensions, slowest first, and then the channels if there are several.
  void set_pixels(NpyArray pixels);

  // Call it once. The elements are pixels, as scalars or vectors.
  Array make_pixels();
  // After make_pixels().
  const runtime::ImageLayout& layout() const { return layout_; }

private:
  abi::ImageType type_{};
  Shape shape_;
  std::optional<Array> samples_; // Of scalars; none for zeros.
  uint64_t channels_ = 0;        // Those that were asked for, or 0.
  runtime::ImageLayout layout_;
};

// Words with commas between them: "linear,repeat,normalized".
runtime::Sampler::Modes parse_sampler(std::string_view text);

// Refuses an array that is empty, or larger than the machine's memory.
Array zeros(const abi::LayoutRef& element, const Shape& shape);

} // namespace tenon::cli
