#include "devices/vulkan/memory.h"

#include <bit>

#include "runtime/error.h"

namespace tenon::devices::vulkan {
namespace {

using runtime::Space;

// Vulkan demands no more of a storage buffer's offset.
constexpr uint64_t block_alignment = 256;

// Of those that fit, the first that is as we like it. Vulkan lists the plainest and fastest first.
uint32_t memory_type(const Hardware& hardware, uint32_t allowed, Space space) {
  constexpr VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  using Choices = std::array<VkMemoryPropertyFlags, 2>;
  for (const VkMemoryPropertyFlags wanted :
       space == Space::Device ? Choices{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}
                              : Choices{mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable})
    for (uint32_t type = 0; type < hardware.memory.memoryTypeCount; ++type)
      if ((allowed >> type & 1) != 0 &&
          (hardware.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
  runtime::fail(CL_OUT_OF_RESOURCES, "the Vulkan device has no memory for buffers");
}

class Block final : public runtime::Memory {
public:
  Block(Gpu& gpu, Space space, uint64_t size) {
    const bool is_own = space == Space::Device;
    const std::string action =
        fmt::format("allocate {} bytes {} the GPU", size, is_own ? "on" : "for");
    constexpr VkBufferUsageFlags for_transfers =
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    constexpr VkBufferUsageFlags for_shaders =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    runtime::require(size <= gpu.hardware().max_block_bytes, CL_MEM_OBJECT_ALLOCATION_FAILURE,
                     "cannot {}: its driver allows {}", action, gpu.hardware().max_block_bytes);
    buffer_ = gpu.create(vk().CreateBuffer, vk().DestroyBuffer,
                         {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = size,
                          .usage = for_transfers | (is_own ? for_shaders : 0)},
                         action);
    VkMemoryRequirements needs{};
    vk().GetBufferMemoryRequirements(gpu.device(), buffer(), &needs);
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    memory_ = gpu.create(vk().AllocateMemory, vk().FreeMemory,
                         {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, is_own ? &flags : nullptr,
                          needs.size, memory_type(gpu.hardware(), needs.memoryTypeBits, space)},
                         action);
    check(vk().BindBufferMemory(gpu.device(), buffer(), memory_.get(), 0), action);

    if (is_own) {
      const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                           .buffer = buffer()};
      start_ = std::bit_cast<uint8_t*>(vk().GetBufferDeviceAddress(gpu.device(), &info) ^
                                       gpu.address_tag());
    } else {
      void* mapped = nullptr;
      check(vk().MapMemory(gpu.device(), memory_.get(), 0, size, 0, &mapped), action);
      start_ = static_cast<uint8_t*>(mapped);
    }
  }

  VkBuffer buffer() const { return buffer_.get(); }
  uint8_t* start() const { return start_; }
  uint8_t* data() const override {
    return start_ + (-std::bit_cast<uintptr_t>(start_) & (block_alignment - 1));
  }

private:
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  uint8_t* start_ = nullptr;
};

// Padding would cost most drivers a large page, and only those that align less need it.
runtime::Heap::Source source_of(Gpu& gpu, Space space) {
  return [&gpu, space](uint64_t size) {
    if (auto block = std::make_unique<Block>(gpu, space, size); block->data() == block->start())
      return block;
    return std::make_unique<Block>(gpu, space, size + block_alignment);
  };
}

} // namespace

runtime::GpuDevice::Heaps heaps_of(Gpu& gpu) {
  return {&gpu, source_of(gpu, Space::Device), source_of(gpu, Space::Pinned)};
}

Place place_of(const Gpu& gpu, const uint8_t* address) {
  const auto* block = static_cast<const Block*>(runtime::locate(&gpu, address).block);
  runtime::require(block != nullptr, CL_OUT_OF_RESOURCES, "{} is not the Vulkan device's memory",
                   fmt::ptr(address));
  return {block->buffer(), static_cast<uint64_t>(address - block->start())};
}

} // namespace tenon::devices::vulkan
