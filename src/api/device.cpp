#include <algorithm>

#include "api/call.h"
#include "api/command_buffer.h"
#include "api/feature_queries.h"
#include "api/info.h"
#include "api/platform.h"
#include "api/spirv_queries.h"
#include "api/sub_devices.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/process.h"

namespace tenon::api {
namespace {

using runtime::DeviceInfo;

// Without a compiler there is no SPIR-V, which 3.1 demands.
cl_version version_of(const DeviceInfo& info) {
  return info.features.version >= 310 && runtime::has_compiler() ? CL_MAKE_VERSION(3, 1, 0)
                                                                 : CL_MAKE_VERSION(3, 0, 0);
}

cl_uint most_sub_groups(const DeviceInfo& info) {
  uint32_t smallest = info.features.sub_group_size;
  for (const uint32_t size : info.features.sub_group_sizes)
    smallest = std::min(smallest, size);
  return has(info.features, "__opencl_c_subgroups") ? info.max_group_size / smallest : 0;
}

// A query whose answer is a number.
struct Number {
  template <class T>
  static Number of(cl_device_info name, std::type_identity_t<T> value) {
    return {name, sizeof value, value};
  }

  cl_device_info name;
  size_t size;
  uint64_t value;
};

std::vector<Number> numbers(const DeviceInfo& info) {
  const auto u32 = Number::of<cl_uint>;  // Booleans and enumerations too.
  const auto u64 = Number::of<cl_ulong>; // Bit fields too.
  const auto size = Number::of<size_t>;
  const cl_bool has_compiler = runtime::has_compiler() ? CL_TRUE : CL_FALSE;
  const cl_uint images = info.has_images() ? 1 : 0;
  const auto flag = [&](cl_device_info name, const char* feature) {
    return u32(name, has(info.features, feature) ? CL_TRUE : CL_FALSE);
  };
  const auto lanes = [&](cl_uint size) { return std::max(info.vector_bytes / size, 1U); };
  const cl_uint half_width = info.half_config != 0 ? 1 : 0;
  const cl_uint double_width = info.double_config != 0 ? 1 : 0;
  return {
      u64(CL_DEVICE_TYPE, info.type),
      u32(CL_DEVICE_VENDOR_ID, info.vendor_id),
      u32(CL_DEVICE_NUMERIC_VERSION, version_of(info)),
      u32(CL_DEVICE_AVAILABLE, CL_TRUE),
      u32(CL_DEVICE_COMPILER_AVAILABLE, has_compiler),
      u32(CL_DEVICE_LINKER_AVAILABLE, has_compiler),
      u32(CL_DEVICE_MAX_COMPUTE_UNITS, info.compute_units),
      u64(CL_DEVICE_SVM_CAPABILITIES, info.svm),
      u32(CL_DEVICE_MAX_NUM_SUB_GROUPS, most_sub_groups(info)),
      u32(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT,
          info.features.has_non_uniform_groups ? CL_TRUE : CL_FALSE),
      flag(CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
           "__opencl_c_work_group_collective_functions"),
      flag(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, "__opencl_c_generic_address_space"),
      flag(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, "cl_khr_subgroups"),
      u32(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, 3),
      size(CL_DEVICE_MAX_WORK_GROUP_SIZE, info.max_group_size),
      size(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, info.group_size_multiple),
      // Scalar code is best: the compiler vectorises across work-items.
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, 1),
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, 1),
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, 1),
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, 1),
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, 1),
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, double_width),
      u32(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, half_width),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, lanes(1)),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, lanes(2)),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, lanes(4)),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, lanes(8)),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, lanes(4)),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, double_width * lanes(8)),
      u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, half_width * lanes(4)),
      u64(CL_DEVICE_SINGLE_FP_CONFIG, info.float_config),
      u64(CL_DEVICE_DOUBLE_FP_CONFIG, info.double_config),
      u64(0x1033, info.half_config), // CL_DEVICE_HALF_FP_CONFIG
      u32(CL_DEVICE_ADDRESS_BITS, 64),
      u32(CL_DEVICE_ENDIAN_LITTLE, CL_TRUE),
      u32(CL_DEVICE_HOST_UNIFIED_MEMORY, info.is_host ? CL_TRUE : CL_FALSE),
      u64(CL_DEVICE_GLOBAL_MEM_SIZE, info.global_bytes),
      u64(CL_DEVICE_MAX_MEM_ALLOC_SIZE, info.max_allocation_bytes),
      u32(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, CL_READ_WRITE_CACHE),
      u32(CL_DEVICE_MEM_BASE_ADDR_ALIGN, abi::base_alignment * 8),
      u32(CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, abi::base_alignment),
      u64(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
          std::min<uint64_t>(info.max_allocation_bytes, 16 << 20)),
      u32(CL_DEVICE_MAX_CONSTANT_ARGS, 64),
      size(CL_DEVICE_MAX_PARAMETER_SIZE, info.max_argument_bytes),
      // Programs declare this much just because they may. Larger variables build too.
      size(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
           std::min<uint64_t>(info.max_allocation_bytes, 64 << 20)),
      size(CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, info.max_allocation_bytes),
      u32(CL_DEVICE_LOCAL_MEM_TYPE, info.is_host ? CL_GLOBAL : CL_LOCAL),
      u64(CL_DEVICE_LOCAL_MEM_SIZE, info.local_bytes),
      size(CL_DEVICE_PRINTF_BUFFER_SIZE, runtime::environment().printf_bytes),
      size(CL_DEVICE_PROFILING_TIMER_RESOLUTION, 1),
      u64(CL_DEVICE_EXECUTION_CAPABILITIES,
          CL_EXEC_KERNEL | (info.is_host ? CL_EXEC_NATIVE_KERNEL : 0)),
      u64(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, runtime::supported_queue_properties),
      u32(CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, CL_TRUE),
      u32(CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, 0),
      u32(CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, 0),
      u32(CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, 0),
      u64(CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR, command_buffer_capabilities),
      u64(CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR,
          runtime::supported_queue_properties),
      u64(CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR, 0),
      u64(CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR, updatable_fields),

      u32(CL_DEVICE_IMAGE_SUPPORT, images),
      u32(CL_DEVICE_MAX_READ_IMAGE_ARGS, images * runtime::max_image_arguments),
      u32(CL_DEVICE_MAX_WRITE_IMAGE_ARGS, images * runtime::max_image_arguments),
      u32(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, images * runtime::max_image_arguments),
      size(CL_DEVICE_IMAGE2D_MAX_WIDTH, images * runtime::max_image_2d_side),
      size(CL_DEVICE_IMAGE2D_MAX_HEIGHT, images * runtime::max_image_2d_side),
      size(CL_DEVICE_IMAGE3D_MAX_WIDTH, images * runtime::max_image_3d_side),
      size(CL_DEVICE_IMAGE3D_MAX_HEIGHT, images * runtime::max_image_3d_side),
      size(CL_DEVICE_IMAGE3D_MAX_DEPTH, images * runtime::max_image_3d_side),
      size(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, images * runtime::max_image_buffer_pixels),
      size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, images * runtime::max_image_layers),
      u32(CL_DEVICE_IMAGE_PITCH_ALIGNMENT, images), // In pixels.
      u32(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, images),
      u32(CL_DEVICE_MAX_SAMPLERS, images * runtime::max_sampler_arguments),

      // Optional features that are absent.
      u32(CL_DEVICE_PIPE_SUPPORT, CL_FALSE),
      u32(CL_DEVICE_MAX_PIPE_ARGS, 0),
      u32(CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, 0),
      u32(CL_DEVICE_PIPE_MAX_PACKET_SIZE, 0),
      u64(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, 0),
      u64(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, 0),
      u32(CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, 0),
      u32(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, 0),
      u32(CL_DEVICE_MAX_ON_DEVICE_QUEUES, 0),
      u32(CL_DEVICE_MAX_ON_DEVICE_EVENTS, 0),
  };
}

