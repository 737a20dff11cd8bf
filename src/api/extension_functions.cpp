#include <string_view>

#include "api/absent.h"
#include "api/command_buffer.h"
#include "api/platform.h"
#include "api/tenon_extensions.h"

namespace {

struct Function {
  std::string_view name;
  void* address;
};

} // namespace

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
#define PRESENT(function) Function{#function, reinterpret_cast<void*>(function)}
#define ABSENT(function, feature)                                                                  \
  [] {                                                                                             \
    static constexpr tenon::api::Absence absence{#function, CL_INVALID_OPERATION, feature};        \
    const function##_fn refusal = tenon::api::absent<absence>;                                     \
    return Function{#function, reinterpret_cast<void*>(refusal)};                                  \
  }()
  const std::array functions{
      PRESENT(clIcdGetPlatformIDsKHR),
      PRESENT(clGetPlatformInfo),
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
      ABSENT(clCommandCopyBufferToImageKHR, "images"),
      ABSENT(clCommandCopyImageKHR, "images"),
      ABSENT(clCommandCopyImageToBufferKHR, "images"),
      ABSENT(clCommandFillImageKHR, "images"),
      ABSENT(clCommandSVMMemcpyKHR, "shared virtual memory"),
      ABSENT(clCommandSVMMemFillKHR, "shared virtual memory"),
  };
#undef PRESENT
#undef ABSENT
  for (const auto& [known, address] : functions)
    if (name != nullptr && known == name)
      return address;
  return nullptr;
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  return platform == tenon::api::platform() ? clGetExtensionFunctionAddress(name) : nullptr;
}
