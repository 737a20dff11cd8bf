/* cl_khr_command_buffer 0.9.8 and cl_khr_command_buffer_mutable_dispatch 0.9.5, for systems whose
 * OpenCL headers have an earlier revision. Use it instead of <CL/cl_ext.h>, not beside it. */
#ifndef TENON_CL_COMMAND_BUFFER_H
#define TENON_CL_COMMAND_BUFFER_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct _cl_command_buffer_khr* cl_command_buffer_khr;
typedef struct _cl_mutable_command_khr* cl_mutable_command_khr;
typedef cl_uint cl_sync_point_khr;
typedef cl_ulong cl_command_buffer_properties_khr;
typedef cl_ulong cl_command_properties_khr;
typedef cl_uint cl_command_buffer_update_type_khr;

/* Errors */
#define CL_INVALID_COMMAND_BUFFER_KHR (-1138)
#define CL_INVALID_SYNC_POINT_WAIT_LIST_KHR (-1139)
#define CL_INCOMPATIBLE_COMMAND_QUEUE_KHR (-1140)
#define CL_INVALID_MUTABLE_COMMAND_KHR (-1141)

/* clGetDeviceInfo, and its capability bits */
#define CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR 0x129A
#define CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR 0x12A9
#define CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR 0x12AA
#define CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR 0x12B0
#define CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR 1
#define CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR 4

/* Properties of a command buffer, and its flags */
#define CL_COMMAND_BUFFER_FLAGS_KHR 0x1293
#define CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR 0x12B7
#define CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR 1
#define CL_COMMAND_BUFFER_MUTABLE_KHR 2

/* Properties of a launch, and their bits */
#define CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR 0x12B1
#define CL_MUTABLE_DISPATCH_ASSERTS_KHR 0x12B8
#define CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR 1
#define CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR 2
#define CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR 4
#define CL_MUTABLE_DISPATCH_ARGUMENTS_KHR 8
#define CL_MUTABLE_DISPATCH_EXEC_INFO_KHR 16
#define CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR 1

/* clGetCommandBufferInfoKHR, and the states */
#define CL_COMMAND_BUFFER_QUEUES_KHR 0x1294
#define CL_COMMAND_BUFFER_NUM_QUEUES_KHR 0x1295
#define CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR 0x1296
#define CL_COMMAND_BUFFER_STATE_KHR 0x1297
#define CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR 0x1298
#define CL_COMMAND_BUFFER_CONTEXT_KHR 0x1299
#define CL_COMMAND_BUFFER_STATE_RECORDING_KHR 0
#define CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR 1
#define CL_COMMAND_BUFFER_STATE_FINALIZED_KHR 2

/* clGetMutableCommandInfoKHR */
#define CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR 0x12A0
#define CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR 0x12A1
#define CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR 0x12A2
#define CL_MUTABLE_DISPATCH_KERNEL_KHR 0x12A3
#define CL_MUTABLE_DISPATCH_DIMENSIONS_KHR 0x12A4
#define CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR 0x12A5
#define CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR 0x12A6
#define CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR 0x12A7
#define CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR 0x12AD

/* The type of a replay's event */
#define CL_COMMAND_COMMAND_BUFFER_KHR 0x12A8

/* An update */
#define CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR 0

typedef struct _cl_mutable_dispatch_arg_khr {
  cl_uint arg_index;
  size_t arg_size;
  const void* arg_value;
} cl_mutable_dispatch_arg_khr;

typedef struct _cl_mutable_dispatch_exec_info_khr {
  cl_uint param_name;
  size_t param_value_size;
  const void* param_value;
} cl_mutable_dispatch_exec_info_khr;

typedef struct _cl_mutable_dispatch_config_khr {
  cl_mutable_command_khr command;
  cl_uint num_args;
  cl_uint num_svm_args;
  cl_uint num_exec_infos;
  cl_uint work_dim;
  const cl_mutable_dispatch_arg_khr* arg_list;
  const cl_mutable_dispatch_arg_khr* arg_svm_list;
  const cl_mutable_dispatch_exec_info_khr* exec_info_list;
  const size_t* global_work_offset;
  const size_t* global_work_size;
  const size_t* local_work_size;
} cl_mutable_dispatch_config_khr;