std::vector<cl_name_version> c_features(const DeviceInfo& info) {
  std::vector<cl_name_version> list;
  list.reserve(info.features.c_features.size());
  for (const std::string& name : info.features.c_features)
    list.push_back(name_version(name, CL_MAKE_VERSION(3, 0, 0)));
  return list;
}

std::vector<cl_name_version> c_versions(const DeviceInfo& info) {
  std::vector<cl_name_version> list;
  for (const cl_version version :
       {CL_MAKE_VERSION(1, 0, 0), CL_MAKE_VERSION(1, 1, 0), CL_MAKE_VERSION(1, 2, 0),
        CL_MAKE_VERSION(3, 0, 0), CL_MAKE_VERSION(3, 1, 0)})
    if (version <= version_of(info))
      list.push_back(name_version("OpenCL C", version));
  return list;
}

void answer_about_device(const Device& device, cl_device_info name, const Answer& answer) {
  const DeviceInfo& info = device.info();
  switch (name) {
  case CL_DEVICE_NAME:
    return answer.text(info.name);
  case CL_DEVICE_VENDOR:
    return answer.text(info.vendor);
  case CL_DRIVER_VERSION:
    return answer.text(TENON_VERSION);
  case CL_DEVICE_PROFILE:
    return answer.text(profile());
  case CL_DEVICE_VERSION:
    return answer.text(version_text(version_of(info)));
  case CL_DEVICE_OPENCL_C_VERSION:
    return answer.text("OpenCL C 1.2 Tenon");
  case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
    return answer.list(c_versions(info));
  case CL_DEVICE_OPENCL_C_FEATURES:
    return answer.list(c_features(info));
  case CL_DEVICE_EXTENSIONS:
    return answer.text(names_of(extensions(info.features.extensions)));
  case CL_DEVICE_EXTENSIONS_WITH_VERSION:
    return answer.list(extensions(info.features.extensions));
  case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
    return answer.text("v0000-01-01-00"); // None.
  case CL_DEVICE_PLATFORM:
    return answer.value<cl_platform_id>(platform());
  case CL_DEVICE_MAX_WORK_ITEM_SIZES:
    return answer.value<abi::Extent>(info.max_group_extent);
  case CL_DEVICE_MAX_CLOCK_FREQUENCY:
    return answer.value<cl_uint>(device.details().clock_mhz);
  case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
    return answer.value<cl_ulong>(device.details().cache_bytes);
  case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE:
    return answer.value<cl_uint>(device.details().cache_line_bytes);
  case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
    return answer.value<cl_bool>(device.details().corrects_errors ? CL_TRUE : CL_FALSE);
  case CL_DEVICE_BUILT_IN_KERNELS:
    return answer.text("");
  case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    return answer.bytes(nullptr, 0);
  }
  if (answer_about_features(device, name, answer) ||
      answer_about_spirv(info.features, name, answer) ||
      answer_about_partitions(device, name, answer))
    return;
  for (const Number& number : numbers(info))
    if (number.name == name)
      return answer.bytes(&number.value, number.size); // Little-endian.
  refuse_query(name);
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void* value,
                       size_t* size) {
  return entry(__func__, [&](Call& call) {
    answer_about_device(call.use(device), name, {room, value, size});
  });
}

cl_int clGetHostTimer(cl_device_id device, cl_ulong* host_time) {
  return entry(__func__, [&](Call& call) {
    call.use(device);
    require(host_time != nullptr, CL_INVALID_VALUE, "the place for the time is null");
    *host_time = tenon::runtime::now_ns();
  });
}

cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong* device_time, cl_ulong* host_time) {
  return entry(__func__, [&](Call& call) {
    call.use(device);
    require(device_time != nullptr && host_time != nullptr, CL_INVALID_VALUE,
            "the place for a time is null");
    *device_time = *host_time = tenon::runtime::now_ns();
  });
}
