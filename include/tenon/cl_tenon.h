/* Tenon's OpenCL extensions; docs/extensions.md describes them. Get each function with
 * clGetExtensionFunctionAddressForPlatform. This header is C89 and needs only OpenCL's own. */
#ifndef TENON_CL_TENON_H
#define TENON_CL_TENON_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- cl_tenon_host_layout: structs in the host's own layout ---- */
#define cl_tenon_host_layout 1
#define CL_TENON_HOST_LAYOUT_EXTENSION_NAME "cl_tenon_host_layout"

typedef cl_uint cl_layout_tenon;

#define CL_LAYOUT_OPENCL_TENON 0 /* OpenCL C's: what kernels use. */
#define CL_LAYOUT_X86_64_TENON 1 /* Host C, with a vector as a plain array of its elements. */
#define CL_LAYOUT_I386_TENON 2
#define CL_LAYOUT_MSVC_TENON 3
#define CL_LAYOUT_ALIGN8_TENON 4 /* OpenCL's sizes, with no alignment above 8. */
#define CL_LAYOUT_ALIGN4_TENON 5
#define CL_LAYOUT_PACKED_TENON 6 /* Host C's sizes, with no padding. */
#define CL_LAYOUT_STD140_TENON 7
#define CL_LAYOUT_STD430_TENON 8
#define CL_LAYOUT_SCALAR_TENON 9

/* As clSetKernelArg, for an argument that is passed by value and laid out by `layout`. */
typedef cl_int CL_API_CALL clSetKernelArgInLayoutTENON_t(cl_kernel kernel, cl_uint arg_index,
                                                         cl_layout_tenon layout, size_t arg_size,
                                                         const void* arg_value);
typedef clSetKernelArgInLayoutTENON_t* clSetKernelArgInLayoutTENON_fn;

/* Converts an array of an argument's type, or of what it points to, from one layout to another.
 * `src_size` is a whole number of elements. With `dst` null, it only gives the size. */
typedef cl_int CL_API_CALL clConvertLayoutTENON_t(cl_kernel kernel, cl_uint arg_index,
                                                  cl_layout_tenon src_layout, size_t src_size,
                                                  const void* src, cl_layout_tenon dst_layout,
                                                  size_t dst_size, void* dst, size_t* dst_size_ret);
typedef clConvertLayoutTENON_t* clConvertLayoutTENON_fn;

/* ---- cl_tenon_allocation_metadata: tenon_dim_x() and its kin in kernels ---- */
#define cl_tenon_allocation_metadata 1
#define CL_TENON_ALLOCATION_METADATA_EXTENSION_NAME "cl_tenon_allocation_metadata"

/* Sets what launches that are enqueued from now on see. `shape` has 1 to 3 sizes, x first. With
 * no dimensions, x is the buffer's bytes over `element_size`; with that 0 too, the default is back.
 */
typedef cl_int CL_API_CALL clSetBufferShapeTENON_t(cl_mem buffer, size_t element_size,
                                                   cl_uint num_dims, const size_t* shape);
typedef clSetBufferShapeTENON_t* clSetBufferShapeTENON_fn;

/* ---- cl_tenon_named_allocations: `extern global float table[];` ---- */
#define cl_tenon_named_allocations 1
#define CL_TENON_NAMED_ALLOCATIONS_EXTENSION_NAME "cl_tenon_named_allocations"

/* Binds a buffer for launches that are enqueued from now on, and keeps it alive. Null unbinds. */
typedef cl_int CL_API_CALL clBindNamedAllocationTENON_t(cl_program program, const char* name,
                                                        cl_mem buffer);
typedef clBindNamedAllocationTENON_t* clBindNamedAllocationTENON_fn;

#ifdef __cplusplus
}
#endif

#endif
