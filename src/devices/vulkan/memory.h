// Vulkan's allocations, each with one buffer over all of it.
#pragma once

#include "devices/vulkan/gpu.h"

namespace tenon::devices::vulkan {

runtime::GpuDevice::Heaps heaps_of(Gpu& gpu);

struct Place {
  VkBuffer buffer;
  uint64_t offset;
};

// Of an address in either of the GPU's heaps.
Place place_of(const Gpu& gpu, const uint8_t* address);

} // namespace tenon::devices::vulkan