/* Declares the types NAME_t and NAME_fn. */
#define TENON_FUNCTION(result, name, ...)                                                          \
  typedef result CL_API_CALL name##_t(__VA_ARGS__);                                                \
  typedef name##_t* name##_fn

/* The same, for a function that records: all begin and end with the same parameters. */
#define TENON_RECORDER(name, ...)                                                                  \
  TENON_FUNCTION(cl_int, name, cl_command_buffer_khr command_buffer, cl_command_queue queue,       \
                 const cl_command_properties_khr* properties, __VA_ARGS__,                         \
                 const cl_sync_point_khr* wait_list, cl_sync_point_khr* sync_point,                \
                 cl_mutable_command_khr* mutable_handle)

TENON_FUNCTION(cl_command_buffer_khr, clCreateCommandBufferKHR, cl_uint num_queues,
               const cl_command_queue* queues, const cl_command_buffer_properties_khr* properties,
               cl_int* errcode_ret);
TENON_FUNCTION(cl_int, clRetainCommandBufferKHR, cl_command_buffer_khr command_buffer);
TENON_FUNCTION(cl_int, clReleaseCommandBufferKHR, cl_command_buffer_khr command_buffer);
TENON_FUNCTION(cl_int, clFinalizeCommandBufferKHR, cl_command_buffer_khr command_buffer);
TENON_FUNCTION(cl_int, clEnqueueCommandBufferKHR, cl_uint num_queues, cl_command_queue* queues,
               cl_command_buffer_khr command_buffer, cl_uint num_events, const cl_event* wait_list,
               cl_event* event);
TENON_FUNCTION(cl_int, clUpdateMutableCommandsKHR, cl_command_buffer_khr command_buffer,
               cl_uint num_configs, const cl_command_buffer_update_type_khr* config_types,
               const void** configs);
TENON_FUNCTION(cl_int, clGetCommandBufferInfoKHR, cl_command_buffer_khr command_buffer,
               cl_uint name, size_t size, void* value, size_t* size_ret);
TENON_FUNCTION(cl_int, clGetMutableCommandInfoKHR, cl_mutable_command_khr command, cl_uint name,
               size_t size, void* value, size_t* size_ret);

TENON_RECORDER(clCommandBarrierWithWaitListKHR, cl_uint num_waits);
TENON_RECORDER(clCommandNDRangeKernelKHR, cl_kernel kernel, cl_uint work_dim,
               const size_t* global_offset, const size_t* global_size, const size_t* local_size,
               cl_uint num_waits);
TENON_RECORDER(clCommandCopyBufferKHR, cl_mem src, cl_mem dst, size_t src_offset, size_t dst_offset,
               size_t size, cl_uint num_waits);
TENON_RECORDER(clCommandCopyBufferRectKHR, cl_mem src, cl_mem dst, const size_t* src_origin,
               const size_t* dst_origin, const size_t* region, size_t src_row_pitch,
               size_t src_slice_pitch, size_t dst_row_pitch, size_t dst_slice_pitch,
               cl_uint num_waits);
TENON_RECORDER(clCommandFillBufferKHR, cl_mem buffer, const void* pattern, size_t pattern_size,
               size_t offset, size_t size, cl_uint num_waits);
TENON_RECORDER(clCommandCopyBufferToImageKHR, cl_mem src, cl_mem dst, size_t src_offset,
               const size_t* dst_origin, const size_t* region, cl_uint num_waits);
TENON_RECORDER(clCommandCopyImageKHR, cl_mem src, cl_mem dst, const size_t* src_origin,
               const size_t* dst_origin, const size_t* region, cl_uint num_waits);
TENON_RECORDER(clCommandCopyImageToBufferKHR, cl_mem src, cl_mem dst, const size_t* src_origin,
               const size_t* region, size_t dst_offset, cl_uint num_waits);
TENON_RECORDER(clCommandFillImageKHR, cl_mem image, const void* color, const size_t* origin,
               const size_t* region, cl_uint num_waits);
TENON_RECORDER(clCommandSVMMemcpyKHR, void* dst, const void* src, size_t size, cl_uint num_waits);
TENON_RECORDER(clCommandSVMMemFillKHR, void* pointer, const void* pattern, size_t pattern_size,
               size_t size, cl_uint num_waits);

#undef TENON_RECORDER
#undef TENON_FUNCTION

#ifdef __cplusplus
}
#endif

#endif
