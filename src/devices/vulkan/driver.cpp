#include "devices/vulkan/driver.h"

#include <dlfcn.h>

#include "runtime/error.h"

namespace tenon::devices::vulkan {
namespace {

constinit Driver functions{};

template <class Function>
Function required(void* found, const char* name) {
  runtime::require(found != nullptr, CL_DEVICE_NOT_FOUND, "the Vulkan loader is too old to have {}",
                   name);
  return reinterpret_cast<Function>(found);
}

} // namespace

VkInstance open_instance() {
  void* library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    runtime::fail(CL_DEVICE_NOT_FOUND, "cannot load the Vulkan loader: {}", dlerror());
  const auto find = required<PFN_vkGetInstanceProcAddr>(dlsym(library, "vkGetInstanceProcAddr"),
                                                        "vkGetInstanceProcAddr");
  VkInstance instance = nullptr;
#define TENON_FIND(name)                                                                           \
  required<PFN_vk##name>(reinterpret_cast<void*>(find(instance, "vk" #name)), "vk" #name)
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Tenon",
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  check(TENON_FIND(CreateInstance)(&info, nullptr, &instance), "start Vulkan");
#define TENON_STORE(name) functions.name = TENON_FIND(name);
  TENON_VULKAN_FUNCTIONS(TENON_STORE)
#undef TENON_STORE
#undef TENON_FIND
  return instance;
}

const Driver& vk() {
  return functions;
}

std::string explain(VkResult result) {
  constexpr auto texts = std::to_array<std::pair<VkResult, const char*>>({
      {VK_ERROR_OUT_OF_HOST_MEMORY, "the host is out of memory"},
      {VK_ERROR_OUT_OF_DEVICE_MEMORY, "the device is out of memory"},
      {VK_ERROR_INITIALIZATION_FAILED, "the driver has failed"},
      {VK_ERROR_DEVICE_LOST, "the device is lost"},
      {VK_ERROR_INCOMPATIBLE_DRIVER, "no driver is installed that works"},
      {VK_ERROR_TOO_MANY_OBJECTS, "the driver allows no more objects"},
  });
  for (const auto& [known, text] : texts)
    if (known == result)
      return text;
  return fmt::format("Vulkan's error {}", static_cast<int>(result));
}

void refuse(VkResult result, std::string_view action) {
  const bool is_full =
      result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_TOO_MANY_OBJECTS;
  runtime::fail(is_full                                 ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                : result == VK_ERROR_OUT_OF_HOST_MEMORY ? CL_OUT_OF_HOST_MEMORY
                                                        : CL_OUT_OF_RESOURCES,
                "cannot {}: {}", action, explain(result));
}

} // namespace tenon::devices::vulkan
