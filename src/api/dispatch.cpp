// The table that the ICD loader calls through.
#include "runtime/opencl.h"

#include <CL/cl_icd.h>

#include "api/absent.h"
#include "api/platform.h"

namespace tenon::api {
namespace {

cl_icd_dispatch make_table() {
  cl_icd_dispatch table{};
#define PRESENT(name) table.name = name
  PRESENT(clGetPlatformIDs);
  PRESENT(clGetPlatformInfo);
  PRESENT(clGetDeviceIDs);
  PRESENT(clGetDeviceInfo);
  PRESENT(clCreateContext);
  PRESENT(clCreateContextFromType);
  PRESENT(clRetainContext);
  PRESENT(clReleaseContext);
  PRESENT(clGetContextInfo);
  PRESENT(clCreateCommandQueue);
  PRESENT(clRetainCommandQueue);
  PRESENT(clReleaseCommandQueue);
  PRESENT(clGetCommandQueueInfo);
  PRESENT(clSetCommandQueueProperty);
  PRESENT(clCreateBuffer);
  PRESENT(clRetainMemObject);
  PRESENT(clReleaseMemObject);
  PRESENT(clGetSupportedImageFormats);
  PRESENT(clGetMemObjectInfo);
  PRESENT(clCreateProgramWithSource);
  PRESENT(clCreateProgramWithBinary);
  PRESENT(clRetainProgram);
  PRESENT(clReleaseProgram);
  PRESENT(clBuildProgram);
  PRESENT(clUnloadCompiler);
  PRESENT(clGetProgramInfo);
  PRESENT(clGetProgramBuildInfo);
  PRESENT(clCreateKernel);
  PRESENT(clCreateKernelsInProgram);
  PRESENT(clRetainKernel);
  PRESENT(clReleaseKernel);
  PRESENT(clSetKernelArg);
  PRESENT(clGetKernelInfo);
  PRESENT(clGetKernelWorkGroupInfo);
  PRESENT(clWaitForEvents);
  PRESENT(clGetEventInfo);
  PRESENT(clRetainEvent);
  PRESENT(clReleaseEvent);
  PRESENT(clGetEventProfilingInfo);
  PRESENT(clFlush);
  PRESENT(clFinish);
  PRESENT(clEnqueueReadBuffer);
  PRESENT(clEnqueueWriteBuffer);
  PRESENT(clEnqueueCopyBuffer);
  PRESENT(clEnqueueMapBuffer);
  PRESENT(clEnqueueUnmapMemObject);
  PRESENT(clEnqueueNDRangeKernel);
  PRESENT(clEnqueueTask);
  PRESENT(clEnqueueMarker);
  PRESENT(clEnqueueWaitForEvents);
  PRESENT(clEnqueueBarrier);
  PRESENT(clGetExtensionFunctionAddress);
  PRESENT(clSetEventCallback);
  PRESENT(clCreateSubBuffer);
  PRESENT(clSetMemObjectDestructorCallback);
  PRESENT(clCreateUserEvent);
  PRESENT(clSetUserEventStatus);
  PRESENT(clEnqueueReadBufferRect);
  PRESENT(clEnqueueWriteBufferRect);
  PRESENT(clEnqueueCopyBufferRect);
  PRESENT(clRetainDevice);
  PRESENT(clReleaseDevice);
  PRESENT(clCompileProgram);
  PRESENT(clLinkProgram);
  PRESENT(clUnloadPlatformCompiler);
  PRESENT(clGetKernelArgInfo);
  PRESENT(clEnqueueFillBuffer);
  PRESENT(clEnqueueMigrateMemObjects);
  PRESENT(clEnqueueMarkerWithWaitList);
  PRESENT(clEnqueueBarrierWithWaitList);
  PRESENT(clGetExtensionFunctionAddressForPlatform);
  PRESENT(clCreateCommandQueueWithProperties);
  PRESENT(clCloneKernel);
  PRESENT(clGetDeviceAndHostTimer);
  PRESENT(clGetHostTimer);
  PRESENT(clCreateBufferWithProperties);
  PRESENT(clSetContextDestructorCallback);
#undef PRESENT

#define ABSENT(name, code, feature)                                                                \
  static constexpr Absence absence_of_##name{#name, code, feature};                                \
  table.name = absent<absence_of_##name>
  ABSENT(clCreateProgramWithIL, CL_INVALID_OPERATION, "SPIR-V");
  ABSENT(clSetProgramSpecializationConstant, CL_INVALID_OPERATION, "SPIR-V");
  ABSENT(clCreateProgramWithBuiltInKernels, CL_INVALID_VALUE, "built-in kernels");
  ABSENT(clSetDefaultDeviceCommandQueue, CL_INVALID_OPERATION, "device-side queues");
  ABSENT(clCreateImage2D, CL_INVALID_OPERATION, "images");
  ABSENT(clCreateImage3D, CL_INVALID_OPERATION, "images");
  ABSENT(clGetImageInfo, CL_INVALID_MEM_OBJECT, "images");
  ABSENT(clEnqueueReadImage, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueWriteImage, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueCopyImage, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueCopyImageToBuffer, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueCopyBufferToImage, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueMapImage, CL_INVALID_OPERATION, "images");
  ABSENT(clCreateImage, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueFillImage, CL_INVALID_OPERATION, "images");
  ABSENT(clCreateImageWithProperties, CL_INVALID_OPERATION, "images");
  ABSENT(clEnqueueNativeKernel, CL_INVALID_OPERATION, "native kernels");
  ABSENT(clCreatePipe, CL_INVALID_OPERATION, "pipes");
  ABSENT(clGetPipeInfo, CL_INVALID_MEM_OBJECT, "pipes");
  ABSENT(clSetProgramReleaseCallback, CL_INVALID_OPERATION, "program-scope destructors");
  ABSENT(clCreateSampler, CL_INVALID_OPERATION, "samplers");
  ABSENT(clRetainSampler, CL_INVALID_SAMPLER, "samplers");
  ABSENT(clReleaseSampler, CL_INVALID_SAMPLER, "samplers");
  ABSENT(clGetSamplerInfo, CL_INVALID_SAMPLER, "samplers");
  ABSENT(clCreateSamplerWithProperties, CL_INVALID_OPERATION, "samplers");
  ABSENT(clSVMAlloc, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clSVMFree, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clEnqueueSVMFree, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clEnqueueSVMMemcpy, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clEnqueueSVMMemFill, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clEnqueueSVMMap, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clEnqueueSVMUnmap, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clSetKernelArgSVMPointer, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clSetKernelExecInfo, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clEnqueueSVMMigrateMem, CL_INVALID_OPERATION, "shared virtual memory");
  ABSENT(clCreateFromGLBuffer, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateFromGLTexture2D, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateFromGLTexture3D, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateFromGLRenderbuffer, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clGetGLObjectInfo, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clGetGLTextureInfo, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clEnqueueAcquireGLObjects, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clEnqueueReleaseGLObjects, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clGetGLContextInfoKHR, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateEventFromGLsyncKHR, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateFromGLTexture, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateFromEGLImageKHR, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clEnqueueAcquireEGLObjectsKHR, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clEnqueueReleaseEGLObjectsKHR, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateEventFromEGLSyncKHR, CL_INVALID_OPERATION, "sharing with OpenGL or EGL");
  ABSENT(clCreateSubDevicesEXT, CL_INVALID_VALUE, "sub-devices");
  ABSENT(clRetainDeviceEXT, CL_INVALID_VALUE, "sub-devices");
  ABSENT(clReleaseDeviceEXT, CL_INVALID_VALUE, "sub-devices");
  ABSENT(clCreateSubDevices, CL_INVALID_VALUE, "sub-devices");
  ABSENT(clGetKernelSubGroupInfoKHR, CL_INVALID_OPERATION, "sub-groups");
  ABSENT(clGetKernelSubGroupInfo, CL_INVALID_OPERATION, "sub-groups");
#undef ABSENT
  return table;
}

} // namespace

const void* dispatch_table() {
  static const cl_icd_dispatch table = make_table();
  return &table;
}

} // namespace tenon::api
