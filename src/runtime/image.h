// An image is a buffer whose bytes are rows of pixels. The limits are the same on all devices.
#pragma once

#include <cstdint>

#include "abi/kernel_abi.h"
#include "runtime/opencl.h"

namespace tenon::runtime {

inline constexpr uint64_t max_image_2d_side = 32768;
inline constexpr uint64_t max_image_3d_side = 2048;
inline constexpr uint64_t max_image_layers = 2048;
inline constexpr uint64_t max_image_buffer_pixels = uint64_t{1} << 28;
inline constexpr cl_uint max_image_arguments = 128;
inline constexpr cl_uint max_sampler_arguments = 128;

struct ImageLayout {
  cl_mem_object_type type = 0;
  cl_image_format format{};
  uint64_t pixel_size = 0;
  abi::Extent size{}; // The layers of any array come third; what the image lacks is 1.
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;

  bool is_array() const {
    return type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  }
  bool has_slices() const { return is_array() || type == CL_MEM_OBJECT_IMAGE3D; }

  uint64_t offset_of(const abi::Extent& pixel) const {
    return pixel[0] * pixel_size + pixel[1] * row_pitch + pixel[2] * slice_pitch;
  }
  // From the first pixel to past the last.
  uint64_t span() const { return offset_of({size[0], size[1] - 1, size[2] - 1}); }
};

} // namespace tenon::runtime
