// What a physical device can do, and which of that we ask for.
#pragma once

#include <optional>

#include "devices/vulkan/driver.h"
#include "runtime/device.h"

namespace tenon::devices::vulkan {

struct Hardware {
  // Throws, with the reason, if Tenon cannot use the device.
  explicit Hardware(VkPhysicalDevice device);

  bool is_software() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
  // Older ones give wrong results.
  bool is_old_lavapipe() const;
  abi::Extent max_grid() const {
    const auto& counts = properties.limits.maxComputeWorkGroupCount;
    return {counts[0], counts[1], counts[2]};
  }
  runtime::DeviceInfo describe() const;
  VkDevice create_device() const;

  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t driver = 0; // A VkDriverId.
  std::array<uint8_t, 16> uuid{};
  uint64_t max_block_bytes = 0; // Of one allocation.
  uint32_t compute_units = 1;

  uint32_t shader_features = 0; // A set of abi::shader_feature.
  uint32_t sub_group_size = 0;
  bool pins_sub_groups = false; // Unless a pipeline asks, the driver may choose another size.
  uint32_t max_group_size = 0;

  uint32_t queue_family = 0;
  uint32_t queue_count = 0; // That we use.
  uint32_t timestamp_bits = 0;

private:
  void read_properties();
  void read_features();
  void choose_queues();
  bool offers(std::string_view extension) const;

  std::vector<VkExtensionProperties> extensions_;
};

} // namespace tenon::devices::vulkan
