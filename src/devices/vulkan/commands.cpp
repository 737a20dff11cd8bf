#include "devices/vulkan/commands.h"

#include <bit>
#include <cstring>
#include <utility>

#include "devices/vulkan/memory.h"
#include "devices/vulkan/shader.h"
#include "runtime/host_copy.h"

namespace tenon::devices::vulkan {
namespace {

using runtime::Box;

constexpr uint64_t word = 4; // Fills and updates are made of aligned words.
constexpr uint64_t most_update_bytes = 65536;
constexpr uint64_t seed_bytes = 4096; // Of a long pattern's repeats, which are then doubled.
constexpr size_t most_regions = 1024;
constexpr uint32_t sets_per_pool = 32;
// A GPU does this many work-items or words in the time that a small operation takes.
constexpr uint64_t work_per_weight = 16384;

constexpr Stage computing{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                          VK_ACCESS_SHADER_WRITE_BIT};
constexpr Stage transferring{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                             VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Stage anything{computing.stage | transferring.stage | VK_PIPELINE_STAGE_HOST_BIT,
                         computing.reads | transferring.reads | VK_ACCESS_HOST_READ_BIT,
                         computing.writes | transferring.writes};

Bytes repeated(ByteView pattern, uint64_t size) {
  Bytes bytes(size);
  for (uint64_t at = 0; at < size; ++at)
    bytes[at] = pattern[at % pattern.size()];
  return bytes;
}

} // namespace

Commands::Commands(Gpu& gpu, runtime::Heap& heap)
    : gpu_(gpu), heap_(heap), pool_(gpu.create(vk().CreateCommandPool, vk().DestroyCommandPool,
                                               {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                                .queueFamilyIndex = gpu.hardware().queue_family},
                                               "create a command pool")) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .commandBufferCount = 1};
  check(vk().AllocateCommandBuffers(gpu.device(), &info, &handle_), "create a command buffer");
}

void Commands::begin(VkCommandBufferUsageFlags usage) {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = usage};
  check(vk().BeginCommandBuffer(handle_, &info), "begin a command buffer");
}

VkResult Commands::end() {
  if (weight_ != 0)
    barrier(anything);
  return vk().EndCommandBuffer(handle_);
}

VkResult Commands::reset() {
  for (size_t pool = 0; pool * sets_per_pool < set_count_; ++pool)
    vk().ResetDescriptorPool(gpu_.device(), set_pools_[pool].get(), 0);
  uploads_.clear();
  set_count_ = weight_ = 0;
  bound_ = nullptr;
  return vk().ResetCommandPool(gpu_.device(), pool_.get(), 0);
}

// Nobody knows what a kernel reaches by address, so a barrier is for all memory.
void Commands::barrier(const Stage& next) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, previous_.writes,
                               next.reads | next.writes};
  vk().CmdPipelineBarrier(handle_, previous_.stage, next.stage, 0, 1, &memory, 0, nullptr, 0,
                          nullptr);
}

// The first operation follows the barrier that ends the buffer before.
void Commands::follow_previous(const Stage& next, uint64_t work) {
  if (weight_ != 0)
    barrier(next);
  previous_ = next;
  weight_ += 1 + work / work_per_weight;
}

void Commands::encode_copy(Box to, Box from, abi::Extent size) {
  follow_previous(transferring, abi::product(size) / word);
  if (is_dense(to, size) && is_dense(from, size))
    size = {abi::product(size), 1, 1};
  const Place target = place_of(gpu_, to.first);
  const Place source = place_of(gpu_, from.first);
  const uint64_t rows = size[1] * size[2];
  std::vector<VkBufferCopy> regions;
  for (uint64_t row = 0; row < rows; ++row) {
    const auto start = [&](const Box& box) {
      return row % size[1] * box.row_pitch + row / size[1] * box.slice_pitch;
    };
    regions.push_back({source.offset + start(from), target.offset + start(to), size[0]});
    if (regions.size() == most_regions || row + 1 == rows) {
      vk().CmdCopyBuffer(handle_, source.buffer, target.buffer, regions.size(), regions.data());
      regions.clear();
    }
  }
}

void Commands::copy_run(uint8_t* to, uint8_t* from, uint64_t size) {
  encode_copy({to}, {from}, {size, 1, 1});
}

