#define CL_TARGET_OPENCL_VERSION 300
#include <stdio.h>

#include <tenon/cl_tenon.h>

int main(void) {
  cl_platform_id platform;
  clSetBufferShapeTENON_fn set_shape;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS)
    return 1;
  set_shape = (clSetBufferShapeTENON_fn)clGetExtensionFunctionAddressForPlatform(
      platform, "clSetBufferShapeTENON");
  puts(set_shape != NULL && set_shape(NULL, 0, 0, NULL) == CL_INVALID_MEM_OBJECT ? "found" : "no");
  return 0;
}
