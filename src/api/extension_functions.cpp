#include <string_view>

#include "api/platform.h"
#include "api/tenon_extensions.h"

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
#define FUNCTION(function) std::pair<std::string_view, void*>(#function, reinterpret_cast<void*>(function))
  const std::array functions{
      FUNCTION(clIcdGetPlatformIDsKHR),      FUNCTION(clGetPlatformInfo),
      FUNCTION(clSetKernelArgInLayoutTENON), FUNCTION(clConvertLayoutTENON),
      FUNCTION(clSetBufferShapeTENON),       FUNCTION(clBindNamedAllocationTENON),
  };
#undef FUNCTION
  for (const auto& [known, address] : functions)
    if (name != nullptr && known == name)
      return address;
  return nullptr;
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  return platform == tenon::api::platform() ? clGetExtensionFunctionAddress(name) : nullptr;
}
