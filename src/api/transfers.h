// Transfers that stay on the device, checked in the same way for queues and for command buffers.
#pragma once

#include "api/places.h"

namespace tenon::api {

// One side of a rectangular transfer, as the application gives it.
struct Rectangle {
  const size_t* origin;
  size_t row_pitch;
  size_t slice_pitch;
};

CommandPtr checked_copy(const Queue& queue, Buffer& from, Buffer& to, size_t from_offset,
                        size_t to_offset, size_t size);
CommandPtr checked_copy(const Queue& queue, Buffer& from, Buffer& to, const Rectangle& source,
                        const Rectangle& target, const size_t* region);
CommandPtr checked_fill(const Queue& queue, Buffer& buffer, const void* pattern,
                        size_t pattern_size, size_t offset, size_t size);

CommandPtr checked_image_copy(const Queue& queue, Buffer& from, Buffer& to,
                              const size_t* from_origin, const size_t* to_origin,
                              const size_t* region);
CommandPtr checked_image_to_buffer(const Queue& queue, Buffer& image, Buffer& buffer,
                                   const size_t* origin, const size_t* region, size_t offset);
CommandPtr checked_buffer_to_image(const Queue& queue, Buffer& buffer, Buffer& image, size_t offset,
                                   const size_t* origin, const size_t* region);
CommandPtr checked_image_fill(const Queue& queue, Buffer& image, const void* color,
                              const size_t* origin, const size_t* region);

CommandPtr checked_svm_copy(const Queue& queue, void* to, const void* from, size_t size);
CommandPtr checked_svm_fill(const Queue& queue, void* to, const void* pattern, size_t pattern_size,
                            size_t size);

} // namespace tenon::api
