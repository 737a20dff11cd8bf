// A Vulkan command buffer, with all that its commands need. Each operation follows the one before.
#pragma once

#include <vector>

#include "devices/vulkan/gpu.h"
#include "runtime/gpu_stream.h"

namespace tenon::devices::vulkan {

class Shader;

// Where an operation runs, and how it reaches memory.
struct Stage {
  VkPipelineStageFlags stage = 0;
  VkAccessFlags reads = 0;
  VkAccessFlags writes = 0;
};

class Commands final : public runtime::GpuEncoder {
public:
  // `heap` is the GPU's own.
  Commands(Gpu& gpu, runtime::Heap& heap);

  VkCommandBuffer handle() const { return handle_; }
  // About the host's time to record it, or the GPU's to run it, in small operations.
  uint64_t weight() const { return weight_; }

  void begin(VkCommandBufferUsageFlags usage);
  // What it has written will be visible to the host, and to all later commands.
  VkResult end();
  // Once the GPU has done with it.
  VkResult reset();

  void encode_copy(runtime::Box to, runtime::Box from, abi::Extent size) override;
  void encode_fill(uint8_t* first, uint64_t size, ByteView pattern) override;
  void encode_launch(const runtime::GpuGrid& grid, ByteView argument_block) override;

private:
  void follow_previous(const Stage& next, uint64_t work);
  void barrier(const Stage& next);
  void copy_run(uint8_t* to, uint8_t* from, uint64_t size);
  uint8_t* upload(Bytes bytes);
  void bind_metadata(const Shader& shader, const uint8_t* table, uint64_t size);

  Gpu& gpu_;
  runtime::Heap& heap_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer handle_ = nullptr;
  uint64_t weight_ = 0;
  Stage previous_; // If it has a weight.
  VkPipeline bound_ = nullptr;
  std::vector<std::unique_ptr<runtime::Memory>> uploads_;
  std::vector<Owned<VkDescriptorPool>> set_pools_;
  size_t set_count_ = 0;
};

} // namespace tenon::devices::vulkan
