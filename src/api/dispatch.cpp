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
  PRESENT(clCreateImage2D);
  PRESENT(clCreateImage3D);
  PRESENT(clGetImageInfo);
  PRESENT(clEnqueueReadImage);
  PRESENT(clEnqueueWriteImage);
  PRESENT(clEnqueueCopyImage);
  PRESENT(clEnqueueCopyImageToBuffer);
  PRESENT(clEnqueueCopyBufferToImage);
  PRESENT(clEnqueueMapImage);
  PRESENT(clCreateImage);
  PRESENT(clEnqueueFillImage);
  PRESENT(clCreateImageWithProperties);
  PRESENT(clCreateSampler);
  PRESENT(clRetainSampler);
  PRESENT(clReleaseSampler);
  PRESENT(clGetSamplerInfo);
  PRESENT(clCreateSamplerWithProperties);
  PRESENT(clSVMAlloc);
  PRESENT(clSVMFree);
  PRESENT(clEnqueueSVMFree);
  PRESENT(clEnqueueSVMMemcpy);
  PRESENT(clEnqueueSVMMemFill);
  PRESENT(clEnqueueSVMMap);
  PRESENT(clEnqueueSVMUnmap);
  PRESENT(clSetKernelArgSVMPointer);
  PRESENT(clSetKernelExecInfo);
  PRESENT(clEnqueueSVMMigrateMem);
  PRESENT(clGetKernelSubGroupInfo);
  table.clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo;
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
  ABSENT(clEnqueueNativeKernel, CL_INVALID_OPERATION, "native kernels");
  ABSENT(clCreatePipe, CL_INVALID_OPERATION, "pipes");
  ABSENT(clGetPipeInfo, CL_INVALID_MEM_OBJECT, "pipes");
  ABSENT(clSetProgramReleaseCallback, CL_INVALID_OPERATION, "program-scope destructors");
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
#undef ABSENT
  return table;
}

} // namespace

const void* dispatch_table() {
  static const cl_icd_dispatch table = make_table();
  return &table;
}

} // namespace tenon::api
