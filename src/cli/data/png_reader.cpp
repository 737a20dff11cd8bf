// Apart from the writer, so that the two libraries' static names do not meet.
#include <climits>
#include <cstring>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_FAILURE_USERMSG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ONLY_PNG
#include <stb/stb_image.h>

#include "cli/data/png.h"

namespace tenon::cli {

NpyArray decode_png(ByteView file, int channels) {
  if (file.size() > INT_MAX)
    fail("a PNG may have at most {} bytes", INT_MAX);
  const int size = static_cast<int>(file.size());
  const bool is_deep = stbi_is_16_bit_from_memory(file.data(), size) != 0;
  int width = 0, height = 0, stored = 0;
  const auto load = [&](auto function) -> void* {
    return function(file.data(), size, &width, &height, &stored, channels);
  };
  const std::unique_ptr<void, void (*)(void*)> pixels(
      is_deep ? load(stbi_load_16_from_memory) : load(stbi_load_from_memory), stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    fail("it cannot be read as a PNG: {}", reason != nullptr ? reason : "it is damaged");
  }

  NpyArray array{{'u', is_deep ? 2U : 1U}, {uint64_t(height), uint64_t(width)}};
  if (const uint64_t count = channels != 0 ? channels : stored; count > 1)
    array.shape.push_back(count);
  array.data.resize(element_count(array.shape) * array.dtype.size);
  std::memcpy(array.data.data(), pixels.get(), array.data.size());
  return array;
}

} // namespace tenon::cli
