// The rules for cl_mem_flags, which buffers and images share.
#pragma once

#include "runtime/opencl.h"

namespace tenon::api {

inline constexpr cl_mem_flags kernel_access_flags =
    CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
inline constexpr cl_mem_flags host_access_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
inline constexpr cl_mem_flags origin_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
inline constexpr cl_mem_flags memory_flags = kernel_access_flags | host_access_flags | origin_flags;

void check_flags(cl_mem_flags flags, cl_mem_flags allowed);
void check_host_pointer(cl_mem_flags flags, const void* host);

// An object that is made from another inherits what it does not say, and may not allow more.
cl_mem_flags inherited_flags(cl_mem_flags parent, cl_mem_flags flags);

} // namespace tenon::api
