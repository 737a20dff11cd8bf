// The table that the ICD loader calls through.
#include "runtime/opencl.h"

#include <cstring>

#include <CL/cl_icd.h>

#include "api/absent.h"
#include "api/kernel_groups.h"
#include "api/platform.h"

namespace tenon::api {
namespace {

// The packaged headers end at OpenCL 3.0, and later ones have 3.1's entry.
struct Table : cl_icd_dispatch {
  decltype(&::clGetKernelSuggestedLocalWorkSize) room_for_3_1;
};

Table make_table() {
  Table table{};
  const auto suggest = &::clGetKernelSuggestedLocalWorkSize;
  std::memcpy(reinterpret_cast<char*>(&table) +
                  offsetof(cl_icd_dispatch, clSetContextDestructorCallback) + sizeof suggest,
              static_cast<const void*>(&suggest), sizeof suggest);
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
  PRESENT(clCreateProgramWithIL);
  PRESENT(clSetProgramSpecializationConstant);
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
  PRESENT(clEnqueueNativeKernel);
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
  PRESENT(clCreateSubDevices);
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
  ABSENT(clCreateProgramWithBuiltInKernels, CL_INVALID_VALUE, "built-in kernels");
  ABSENT(clSetDefaultDeviceCommandQueue, CL_INVALID_OPERATION, "device-side queues");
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
  ABSENT(clCreateSubDevicesEXT, CL_INVALID_VALUE, "cl_ext_device_fission");
  ABSENT(clRetainDeviceEXT, CL_INVALID_VALUE, "cl_ext_device_fission");
  ABSENT(clReleaseDeviceEXT, CL_INVALID_VALUE, "cl_ext_device_fission");
#undef ABSENT
  return table;
}

} // namespace

const void* dispatch_table() {
  static const Table table = make_table();
  return &table;
}

} // namespace tenon::api
