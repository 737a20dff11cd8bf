#include <array>
#include <string_view>

#include "api/command_buffer.h"
#include "api/kernel_groups.h"
#include "api/platform.h"
#include "api/tenon_extensions.h"

namespace {

struct Function {
  std::string_view name;
  void* address;
};

} // namespace

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
#define PRESENT(function)                                                                          \
  Function {                                                                                       \
    #function, reinterpret_cast<void*>(function)                                                   \
  }
  const std::array functions{
      PRESENT(clIcdGetPlatformIDsKHR),
      PRESENT(clGetPlatformInfo),
      Function{"clCreateProgramWithILKHR", reinterpret_cast<void*>(clCreateProgramWithIL)},
      Function{"clCreateCommandQueueWithPropertiesKHR",
               reinterpret_cast<void*>(clCreateCommandQueueWithProperties)},
      PRESENT(clSetKernelArgInLayoutTENON),
      PRESENT(clConvertLayoutTENON),
      PRESENT(clSetBufferShapeTENON),
      PRESENT(clBindNamedAllocationTENON),
      PRESENT(clCreateCommandBufferKHR),
      PRESENT(clRetainCommandBufferKHR),
      PRESENT(clReleaseCommandBufferKHR),
      PRESENT(clFinalizeCommandBufferKHR),
      PRESENT(clEnqueueCommandBufferKHR),
      PRESENT(clGetCommandBufferInfoKHR),
      PRESENT(clCommandBarrierWithWaitListKHR),
      PRESENT(clCommandNDRangeKernelKHR),
      PRESENT(clCommandCopyBufferKHR),
      PRESENT(clCommandCopyBufferRectKHR),
      PRESENT(clCommandFillBufferKHR),
      PRESENT(clUpdateMutableCommandsKHR),
      PRESENT(clGetMutableCommandInfoKHR),
      PRESENT(clCommandCopyBufferToImageKHR),
      PRESENT(clCommandCopyImageKHR),
      PRESENT(clCommandCopyImageToBufferKHR),
      PRESENT(clCommandFillImageKHR),
      PRESENT(clCommandSVMMemcpyKHR),
      PRESENT(clCommandSVMMemFillKHR),
      Function{"clGetKernelSubGroupInfoKHR", reinterpret_cast<void*>(clGetKernelSubGroupInfo)},
      Function{"clGetKernelSuggestedLocalWorkSizeKHR",
               reinterpret_cast<void*>(clGetKernelSuggestedLocalWorkSize)},
  };
#undef PRESENT
  for (const auto& [known, address] : functions)
    if (name != nullptr && known == name)
      return address;
  return nullptr;
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  return platform == tenon::api::platform() ? clGetExtensionFunctionAddress(name) : nullptr;
}
