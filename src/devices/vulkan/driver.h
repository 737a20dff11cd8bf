// The Vulkan loader, which is opened at run time, and our one instance.
#pragma once

#include <cfenv>
#include <string>
#include <string_view>
#include <vector>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "runtime/threads.h"

// clang-format off
#define TENON_VULKAN_FUNCTIONS(X) \
  X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties) \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2) \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
  X(CreateDevice) X(GetDeviceQueue) X(QueueSubmit) \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(GetBufferDeviceAddress) \
  X(AllocateMemory) X(FreeMemory) X(BindBufferMemory) X(MapMemory) \
  X(CreateSemaphore) X(DestroySemaphore) X(GetSemaphoreCounterValue) X(WaitSemaphores) \
  X(CreateFence) X(WaitForFences) \
  X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults) \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline) \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData) \
  X(CreatePipelineLayout) X(DestroyPipelineLayout) \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) \
  X(CreateDescriptorPool) X(DestroyDescriptorPool) X(ResetDescriptorPool) \
  X(AllocateDescriptorSets) X(UpdateDescriptorSets) \
  X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers) \
  X(BeginCommandBuffer) X(EndCommandBuffer) X(CmdPipelineBarrier) \
  X(CmdCopyBuffer) X(CmdFillBuffer) X(CmdUpdateBuffer) X(CmdResetQueryPool) X(CmdWriteTimestamp) \
  X(CmdBindPipeline) X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch)
// clang-format on

namespace tenon::devices::vulkan {

struct Driver {
#define TENON_DECLARE(name) PFN_vk##name name;
  TENON_VULKAN_FUNCTIONS(TENON_DECLARE)
#undef TENON_DECLARE
};

// Call it once. Throws if the machine has no loader for Vulkan 1.2, or no driver.
VkInstance open_instance();
// Only after open_instance().
const Driver& vk();

// For calls in which a driver may compile, or start threads. Neither should get the host's
// floating-point modes, nor its signals.
class Isolation {
public:
  Isolation() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;
  ~Isolation() { std::fesetenv(&hosts_); }

private:
  runtime::SignalBlock block_;
  std::fenv_t hosts_{};
};

std::string explain(VkResult result);
[[noreturn]] void refuse(VkResult result, std::string_view action);

inline void check(VkResult result, std::string_view action) {
  if (result < VK_SUCCESS) [[unlikely]]
    refuse(result, action);
}

// Calls one of Vulkan's listing functions for the count, and then for the items.
template <class Item, class Count = uint32_t, class List, class... Arguments>
std::vector<Item> list_of(List list, Arguments... arguments) {
  Count count = 0;
  list(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  list(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

} // namespace tenon::devices::vulkan
