#include "api/transfers.h"
#include "runtime/image_format.h"

namespace tenon::api {
namespace {

using abi::Extent;
using runtime::ImageLayout;

// The application gives the layers of a 1D array second.
Extent layers_last(const ImageLayout& image, Extent extent) {
  if (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    std::swap(extent[1], extent[2]);
  return extent;
}

Rows rows_in(const Queue& queue, const Buffer& object, const size_t* origin, const size_t* region) {
  const ImageLayout& image = layout_of(object);
  require(queue.device().info().has_images(), CL_INVALID_OPERATION, "the device has no images");
  require(origin != nullptr, CL_INVALID_VALUE, "an origin is null");
  const Extent first{origin[0], origin[1], origin[2]};
  const Extent count = checked_region(region);
  const Extent limit = layers_last(image, image.size);
  for (size_t d = 0; d < 3; ++d)
    if (first[d] > limit[d] || count[d] > limit[d] - first[d]) [[unlikely]]
      fail(CL_INVALID_VALUE, "{} pixels at ({}) do not lie inside an image of {}",
           fmt::to_string(fmt::join(count, " x ")), fmt::to_string(fmt::join(first, ", ")),
           fmt::to_string(fmt::join(limit, " x ")));
  Extent size = layers_last(image, count);
  size[0] *= image.pixel_size;
  return {image.offset_of(layers_last(image, first)), size, image.row_pitch, image.slice_pitch};
}

Rows dense_rows(uint64_t offset, const Extent& size) {
  return {offset, size, size[0], size[0] * size[1]};
}

// A copy pairs the region's second and third sizes, whatever they count in each image.
Rows as_given(const ImageLayout& image, Rows rows) {
  if (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    rows = {rows.offset, layers_last(image, rows.size), rows.slice_pitch,
            rows.slice_pitch * rows.size[2]};
  return rows;
}

struct HostImage {
  const void* data;
  size_t row_pitch;
  size_t slice_pitch;
};

CommandPtr host_copy(const Queue& queue, Direction direction, Buffer& image, const size_t* origin,
                     const size_t* region, const HostImage& host) {
  const Rows inside = rows_in(queue, image, origin, region);
  const Extent& size = inside.size;
  const uint64_t row = host.row_pitch != 0 ? host.row_pitch : size[0];
  require(row >= size[0], CL_INVALID_VALUE, "the row pitch {} is less than a row's {} bytes", row,
          size[0]);
  require(layout_of(image).has_slices() || host.slice_pitch == 0, CL_INVALID_VALUE,
          "the slice pitch of a 1D or 2D image must be 0");
  const uint64_t least = multiply_add(row, size[1]);
  const uint64_t slice = host.slice_pitch != 0 ? host.slice_pitch : least;
  require(slice >= least, CL_INVALID_VALUE, "the slice pitch {} is less than a slice's {} bytes",
          slice, least);
  return api::host_copy(queue, direction, image, inside, host.data, {0, size, row, slice});
}

} // namespace

CommandPtr checked_image_copy(const Queue& queue, Buffer& from, Buffer& to,
                              const size_t* from_origin, const size_t* to_origin,
                              const size_t* region) {
  const ImageLayout& source = layout_of(from);
  const ImageLayout& target = layout_of(to);
  require(source.format.image_channel_order == target.format.image_channel_order &&
              source.format.image_channel_data_type == target.format.image_channel_data_type,
          CL_IMAGE_FORMAT_MISMATCH, "the images have different formats");
  return copy_between(queue, from, as_given(source, rows_in(queue, from, from_origin, region)), to,
                      as_given(target, rows_in(queue, to, to_origin, region)));
}

CommandPtr checked_image_to_buffer(const Queue& queue, Buffer& image, Buffer& buffer,
                                   const size_t* origin, const size_t* region, size_t offset) {
  const Rows read = rows_in(queue, image, origin, region);
  require(image.parent() != &buffer, CL_INVALID_MEM_OBJECT, "the image is made from the buffer");
  return copy_between(queue, image, read, as_buffer(buffer), dense_rows(offset, read.size));
}

CommandPtr checked_buffer_to_image(const Queue& queue, Buffer& buffer, Buffer& image, size_t offset,
                                   const size_t* origin, const size_t* region) {
  const Rows written = rows_in(queue, image, origin, region);
  require(image.parent() != &buffer, CL_INVALID_MEM_OBJECT, "the image is made from the buffer");
  return copy_between(queue, as_buffer(buffer), dense_rows(offset, written.size), image, written);
}

CommandPtr checked_image_fill(const Queue& queue, Buffer& image, const void* color,
                              const size_t* origin, const size_t* region) {
  const Rows rows = rows_in(queue, image, origin, region);
  require(color != nullptr, CL_INVALID_VALUE, "the colour is null");
  return fill_command(queue.device(), place_in(queue, image, rows, Access::Overwrite), rows.size,
                      runtime::encode_pixel(layout_of(image).format, color));
}

} // namespace tenon::api

using namespace tenon::api;

cl_int clEnqueueReadImage(cl_command_queue handle, cl_mem image, cl_bool blocking,
                          const size_t* origin, const size_t* region, size_t row_pitch,
                          size_t slice_pitch, void* host, cl_uint count, const cl_event* events,
                          cl_event* event) {
  return enqueue({__func__, CL_COMMAND_READ_IMAGE, handle, count, events, event, blocking},
                 [&](Call& call, Queue& queue) {
                   return host_copy(queue, Direction::ToHost, call.use(image), origin, region,
                                    {host, row_pitch, slice_pitch});
                 });
}

cl_int clEnqueueWriteImage(cl_command_queue handle, cl_mem image, cl_bool blocking,
                           const size_t* origin, const size_t* region, size_t row_pitch,
                           size_t slice_pitch, const void* host, cl_uint count,
                           const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_WRITE_IMAGE, handle, count, events, event, blocking},
                 [&](Call& call, Queue& queue) {
                   return host_copy(queue, Direction::FromHost, call.use(image), origin, region,
                                    {host, row_pitch, slice_pitch});
                 });
}

