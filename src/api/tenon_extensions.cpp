#include "api/tenon_extensions.h"

#include "abi/copy_plan.h"
#include "api/info.h"
#include "api/places.h"

namespace tenon::api {
namespace {

abi::Rules rules_of(cl_layout_tenon layout) {
  using enum abi::Rules;
  // By the public numbers, which never change.
  constexpr std::array rules{OpenCL, X86_64, I386,   Msvc,   Align8,
                             Align4, Packed, Std140, Std430, Scalar};
  require(layout < rules.size(), CL_INVALID_VALUE, "{} is not a layout", layout);
  return rules[layout];
}

abi::CopyPlan plan_for(const abi::Argument& argument, abi::Rules from, abi::Rules to) {
  require(argument.type != nullptr, CL_INVALID_OPERATION,
          "argument '{}' points to void or to an incomplete type", argument.name);
  try {
    return {argument.type, from, to};
  } catch (const abi::LayoutError& error) {
    throw runtime::Error(CL_INVALID_OPERATION, error.what());
  }
}

runtime::BufferShape checked_shape(const Buffer& buffer, size_t element_size,
                                   std::span<const size_t> sizes) {
  require(element_size != 0, CL_INVALID_VALUE, "the element size is 0");
  runtime::BufferShape shape{element_size, {buffer.size() / element_size, 1, 1}};
  std::ranges::copy(sizes, shape.size.begin());
  uint64_t bytes = element_size;
  bool overflows = false;
  for (const uint64_t size : shape.size)
    overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  require(!overflows && bytes <= buffer.size(), CL_INVALID_BUFFER_SIZE,
          "{} x {} x {} elements of {} bytes do not fit a buffer of {} bytes", shape.size[0],
          shape.size[1], shape.size[2], element_size, buffer.size());
  return shape;
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_int clSetKernelArgInLayoutTENON(cl_kernel handle, cl_uint index, cl_layout_tenon layout,
                                   size_t size, const void* value) {
  return entry(__func__, [&](Call& call) {
    for (auto& arguments : call.use(handle).all_arguments())
      arguments.set_in_layout(index, rules_of(layout), size, value);
  });
}

cl_int clConvertLayoutTENON(cl_kernel kernel, cl_uint index, cl_layout_tenon source_layout,
                            size_t source_size, const void* source, cl_layout_tenon target_layout,
                            size_t room, void* target, size_t* target_size) {
  return entry(__func__, [&](Call& call) {
    const tenon::abi::Argument& argument = call.use(kernel).any_arguments().declared(index);
    const auto from = rules_of(source_layout);
    const tenon::abi::CopyPlan plan = plan_for(argument, from, rules_of(target_layout));
    const uint64_t stride = plan.source_stride();
    require(stride != 0 && source_size % stride == 0, CL_INVALID_ARG_SIZE,
            "{} bytes are not a whole number of {}, which has {} bytes under {} rules", source_size,
            spelling(*argument.type), stride, name_of(from));
    require_addressable(source_size);
    size_t size = 0;
    require(!__builtin_mul_overflow(source_size / stride, plan.target_stride(), &size),
            CL_INVALID_VALUE, "the result's size does not fit a size_t");
    if (Answer(room, target, target_size).reserve(size) == nullptr)
      return;
    const auto read = reinterpret_cast<uintptr_t>(source);
    const auto written = reinterpret_cast<uintptr_t>(target);
    require(source != nullptr, CL_INVALID_VALUE, "the source is null");
    require(read + source_size <= written || written + size <= read, CL_MEM_COPY_OVERLAP,
            "the source and the target overlap");
    plan.apply(source, target, source_size / stride);
  });
}

cl_int clSetBufferShapeTENON(cl_mem handle, size_t element_size, cl_uint dimensions,
                             const size_t* sizes) {
  return entry(__func__, [&](Call& call) {
    Buffer& buffer = as_buffer(call.use(handle));
    require(dimensions <= 3 && (dimensions == 0 || sizes != nullptr), CL_INVALID_VALUE,
            "a shape has up to 3 sizes, and must not be null");
    if (element_size == 0 && dimensions == 0)
      buffer.set_shape(std::nullopt);
    else
      buffer.set_shape(checked_shape(buffer, element_size, {sizes, dimensions}));
  });
}

cl_int clBindNamedAllocationTENON(cl_program program, const char* name, cl_mem buffer) {
  return entry(__func__, [&](Call& call) {
    const auto executables = call.use(program).executables();
    require(name != nullptr, CL_INVALID_VALUE, "the name is null");
    for (const auto& executable : executables)
      executable->variables().bind(name,
                                   buffer != nullptr ? &as_buffer(call.use(buffer)) : nullptr);
  });
}
