// Stands in for the Vulkan loader, and passes calls on to it. GO_BETWEEN lists what it changes:
//   real         devices claim to be GPUs
//   twin         they have the UUID of the stand-in for CUDA
//   doubled      each is listed twice
//   plain        they offer no more than Tenon needs, and Vulkan's least push constants
//   feeble       they lack 64-bit integers
//   no_barriers  barriers are dropped
// A test may also call go_between_lose() and go_between_submissions().
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include <dlfcn.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define EXPORT extern "C" [[gnu::visibility("default")]]
#define REAL(name) reinterpret_cast<PFN_vk##name>(dlsym(loader(), "vk" #name))

namespace {

std::atomic<bool> is_lost;
std::atomic<int> submissions;

void* loader() {
  static void* const library = dlopen(REAL_LOADER, RTLD_NOW);
  return library;
}

bool changes(const char* word) {
  const char* words = getenv("GO_BETWEEN");
  return words != nullptr && std::strstr(words, word) != nullptr;
}

template <class Structure>
Structure* find(void* list, VkStructureType type) {
  auto* each = static_cast<VkBaseOutStructure*>(list);
  while (each != nullptr && each->sType != type)
    each = each->pNext;
  return reinterpret_cast<Structure*>(each);
}

VkResult list_devices(VkInstance instance, uint32_t* count, VkPhysicalDevice* devices) {
  const VkResult result = REAL(EnumeratePhysicalDevices)(instance, count, devices);
  if (devices != nullptr)
    std::copy_n(devices, *count, devices + *count);
  *count *= 2;
  return result;
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  REAL(GetPhysicalDeviceProperties)(device, properties);
  if (changes("real"))
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (changes("plain"))
    properties->limits.maxPushConstantsSize = 128;
}

void get_more_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  REAL(GetPhysicalDeviceProperties2)(device, properties);
  auto* v11 = find<VkPhysicalDeviceVulkan11Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  auto* v12 = find<VkPhysicalDeviceVulkan12Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  if (changes("twin"))
    std::memset(v11->deviceUUID, 7, VK_UUID_SIZE);
  if (changes("plain"))
    v12->driverID = VK_DRIVER_ID_ARM_PROPRIETARY; // One that is not known to fuse fma.
}

VkResult list_extensions(VkPhysicalDevice device, const char* layer, uint32_t* count,
                         VkExtensionProperties* extensions) {
  if (!changes("plain"))
    return REAL(EnumerateDeviceExtensionProperties)(device, layer, count, extensions);
  *count = 0;
  return VK_SUCCESS;
}

void get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
  REAL(GetPhysicalDeviceFeatures2)(device, features);
  auto* v12 = find<VkPhysicalDeviceVulkan12Features>(
      features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  if (changes("plain"))
    features->features.shaderFloat64 = v12->shaderFloat16 = v12->shaderBufferInt64Atomics =
        v12->shaderSubgroupExtendedTypes = VK_FALSE;
  if (changes("feeble"))
    features->features.shaderInt64 = VK_FALSE;
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  ++submissions;
  return is_lost ? VK_ERROR_DEVICE_LOST : REAL(QueueSubmit)(queue, count, work, fence);
}

VkResult get_counter(VkDevice device, VkSemaphore semaphore, uint64_t* value) {
  return is_lost ? VK_ERROR_DEVICE_LOST : REAL(GetSemaphoreCounterValue)(device, semaphore, value);
}

// As on a lost device, the work is over when it returns.
VkResult wait(VkDevice device, const VkSemaphoreWaitInfo* goal, uint64_t timeout) {
  const VkResult result = REAL(WaitSemaphores)(device, goal, timeout);
  return is_lost ? VK_ERROR_DEVICE_LOST : result;
}

template <class... Arguments>
void do_nothing(Arguments...) {}

} // namespace

EXPORT void go_between_lose() {
  is_lost = true;
}

EXPORT int go_between_submissions() {
  return submissions;
}

// NOLINTNEXTLINE(readability-identifier-naming): Vulkan's name.
EXPORT PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* wanted) {
  const std::string_view name = wanted;
#define REPLACE(real, own)                                                                         \
  if (name == "vk" #real)                                                                          \
  return reinterpret_cast<PFN_vkVoidFunction>(PFN_vk##real{own})
  REPLACE(GetPhysicalDeviceProperties, get_properties);
  REPLACE(GetPhysicalDeviceProperties2, get_more_properties);
  REPLACE(EnumerateDeviceExtensionProperties, list_extensions);
  REPLACE(GetPhysicalDeviceFeatures2, get_features);
  REPLACE(QueueSubmit, submit);
  REPLACE(GetSemaphoreCounterValue, get_counter);
  REPLACE(WaitSemaphores, wait);
  if (changes("doubled"))
    REPLACE(EnumeratePhysicalDevices, list_devices);
  if (changes("no_barriers"))
    REPLACE(CmdPipelineBarrier, do_nothing);
  return REAL(GetInstanceProcAddr)(instance, wanted);
}
