#include "api/memory_flags.h"

#include <bit>

#include "runtime/error.h"

namespace tenon::api {

using runtime::require;

void check_flags(cl_mem_flags flags, cl_mem_flags allowed) {
  require((flags & ~allowed) == 0, CL_INVALID_VALUE, "the flags {:#x} are not allowed here",
          flags & ~allowed);
  require(std::popcount(flags & kernel_access_flags) <= 1 &&
              std::popcount(flags & host_access_flags) <= 1 &&
              ((flags & CL_MEM_USE_HOST_PTR) == 0 || (flags & origin_flags) == CL_MEM_USE_HOST_PTR),
          CL_INVALID_VALUE, "the flags {:#x} contradict each other", flags);
}

void check_host_pointer(cl_mem_flags flags, const void* host) {
  require((host != nullptr) == ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0),
          CL_INVALID_HOST_PTR,
          "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only those");
}

cl_mem_flags inherited_flags(cl_mem_flags parent, cl_mem_flags flags) {
  check_flags(flags, kernel_access_flags | host_access_flags);
  for (const cl_mem_flags group : {kernel_access_flags, host_access_flags}) {
    const cl_mem_flags limit = parent & group & ~CL_MEM_READ_WRITE;
    if ((flags & group) == 0)
      flags |= parent & group;
    require(limit == 0 || (flags & group) == limit || (flags & group) == CL_MEM_HOST_NO_ACCESS,
            CL_INVALID_VALUE, "the flags {:#x} allow what the parent's {:#x} do not", flags,
            parent);
  }
  return flags | (parent & origin_flags);
}

} // namespace tenon::api
