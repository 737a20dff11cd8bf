// cl_khr_command_buffer and cl_khr_command_buffer_mutable_dispatch.
#pragma once

#include "runtime/opencl.h"
#include "tenon/cl_command_buffer.h"

namespace tenon::api {

inline constexpr cl_bitfield command_buffer_capabilities =
    CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR |
    CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR;

inline constexpr cl_bitfield updatable_fields =
    CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR |
    CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR;

} // namespace tenon::api

extern "C" {
clCreateCommandBufferKHR_t clCreateCommandBufferKHR;
clRetainCommandBufferKHR_t clRetainCommandBufferKHR;
clReleaseCommandBufferKHR_t clReleaseCommandBufferKHR;
clFinalizeCommandBufferKHR_t clFinalizeCommandBufferKHR;
clEnqueueCommandBufferKHR_t clEnqueueCommandBufferKHR;
clGetCommandBufferInfoKHR_t clGetCommandBufferInfoKHR;
clCommandBarrierWithWaitListKHR_t clCommandBarrierWithWaitListKHR;
clCommandNDRangeKernelKHR_t clCommandNDRangeKernelKHR;
clCommandCopyBufferKHR_t clCommandCopyBufferKHR;
clCommandCopyBufferRectKHR_t clCommandCopyBufferRectKHR;
clCommandFillBufferKHR_t clCommandFillBufferKHR;
clUpdateMutableCommandsKHR_t clUpdateMutableCommandsKHR;
clGetMutableCommandInfoKHR_t clGetMutableCommandInfoKHR;
}
