// The part of NVIDIA's driver API that Tenon uses, declared here so that it builds without the
// toolkit. The library is opened at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/opencl.h"

namespace tenon::devices::cuda {

using Address = uint8_t*; // CUdeviceptr: the same 64 bits, passed the same way.
// NOLINTBEGIN(readability-identifier-naming): the toolkit's names.
using ContextHandle = struct CUctx_st*;
using ModuleHandle = struct CUmod_st*;
using FunctionHandle = struct CUfunc_st*;
using StreamHandle = struct CUstream_st*;
using EventHandle = struct CUevent_st*;
using LinkHandle = struct CUlinkState_st*;
using GraphHandle = struct CUgraph_st*;
using NodeHandle = struct CUgraphNode_st*;
using GraphExecHandle = struct CUgraphExec_st*;
// NOLINTEND(readability-identifier-naming)

enum class Result : int {
  Success = 0,
  OutOfMemory = 2,
  NotReady = 600,
};

// CUDA_KERNEL_NODE_PARAMS, version 1.
struct KernelNode {
  FunctionHandle function;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

// CUDA_MEMSET_NODE_PARAMS.
struct FillNode {
  Address first;
  size_t pitch;
  unsigned value;
  unsigned unit; // 1, 2 or 4 bytes.
  size_t count;
  size_t rows;
};

// CUDA_MEMCPY3D.
struct Copy3d {
  struct End {
    size_t x, y, z, level;
    unsigned memory_type;
    const void* host;
    Address device;
    void* array;
    void* reserved;
    size_t pitch;
    size_t height;
  };
  End from;
  End to;
  size_t size[3];
};

// CUmemAllocationProp and CUmemAccessDesc.
struct Location {
  int type = 1; // A device.
  int ordinal = 0;
};
struct AllocationProperties {
  int type = 1; // It stays where it is.
  int handle_types = 0;
  Location location;
  void* reserved[2]{};
};
struct Access {
  Location location;
  int flags = 3; // Read and write.
};

// Name, exported symbol and parameters. Every driver for CUDA 11.4 or later has all of them.
#define TENON_CUDA_FUNCTIONS(X)                                                                    \
  X(init, cuInit, unsigned)                                                                        \
  X(driver_version, cuDriverGetVersion, int*)                                                      \
  X(error_name, cuGetErrorName, Result, const char**)                                              \
  X(error_text, cuGetErrorString, Result, const char**)                                            \
  X(device_count, cuDeviceGetCount, int*)                                                          \
  X(device_get, cuDeviceGet, int*, int)                                                            \
  X(device_name, cuDeviceGetName, char*, int, int)                                                 \
  X(device_uuid, cuDeviceGetUuid_v2, void*, int)                                                   \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, int)                                              \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                        \
  X(context_retain, cuDevicePrimaryCtxRetain, ContextHandle*, int)                                 \
  X(context_current, cuCtxGetCurrent, ContextHandle*)                                              \
  X(context_set, cuCtxSetCurrent, ContextHandle)                                                   \
  X(module_load, cuModuleLoadDataEx, ModuleHandle*, const void*, unsigned, int*, void**)           \
  X(module_unload, cuModuleUnload, ModuleHandle)                                                   \
  X(module_function, cuModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)              \
  X(link_create, cuLinkCreate_v2, unsigned, int*, void**, LinkHandle*)                             \
  X(link_add, cuLinkAddData_v2, LinkHandle, int, void*, size_t, const char*, unsigned, int*,       \
    void**)                                                                                        \
  X(link_complete, cuLinkComplete, LinkHandle, void**, size_t*)                                    \
  X(link_destroy, cuLinkDestroy, LinkHandle)                                                       \
  X(function_attribute, cuFuncGetAttribute, int*, int, FunctionHandle)                             \
  X(function_set_attribute, cuFuncSetAttribute, FunctionHandle, int, int)                          \
  X(launch, cuLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned,      \
    unsigned, unsigned, StreamHandle, void**, void**)                                              \
  X(allocate, cuMemAlloc_v2, Address*, size_t)                                                     \
  X(free, cuMemFree_v2, Address)                                                                   \
  X(host_allocate, cuMemHostAlloc, Address*, size_t, unsigned)                                     \
  X(host_free, cuMemFreeHost, void*)                                                               \
  X(address_reserve, cuMemAddressReserve, Address*, size_t, size_t, Address, uint64_t)             \
  X(address_free, cuMemAddressFree, Address, size_t)                                               \
  X(physical_create, cuMemCreate, uint64_t*, size_t, const AllocationProperties*, uint64_t)        \
  X(physical_release, cuMemRelease, uint64_t)                                                      \
  X(map, cuMemMap, Address, size_t, size_t, uint64_t, uint64_t)                                    \
  X(unmap, cuMemUnmap, Address, size_t)                                                            \
  X(set_access, cuMemSetAccess, Address, size_t, const Access*, size_t)                            \
  X(copy, cuMemcpyAsync, Address, Address, size_t, StreamHandle)                                   \
  X(copy_3d, cuMemcpy3DAsync_v2, const Copy3d*, StreamHandle)                                      \
  X(set_8, cuMemsetD8Async, Address, unsigned char, size_t, StreamHandle)                          \
  X(set_16, cuMemsetD16Async, Address, unsigned short, size_t, StreamHandle)                       \
  X(set_32, cuMemsetD32Async, Address, unsigned, size_t, StreamHandle)                             \
  X(stream_create, cuStreamCreate, StreamHandle*, unsigned)                                        \
  X(stream_destroy, cuStreamDestroy_v2, StreamHandle)                                              \
  X(stream_query, cuStreamQuery, StreamHandle)                                                     \
  X(stream_wait, cuStreamSynchronize, StreamHandle)                                                \
  X(event_create, cuEventCreate, EventHandle*, unsigned)                                           \
  X(event_destroy, cuEventDestroy_v2, EventHandle)                                                 \
  X(event_record, cuEventRecord, EventHandle, StreamHandle)                                        \
  X(event_query, cuEventQuery, EventHandle)                                                        \
  X(event_wait, cuEventSynchronize, EventHandle)                                                   \
  X(event_elapsed, cuEventElapsedTime, float*, EventHandle, EventHandle)                           \
  X(graph_create, cuGraphCreate, GraphHandle*, unsigned)                                           \
  X(graph_add_kernel, cuGraphAddKernelNode, NodeHandle*, GraphHandle, const NodeHandle*, size_t,   \
    const KernelNode*)                                                                             \
  X(graph_add_copy, cuGraphAddMemcpyNode, NodeHandle*, GraphHandle, const NodeHandle*, size_t,     \
    const Copy3d*, ContextHandle)                                                                  \
  X(graph_add_fill, cuGraphAddMemsetNode, NodeHandle*, GraphHandle, const NodeHandle*, size_t,     \
    const FillNode*, ContextHandle)                                                                \
  X(graph_destroy, cuGraphDestroy, GraphHandle)                                                    \
  X(graph_instantiate, cuGraphInstantiateWithFlags, GraphExecHandle*, GraphHandle, uint64_t)       \
  X(graph_launch, cuGraphLaunch, GraphExecHandle, StreamHandle)                                    \
  X(graph_set_kernel, cuGraphExecKernelNodeSetParams, GraphExecHandle, NodeHandle,                 \
    const KernelNode*)                                                                             \
  X(graph_exec_destroy, cuGraphExecDestroy, GraphExecHandle)

struct Driver {
#define TENON_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__);
  TENON_CUDA_FUNCTIONS(TENON_DECLARE)
#undef TENON_DECLARE
};

// Opens and initialises the driver. Throws if the machine has none that works.
void open_driver();
// Only after open_driver().
const Driver& driver();

std::string explain(Result result);
[[noreturn]] void refuse(Result result, std::string_view action);

// Throws "cannot ACTION: the driver's reason".
inline void check(Result result, std::string_view action) {
  if (result != Result::Success) [[unlikely]]
    refuse(result, action);
}

} // namespace tenon::devices::cuda
