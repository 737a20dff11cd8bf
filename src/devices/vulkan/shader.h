// One variant of a kernel as a shader, with a pipeline for each shape of launch that it has had.
#pragma once

#include <map>
#include <mutex>

#include "abi/shader_entry.h"
#include "devices/vulkan/gpu.h"
#include "formats/digest.h"

namespace tenon::devices::vulkan {

class Shader final : public runtime::GpuCode {
public:
  // `device` is the GPU's, and holds the shader's constant data.
  Shader(Gpu& gpu, runtime::Device& device, ByteView module, const abi::KernelAbi& kernel);

  const abi::ShaderAbi& abi() const { return abi_; }
  VkPipelineLayout layout() const { return layout_.get(); }
  // Null unless it reads the allocations' metadata, which is its only descriptor.
  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  uint32_t metadata_field() const { return metadata_field_; } // In the argument block.

  void prepare(const runtime::GpuGrid& grid) const override;
  void
  for_each_dispatch(const runtime::GpuGrid& grid,
                    runtime::FunctionRef<void(VkPipeline, const abi::ShaderDispatch&)> start) const;

private:
  using Constants = decltype(abi::ShaderDispatch::constants);

  void create_layout(const abi::KernelAbi& kernel);
  void upload_constant_data(runtime::Device& device);
  VkPipeline pipeline_for(const Constants& constants) const;
  Owned<VkPipeline> create_pipeline(const Constants& constants, VkPipelineCache cache) const;

  Gpu& gpu_;
  abi::ShaderAbi abi_;
  formats::Digest digest_; // Of the module, and of the driver that compiles it.
  Owned<VkShaderModule> module_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  uint32_t metadata_field_ = 0;
  std::unique_ptr<runtime::Memory> constant_data_;
  uint64_t constant_address_ = 0;

  mutable std::mutex mutex_;
  mutable std::map<Constants, Owned<VkPipeline>> pipelines_;
};

} // namespace tenon::devices::vulkan
