#include "api/info.h"
#include "api/memory_flags.h"
#include "api/places.h"
#include "runtime/image_format.h"

namespace tenon::api {
namespace {

using abi::Extent;
using runtime::ImageLayout;

struct ImageType {
  cl_mem_object_type code;
  Extent limit;
};

constexpr uint64_t side = runtime::max_image_2d_side;
constexpr uint64_t cube = runtime::max_image_3d_side;
constexpr auto image_types = std::to_array<ImageType>({
    {CL_MEM_OBJECT_IMAGE1D, {side, 1, 1}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {runtime::max_image_buffer_pixels, 1, 1}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {side, 1, runtime::max_image_layers}},
    {CL_MEM_OBJECT_IMAGE2D, {side, side, 1}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {side, side, runtime::max_image_layers}},
    {CL_MEM_OBJECT_IMAGE3D, {cube, cube, cube}},
});

// Kernels count a slice's pixels in an int.
constexpr uint64_t max_slice_pixels = INT32_MAX;

const ImageType& image_type(cl_mem_object_type code, cl_int refusal) {
  const auto found = std::ranges::find(image_types, code, &ImageType::code);
  require(found != image_types.end(), refusal, "{:#x} is not a type of image", code);
  return *found;
}

// The codes of a bad descriptor, which the calls of OpenCL 1.1 do not have.
enum class Origin : cl_int {
  Descriptor = CL_INVALID_IMAGE_DESCRIPTOR,
  Sizes = CL_INVALID_IMAGE_SIZE
};

void choose_pitches(ImageLayout& image, const cl_image_desc& desc, bool has_bytes, cl_int refusal) {
  const uint64_t given_slice = image.has_slices() ? desc.image_slice_pitch : 0;
  require(has_bytes || (desc.image_row_pitch == 0 && given_slice == 0), refusal,
          "an image without a host pointer or a buffer cannot have pitches");
  const uint64_t row_bytes = image.size[0] * image.pixel_size;
  const uint64_t row = desc.image_row_pitch != 0 ? desc.image_row_pitch : row_bytes;
  require(row >= row_bytes && row % image.pixel_size == 0, refusal,
          "the row pitch {} must be at least {}, and a multiple of the pixel's {} bytes", row,
          row_bytes, image.pixel_size);
  require(row / image.pixel_size <= max_slice_pixels / image.size[1], CL_INVALID_IMAGE_SIZE,
          "with the row pitch {}, a slice has room for more than {} pixels", row, max_slice_pixels);
  const uint64_t slice = given_slice != 0 ? given_slice : row * image.size[1];
  require(slice >= row * image.size[1] && slice % row == 0, refusal,
          "the slice pitch {} must be at least {}, and a multiple of the row pitch", slice,
          row * image.size[1]);
  require(slice <= UINT64_MAX / image.size[2], CL_INVALID_IMAGE_SIZE,
          "with the slice pitch {}, the image lies beyond the address space", slice);
  image.row_pitch = row;
  image.slice_pitch = slice;
}

ImageLayout checked_layout(const cl_image_format* format, const cl_image_desc* desc, bool has_host,
                           Origin origin) {
  require(format != nullptr, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null");
  require(desc != nullptr, CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor is null");
  const auto [type, limit] = image_type(desc->image_type, CL_INVALID_IMAGE_DESCRIPTOR);
  require(desc->num_mip_levels == 0 && desc->num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR,
          "an image cannot have mip levels or several samples");
  ImageLayout image{type, *format, runtime::pixel_size(*format, type)};
  image.size = {desc->image_width, desc->image_height,
                image.is_array() ? desc->image_array_size : desc->image_depth};
  const std::array names{"width", "height", image.is_array() ? "array size" : "depth"};
  for (size_t d = 0; d < 3; ++d) {
    if (limit[d] == 1)
      image.size[d] = 1;
    require(image.size[d] >= 1 && image.size[d] <= limit[d], CL_INVALID_IMAGE_SIZE,
            "the image's {} must be 1 to {}, not {}", names.at(d), limit[d], image.size[d]);
  }
  choose_pitches(image, *desc, has_host || desc->buffer != nullptr, static_cast<cl_int>(origin));
  return image;
}

// The layout of an image that is made from another memory object.
ImageLayout view_of(const Buffer& parent, ImageLayout image, const cl_image_desc& desc) {
  if (const auto& original = parent.image()) {
    require(image.type == CL_MEM_OBJECT_IMAGE2D && original->type == image.type &&
                original->size == image.size &&
                (desc.image_row_pitch == 0 || original->row_pitch == image.row_pitch),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "only a 2D image can be made from an image, and their sizes must be the same");
    require(runtime::may_view(image.format, original->format), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the two images may differ only as sRGB and linear, or as CL_DEPTH and CL_R");
    image.row_pitch = original->row_pitch;
    image.slice_pitch = original->slice_pitch;
    return image;
  }
  require(image.type == CL_MEM_OBJECT_IMAGE2D || image.type == CL_MEM_OBJECT_IMAGE1D_BUFFER,
          CL_INVALID_IMAGE_DESCRIPTOR,
          "only a 2D image or a 1D image buffer can be made from a buffer");
  require(image.slice_pitch <= parent.size(), CL_INVALID_IMAGE_SIZE,
          "the image needs {} bytes, and the buffer has {}", image.slice_pitch, parent.size());
  if ((parent.flags() & CL_MEM_USE_HOST_PTR) != 0)
    require(runtime::address_of(parent.host_address()) % image.pixel_size == 0,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the buffer's host pointer is not a multiple of the pixel's {} bytes",
            image.pixel_size);
  return image;
}

cl_mem create_image(const char* name, Origin origin, cl_context handle,
                    const cl_mem_properties* list, cl_mem_flags flags,
                    const cl_image_format* format, const cl_image_desc* desc, void* host,
                    cl_int* status) {
  return entry(name, status, [&](Call& call) {
    Context& context = call.use(handle);
    require(context.has_images(), CL_INVALID_OPERATION, "no device of the context has images");
    const Properties<cl_mem_properties> properties(list, {}, CL_INVALID_PROPERTY);
    check_flags(flags, memory_flags);
    ImageLayout image = checked_layout(format, desc, host != nullptr, origin);
    if (desc->buffer != nullptr) {
      const auto parent = Buffer::List::find(desc->buffer);
      require(parent && &parent->context() == &context, CL_INVALID_IMAGE_DESCRIPTOR,
              "the descriptor's memory object is not a live one of this context");
      const cl_mem_flags inherited = inherited_flags(parent->flags(), flags);
      check_host_pointer(flags, host);
      image = view_of(*parent, image, *desc);
      return create<Buffer>(*parent, inherited, 0, image.slice_pitch, properties.copy(), image);
    }
    require(image.type != CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_INVALID_IMAGE_DESCRIPTOR,
            "a 1D image buffer must be made from a buffer");
    check_host_pointer(flags, host);
    const uint64_t size = image.slice_pitch * image.size[2];
    require(size <= context.max_allocation_bytes(), CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the image has {} bytes, and an allocation may have {}", size,
            context.max_allocation_bytes());
    return create<Buffer>(context, flags != 0 ? flags : CL_MEM_READ_WRITE, size, host,
                          properties.copy(), image);
  });
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                     const cl_image_desc* desc, void* host, cl_int* status) {
  return create_image(__func__, Origin::Descriptor, context, nullptr, flags, format, desc, host,
                      status);
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties* properties,
                                   cl_mem_flags flags, const cl_image_format* format,
                                   const cl_image_desc* desc, void* host, cl_int* status) {
  return create_image(__func__, Origin::Descriptor, context, properties, flags, format, desc, host,
                      status);
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       size_t width, size_t height, size_t row_pitch, void* host, cl_int* status) {
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch};
  return create_image(__func__, Origin::Sizes, context, nullptr, flags, format, &desc, host,
                      status);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       size_t width, size_t height, size_t depth, size_t row_pitch,
                       size_t slice_pitch, void* host, cl_int* status) {
  // This call, unlike clCreateImage, refuses a depth of 1.
  const cl_image_desc desc{
      CL_MEM_OBJECT_IMAGE3D, width, height, depth > 1 ? depth : 0, 0, row_pitch, slice_pitch};
  return create_image(__func__, Origin::Sizes, context, nullptr, flags, format, &desc, host,
                      status);
}

cl_int clGetSupportedImageFormats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                                  cl_uint room, cl_image_format* formats, cl_uint* count) {
  return entry(__func__, [&](Call& call) {
    const Context& context = call.use(handle);
    check_flags(flags, memory_flags | CL_MEM_KERNEL_READ_AND_WRITE);
    image_type(type, CL_INVALID_VALUE);
    require(room != 0 || formats == nullptr, CL_INVALID_VALUE, "there is no room for a format");
    const auto supported = context.has_images() ? tenon::runtime::supported_formats(type)
                                                : std::vector<cl_image_format>();
    if (formats != nullptr)
      std::copy_n(supported.begin(), std::min<size_t>(room, supported.size()), formats);
    if (count != nullptr)
      *count = supported.size();
  });
}

cl_int clGetImageInfo(cl_mem handle, cl_image_info name, size_t room, void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Buffer& object = call.use(handle);
    const ImageLayout& image = layout_of(object);
    const bool has_rows = image_type(image.type, CL_INVALID_MEM_OBJECT).limit[1] != 1;
    const Answer answer(room, value, size);
    switch (name) {
    case CL_IMAGE_FORMAT:
      return answer.value<cl_image_format>(image.format);
    case CL_IMAGE_ELEMENT_SIZE:
      return answer.value<size_t>(image.pixel_size);
    case CL_IMAGE_ROW_PITCH:
      return answer.value<size_t>(image.row_pitch);
    case CL_IMAGE_SLICE_PITCH:
      return answer.value<size_t>(image.has_slices() ? image.slice_pitch : 0);
    case CL_IMAGE_WIDTH:
      return answer.value<size_t>(image.size[0]);
    case CL_IMAGE_HEIGHT:
      return answer.value<size_t>(has_rows ? image.size[1] : 0);
    case CL_IMAGE_DEPTH:
      return answer.value<size_t>(image.type == CL_MEM_OBJECT_IMAGE3D ? image.size[2] : 0);
    case CL_IMAGE_ARRAY_SIZE:
      return answer.value<size_t>(image.is_array() ? image.size[2] : 0);
    case CL_IMAGE_BUFFER:
      return answer.value<cl_mem>(object.parent());
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
      return answer.value<cl_uint>(0);
    }
    refuse_query(name);
  });
}
