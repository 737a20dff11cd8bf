// The image formats that all devices support, and how a colour becomes a pixel.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/opencl.h"
#include "support/bytes.h"

namespace tenon::runtime {

std::vector<cl_image_format> supported_formats(cl_mem_object_type type);

// In bytes. Throws unless images of that type can have the format.
uint64_t pixel_size(const cl_image_format& format, cl_mem_object_type type);

// `color` is as clEnqueueFillImage takes it, and the format is a supported one.
Bytes encode_pixel(const cl_image_format& format, const void* color);

// Whether an image of one format may be made from an image of the other.
bool may_view(const cl_image_format& view, const cl_image_format& original);

} // namespace tenon::runtime
