// What every program sees first.
#pragma clang system_header

#include "opencl-c-base.h"

// The size queries. A generic overload beside the others would make calls ambiguous.
#ifdef __opencl_c_generic_address_space
#define TENON_QUERY(name)                                                                          \
  size_t __attribute__((overloadable, const)) name(const volatile __generic void*);                \
  size_t __attribute__((overloadable, const)) name(const volatile __constant void*);
#else
#define TENON_QUERY(name)                                                                          \
  size_t __attribute__((overloadable, const)) name(const volatile __global void*);                 \
  size_t __attribute__((overloadable, const)) name(const volatile __local void*);                  \
  size_t __attribute__((overloadable, const)) name(const volatile __constant void*);
#endif
TENON_QUERY(tenon_dim_x)
TENON_QUERY(tenon_dim_y)
TENON_QUERY(tenon_dim_z)
TENON_QUERY(tenon_element_size)
TENON_QUERY(tenon_byte_size)
#undef TENON_QUERY

// Clang 22 gives this the type bool in OpenCL C, and then emits broken code.
#define __builtin_assume_aligned(pointer, ...) (pointer)
