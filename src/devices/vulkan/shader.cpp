#include "devices/vulkan/shader.h"

#include <cstring>
#include <utility>

#include "abi/bindings.h"
#include "formats/shader.h"
#include "runtime/cache.h"
#include "runtime/error.h"
#include "runtime/trace.h"

namespace tenon::devices::vulkan {
namespace {

// Of one launch. Recording this many takes about a second.
constexpr uint64_t most_dispatches = uint64_t{1} << 20;

abi::ShaderAbi find_shader(ByteView module, const std::string& kernel) {
  for (abi::ShaderAbi& shader : formats::read_shaders(module))
    if (shader.name == kernel)
      return std::move(shader);
  runtime::fail(CL_INVALID_PROGRAM_EXECUTABLE, "the shader has no kernel '{}'", kernel);
}

} // namespace

Shader::Shader(Gpu& gpu, runtime::Device& device, ByteView module, const abi::KernelAbi& kernel)
    : gpu_(gpu), abi_(find_shader(module, kernel.name)) {
  const VkPhysicalDeviceProperties& driver = gpu.hardware().properties;
  digest_ = formats::digest_of({module, bytes_of(kernel.name), driver.pipelineCacheUUID,
                                object_bytes(driver.vendorID), object_bytes(driver.deviceID),
                                object_bytes(driver.driverVersion)});
  footprint = abi_.footprint;
  max_threads = gpu.hardware().max_group_size;

  std::vector<uint32_t> words(module.size() / sizeof(uint32_t));
  const size_t size = words.size() * sizeof(uint32_t);
  std::memcpy(words.data(), module.data(), size);
  module_ = gpu.create(vk().CreateShaderModule, vk().DestroyShaderModule,
                       {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                        .codeSize = size,
                        .pCode = words.data()},
                       "load a shader");
  create_layout(kernel);
  if (!abi_.constant_data.empty())
    upload_constant_data(device);
}

void Shader::create_layout(const abi::KernelAbi& kernel) {
  if (!abi_.descriptors.empty()) {
    const abi::Binding* metadata = abi::find_binding(kernel, abi::Resource::Metadata);
    runtime::require(metadata != nullptr && abi_.descriptors.size() == 1 &&
                         abi_.descriptors.front().resource == abi::Resource::Metadata,
                     CL_INVALID_PROGRAM_EXECUTABLE,
                     "the shader of kernel '{}' has stray descriptors", kernel.name);
    metadata_field_ = metadata->offset;
    const VkDescriptorSetLayoutBinding binding{abi_.descriptors.front().binding,
                                               VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                               VK_SHADER_STAGE_COMPUTE_BIT};
    set_layout_ = gpu_.create(vk().CreateDescriptorSetLayout, vk().DestroyDescriptorSetLayout,
                              {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                               .bindingCount = 1,
                               .pBindings = &binding},
                              "describe a shader's descriptors");
  }
  VkDescriptorSetLayout set = set_layout();
  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, abi_.push_constant_bytes()};
  layout_ = gpu_.create(vk().CreatePipelineLayout, vk().DestroyPipelineLayout,
                        {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                         .setLayoutCount = set != nullptr ? 1U : 0U,
                         .pSetLayouts = &set,
                         .pushConstantRangeCount = pushed.size != 0 ? 1U : 0U,
                         .pPushConstantRanges = &pushed},
                        "describe a shader's parameters");
}

void Shader::upload_constant_data(runtime::Device& device) {
  Bytes data = std::exchange(abi_.constant_data, {});
  constant_data_ = device.allocate(data.size());
  constant_address_ = device.kernel_address(constant_data_->data());
  for (const uint64_t offset : abi_.constant_addresses) {
    uint64_t address = 0;
    std::memcpy(&address, &data[offset], sizeof address);
    address += constant_address_;
    std::memcpy(&data[offset], &address, sizeof address);
  }
  copy_bytes(device, constant_data_->data(), data.data(), data.size());
}

void Shader::prepare(const runtime::GpuGrid& grid) const {
  uint64_t dispatches = 1;
  for (size_t d = 0; d < 3; ++d)
    dispatches *= std::min(divide_up(grid.range.block_count[d], gpu_.hardware().max_grid()[d]),
                           most_dispatches + 1);
  runtime::require(dispatches <= most_dispatches, CL_OUT_OF_RESOURCES,
                   "kernel '{}' is to run {} work-groups, more than the device can start",
                   abi_.name, abi::product(grid.range.block_count));
  for_each_dispatch(grid, [](VkPipeline, const abi::ShaderDispatch&) {});
}

void Shader::for_each_dispatch(
    const runtime::GpuGrid& grid,
    runtime::FunctionRef<void(VkPipeline, const abi::ShaderDispatch&)> start) const {
  const abi::ShaderLaunch launch{grid.range.global_size,
                                 grid.range.global_offset,
                                 grid.range.dimensions,
                                 grid.threads,
                                 grid.local_bytes - footprint.shared_bytes,
                                 constant_address_};
  abi::for_each_dispatch(abi_, launch, gpu_.hardware().max_grid(),
                         [&](const abi::ShaderDispatch& dispatch) {
                           start(pipeline_for(dispatch.constants), dispatch);
                         });
}

// Each pipeline has a Vulkan cache of its own, which is one entry of ours.
VkPipeline Shader::pipeline_for(const Constants& constants) const {
  const std::scoped_lock lock(mutex_);
  Owned<VkPipeline>& pipeline = pipelines_[constants];
  if (pipeline)
    return pipeline.get();
  const auto create_with = [&](ByteView stored) {
    auto cache = gpu_.create(vk().CreatePipelineCache, vk().DestroyPipelineCache,
                             {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                              .initialDataSize = stored.size(),
                              .pInitialData = stored.data()},
                             "create a pipeline cache");
    pipeline = create_pipeline(constants, cache.get());
    return cache;
  };
  const Bytes stored = runtime::cached_bytes({object_bytes(digest_), object_bytes(constants)}, [&] {
    return list_of<uint8_t, size_t>(vk().GetPipelineCacheData, gpu_.device(),
                                    create_with({}).get());
  });
  if (!pipeline)
    create_with(stored);
  return pipeline.get();
}

Owned<VkPipeline> Shader::create_pipeline(const Constants& constants, VkPipelineCache cache) const {
  std::array<VkSpecializationMapEntry, abi::shader_constant::count> entries{};
  for (uint32_t id = 0; id < entries.size(); ++id)
    entries[id] = {id, id * uint32_t{sizeof(uint32_t)}, sizeof(uint32_t)};
  const VkSpecializationInfo values{entries.size(), entries.data(), sizeof constants,
                                    constants.data()};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module_.get(),
                .pName = abi_.name.c_str(),
                .pSpecializationInfo = &values},
      .layout = layout()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr,
      abi_.sub_group_size};
  if (abi_.sub_group_size != 0 && gpu_.hardware().pins_sub_groups) {
    info.stage.pNext = &size;
    if (constants[abi::shader_constant::workgroup_size] % abi_.sub_group_size == 0)
      info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  const Isolation isolation;
  const runtime::trace::Span span;
  VkPipeline pipeline = nullptr;
  check(vk().CreateComputePipelines(gpu_.device(), cache, 1, &info, nullptr, &pipeline),
        fmt::format("make a pipeline of kernel '{}'", abi_.name));
  span.end_assembly(abi_.name);
  return {pipeline, {&gpu_, vk().DestroyPipeline}};
}

} // namespace tenon::devices::vulkan
