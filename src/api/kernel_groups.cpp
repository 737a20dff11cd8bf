// What an application can ask about a kernel's work-groups and sub-groups.
#include "api/kernel_groups.h"

#include "api/call.h"
#include "api/info.h"
#include "api/range.h"
#include "runtime/launch.h"

namespace tenon::api {
namespace {

// cl_intel_required_subgroup_size
constexpr cl_kernel_work_group_info spill_memory_size = 0x4109;
constexpr cl_kernel_sub_group_info compile_sub_group_size = 0x410A;

struct KernelOnDevice {
  const runtime::Arguments& arguments;
  const runtime::DeviceInfo& device;

  const abi::KernelAbi& abi() const { return arguments.code().abi; }

  // A binary from before sub-groups names no size.
  uint64_t sub_group_size() const {
    return abi().sub_group_size != 0 ? abi().sub_group_size : device.features.sub_group_size;
  }

  uint64_t max_group_size() const {
    return std::min(device.max_group_size, arguments.code().device_kernel->max_group_size());
  }
};

KernelOnDevice use(Call& call, cl_kernel kernel_handle, cl_device_id device_handle) {
  const Kernel& kernel = call.use(kernel_handle);
  const std::vector<Device*>& devices = kernel.program().devices();
  require(device_handle != nullptr || devices.size() == 1, CL_INVALID_DEVICE,
          "the kernel has several devices, so one must be named");
  const Device& device = device_handle != nullptr ? call.use(device_handle) : *devices.front();
  return {kernel.arguments(device), device.info()};
}

// How many of a list of one to three sizes `bytes` are.
size_t count_of_sizes(size_t bytes) {
  require(bytes % sizeof(size_t) == 0 && bytes != 0 && bytes <= sizeof(abi::Extent),
          CL_INVALID_VALUE, "{} bytes are not one to three sizes", bytes);
  return bytes / sizeof(size_t);
}

uint64_t product_of(const void* input, size_t bytes) {
  require(input != nullptr, CL_INVALID_VALUE, "the input is null");
  uint64_t product = 1;
  for (const size_t size : std::span(static_cast<const size_t*>(input), count_of_sizes(bytes)))
    product *= size;
  return product;
}

// Zeros if no group has that many.
abi::Extent group_with(const KernelOnDevice& kernel, uint64_t sub_groups) {
  const uint64_t size = kernel.sub_group_size();
  const uint32_t required_count = kernel.abi().required_sub_group_count;
  if (const auto& required = kernel.abi().required_group_size) {
    const auto [x, y, z] = *required;
    return divide_up(x * y * z, size) == sub_groups ? *required : abi::Extent{};
  }
  const bool fits = sub_groups != 0 && sub_groups <= kernel.max_group_size() / size &&
                    (required_count == 0 || required_count == sub_groups);
  return fits ? abi::Extent{sub_groups * size, 1, 1} : abi::Extent{};
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void* value,
                                size_t* size) {
  return entry(__func__, [&](Call& call) {
    const KernelOnDevice kernel = use(call, handle, device);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return answer.value<size_t>(kernel.max_group_size());
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
      return answer.value<tenon::abi::Extent>(
          kernel.abi().required_group_size.value_or(tenon::abi::Extent{}));
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return answer.value<cl_ulong>(kernel.arguments.local_bytes());
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return answer.value<size_t>(kernel.device.group_size_multiple);
    case CL_KERNEL_PRIVATE_MEM_SIZE:
      return answer.value<cl_ulong>(kernel.abi().private_bytes);
    case spill_memory_size: // Registers spill to the thread's stack: no memory is set aside.
      return answer.value<cl_ulong>(0);
    }
    refuse_query(name);
  });
}

cl_int clGetKernelSubGroupInfo(cl_kernel handle, cl_device_id device, cl_kernel_sub_group_info name,
                               size_t input_size, const void* input, size_t room, void* value,
                               size_t* size) {
  return entry(__func__, [&](Call& call) {
    const KernelOnDevice kernel = use(call, handle, device);
    require(kernel.sub_group_size() != 0, CL_INVALID_OPERATION, "the device has no sub-groups");
    const Answer answer(room, value, size);
    switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
      product_of(input, input_size);
      return answer.value<size_t>(kernel.sub_group_size());
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
      return answer.value<size_t>(
          tenon::divide_up(product_of(input, input_size), kernel.sub_group_size()));
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: {
      require(input_size == sizeof(size_t), CL_INVALID_VALUE, "the input must be one size_t");
      const auto group = group_with(kernel, product_of(input, input_size));
      const size_t bytes = value != nullptr ? std::min(room, sizeof group) : sizeof group;
      return answer.bytes(group.data(), count_of_sizes(bytes) * sizeof(size_t));
    }
    case CL_KERNEL_MAX_NUM_SUB_GROUPS:
      return answer.value<size_t>(
          tenon::divide_up(kernel.max_group_size(), kernel.sub_group_size()));
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS:
      return answer.value<size_t>(kernel.abi().required_sub_group_count);
    case compile_sub_group_size:
      return answer.value<size_t>(kernel.abi().required_sub_group_size);
    }
    refuse_query(name);
  });
}

cl_int clGetKernelSuggestedLocalWorkSize(cl_command_queue queue, cl_kernel kernel,
                                         cl_uint dimensions, const size_t* offset,
                                         const size_t* size, size_t* suggested) {
  return entry(__func__, [&](Call& call) {
    const Device& device = call.use(queue).device();
    const auto& arguments = call.use(kernel).arguments(device);
    const auto range = checked_range(dimensions, offset, size, nullptr);
    require(range.items() != 0, CL_INVALID_GLOBAL_WORK_SIZE, "the range is null or empty");
    require(suggested != nullptr, CL_INVALID_VALUE, "there is no place for the answer");
    std::copy_n(tenon::runtime::Launch::suggest_group(arguments, range).begin(), dimensions,
                suggested);
  });
}