cl_int clEnqueueCopyImage(cl_command_queue handle, cl_mem from, cl_mem to,
                          const size_t* from_origin, const size_t* to_origin, const size_t* region,
                          cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_IMAGE, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_image_copy(queue, call.use(from), call.use(to), from_origin,
                                             to_origin, region);
                 });
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue handle, cl_mem image, cl_mem buffer,
                                  const size_t* origin, const size_t* region, size_t offset,
                                  cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_IMAGE_TO_BUFFER, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_image_to_buffer(queue, call.use(image), call.use(buffer), origin,
                                                  region, offset);
                 });
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue handle, cl_mem buffer, cl_mem image,
                                  size_t offset, const size_t* origin, const size_t* region,
                                  cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_BUFFER_TO_IMAGE, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_buffer_to_image(queue, call.use(buffer), call.use(image), offset,
                                                  origin, region);
                 });
}

cl_int clEnqueueFillImage(cl_command_queue handle, cl_mem image, const void* color,
                          const size_t* origin, const size_t* region, cl_uint count,
                          const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_FILL_IMAGE, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_image_fill(queue, call.use(image), color, origin, region);
                 });
}

void* clEnqueueMapImage(cl_command_queue handle, cl_mem image_handle, cl_bool blocking,
                        cl_map_flags flags, const size_t* origin, const size_t* region,
                        size_t* row_pitch, size_t* slice_pitch, cl_uint count,
                        const cl_event* events, cl_event* event, cl_int* status) {
  const Enqueue how{__func__, CL_COMMAND_MAP_IMAGE, handle, count, events, event, blocking};
  return entry(how.name, status, [&](Call& call) {
    const Queue& queue = call.use(handle);
    Buffer& image = call.use(image_handle);
    const Rows rows = rows_in(queue, image, origin, region);
    const bool has_slices = layout_of(image).has_slices();
    require(row_pitch != nullptr && (slice_pitch != nullptr || !has_slices), CL_INVALID_VALUE,
            "there is no place to return a pitch");
    void* const pointer = enqueue_map(call, how, image, rows, flags);
    *row_pitch = rows.row_pitch;
    if (slice_pitch != nullptr)
      *slice_pitch = has_slices ? rows.slice_pitch : 0;
    return pointer;
  });
}