// The bytes travel in the command buffer, to memory that it keeps.
uint8_t* Commands::upload(Bytes bytes) {
  bytes.resize(round_up(bytes.size(), word));
  uint8_t* const data = uploads_.emplace_back(heap_.allocate(bytes.size()))->data();
  follow_previous(transferring, 0);
  const auto [buffer, offset] = place_of(gpu_, data);
  for (uint64_t at = 0; at < bytes.size(); at += most_update_bytes)
    vk().CmdUpdateBuffer(handle_, buffer, offset + at,
                         std::min(bytes.size() - at, most_update_bytes), &bytes[at]);
  return data;
}

void Commands::encode_fill(uint8_t* first, uint64_t size, ByteView pattern) {
  const auto [buffer, offset] = place_of(gpu_, first);
  const uint64_t head = -offset % word;
  if (pattern.size() > word || size < head + word || head % pattern.size() != 0) {
    const uint64_t seed = std::min(size, seed_bytes);
    copy_run(first, upload(repeated(pattern, seed)), seed);
    for (uint64_t done = seed; done < size; done *= 2)
      copy_run(first + done, first, std::min(done, size - done));
    return;
  }
  const uint64_t body = (size - head) / word * word;
  uint32_t value = 0;
  std::memcpy(&value, repeated(pattern, word).data(), word);
  follow_previous(transferring, body / word);
  vk().CmdFillBuffer(handle_, buffer, offset + head, body, value);
  if (head != 0)
    copy_run(first, first + head, head);
  if (head + body != size)
    copy_run(first + head + body, first + head, size - head - body);
}

void Commands::bind_metadata(const Shader& shader, const uint8_t* table, uint64_t size) {
  if (set_count_ == set_pools_.size() * sets_per_pool) {
    const VkDescriptorPoolSize room{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets_per_pool};
    set_pools_.push_back(gpu_.create(vk().CreateDescriptorPool, vk().DestroyDescriptorPool,
                                     {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                      .maxSets = sets_per_pool,
                                      .poolSizeCount = 1,
                                      .pPoolSizes = &room},
                                     "create a descriptor pool"));
  }
  VkDescriptorSetLayout layout = shader.set_layout();
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                         set_pools_[set_count_++ / sets_per_pool].get(), 1,
                                         &layout};
  VkDescriptorSet set = nullptr;
  check(vk().AllocateDescriptorSets(gpu_.device(), &info, &set), "create a descriptor set");
  const auto [buffer, offset] = place_of(gpu_, table);
  const VkDescriptorBufferInfo place{buffer, offset, size};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .dstBinding = shader.abi().descriptors.front().binding,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = &place};
  vk().UpdateDescriptorSets(gpu_.device(), 1, &write, 0, nullptr);
  vk().CmdBindDescriptorSets(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, shader.layout(), 0, 1, &set,
                             0, nullptr);
}

void Commands::encode_launch(const runtime::GpuGrid& grid, ByteView argument_block) {
  const auto& shader = static_cast<const Shader&>(grid.code);
  if (shader.set_layout() != nullptr) {
    uint64_t address = 0;
    std::memcpy(&address, &argument_block[shader.metadata_field()], sizeof address);
    bind_metadata(shader, std::bit_cast<uint8_t*>(address ^ gpu_.address_tag()),
                  grid.metadata_bytes);
  }
  bool is_first = true;
  shader.for_each_dispatch(grid, [&](VkPipeline pipeline, const abi::ShaderDispatch& dispatch) {
    Bytes pushed = abi::pack_parameters(shader.abi(), dispatch.range, argument_block);
    if (shader.abi().has_parameter_buffer) {
      const uint64_t address = std::bit_cast<uint64_t>(upload(pushed)) ^ gpu_.address_tag();
      pushed.resize(sizeof address);
      std::memcpy(pushed.data(), &address, sizeof address);
    }
    if (std::exchange(is_first, false) || shader.abi().has_parameter_buffer)
      follow_previous(computing,
                      std::min(abi::product(grid.range.global_size), abi::small_id_limit));
    if (std::exchange(bound_, pipeline) != pipeline)
      vk().CmdBindPipeline(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    if (!pushed.empty())
      vk().CmdPushConstants(handle_, shader.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed.size(),
                            pushed.data());
    vk().CmdDispatch(handle_, dispatch.counts[0], dispatch.counts[1], dispatch.counts[2]);
  });
}

} // namespace tenon::devices::vulkan
