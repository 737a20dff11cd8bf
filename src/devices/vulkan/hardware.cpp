#include "devices/vulkan/hardware.h"

#include <utility>

#include "abi/shader_entry.h"
#include "devices/vulkan/features.h"
#include "formats/shader.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/quota.h"

namespace tenon::devices::vulkan {
namespace {

namespace feature = abi::shader_feature;

// Enough to keep a small transfer from waiting behind another queue's long kernel.
constexpr uint32_t most_queues = 4;
constexpr uint32_t widest_sub_group = 64; // The built-ins keep a set of lanes in 64 bits.
constexpr uint32_t oldest_sound_lavapipe = 26;
// Room for rounding an allocation up, and for aligning it.
constexpr uint64_t allocation_slack = uint64_t{4} << 20;

// Puts `more` into the list that starts at `head`.
void link(void* head, void* more) {
  auto* first = static_cast<VkBaseOutStructure*>(head);
  auto* added = static_cast<VkBaseOutStructure*>(more);
  added->pNext = std::exchange(first->pNext, added);
}

// The features that we may use: either those that a device offers, or those to enable.
struct FeatureList {
  // Features that come together.
  struct Group {
    const char* name;
    uint32_t bit; // 0 if every shader needs it.
    std::vector<VkBool32*> flags;
    const char* extension = nullptr;
    void* structure = nullptr;
  };

  // Not for shaders.
  static constexpr uint32_t size_control_bit = 1U << 31;

  FeatureList() {
    link(&all, &v11);
    link(&all, &v12);
  }
  FeatureList(const FeatureList&) = delete;
  FeatureList& operator=(const FeatureList&) = delete;

  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR layout{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR flow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};

  const std::vector<Group> groups{
      {"bufferDeviceAddress", 0, {&v12.bufferDeviceAddress}},
      {"timelineSemaphore", 0, {&v12.timelineSemaphore}},
      {"vulkanMemoryModel", 0, {&v12.vulkanMemoryModel, &v12.vulkanMemoryModelDeviceScope}},
      {"shaderInt8", 0, {&v12.shaderInt8}},
      {"shaderInt16", 0, {&all.features.shaderInt16}},
      {"shaderInt64", 0, {&all.features.shaderInt64}},
      {"storageBuffer8BitAccess", 0, {&v12.storageBuffer8BitAccess}},
      {"storageBuffer16BitAccess", 0, {&v11.storageBuffer16BitAccess}},
      {"shaderFloat16", feature::float16, {&v12.shaderFloat16}},
      {"shaderFloat64", feature::float64, {&all.features.shaderFloat64}},
      {"64-bit atomics",
       feature::int64_atomics,
       {&v12.shaderBufferInt64Atomics, &v12.shaderSharedInt64Atomics}},
      {"sub-groups", feature::sub_groups, {&v12.shaderSubgroupExtendedTypes}},
      {"float atomics",
       feature::float_atomic_add,
       {&atomics.shaderBufferFloat32Atomics, &atomics.shaderBufferFloat32AtomicAdd,
        &atomics.shaderSharedFloat32Atomics, &atomics.shaderSharedFloat32AtomicAdd},
       VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
       &atomics},
      {"explicit layout",
       feature::explicit_layout,
       {&layout.workgroupMemoryExplicitLayout, &layout.workgroupMemoryExplicitLayout8BitAccess,
        &layout.workgroupMemoryExplicitLayout16BitAccess},
       VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME,
       &layout},
      {"uniform control flow",
       feature::uniform_control_flow,
       {&flow.shaderSubgroupUniformControlFlow},
       VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME,
       &flow},
      {"size control",
       size_control_bit,
       {&sizes.subgroupSizeControl, &sizes.computeFullSubgroups},
       VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
       &sizes},
  };
};

uint32_t float_controls(const VkPhysicalDeviceVulkan12Properties& offered, uint32_t features) {
  const auto for_all_widths = [&](VkBool32 half, VkBool32 single, VkBool32 twice) {
    return single != 0 && (half != 0 || (features & feature::float16) == 0) &&
           (twice != 0 || (features & feature::float64) == 0);
  };
  uint32_t controls = 0;
  if (for_all_widths(offered.shaderSignedZeroInfNanPreserveFloat16,
                     offered.shaderSignedZeroInfNanPreserveFloat32,
                     offered.shaderSignedZeroInfNanPreserveFloat64))
    controls |= feature::special_values;
  if (for_all_widths(offered.shaderRoundingModeRTEFloat16, offered.shaderRoundingModeRTEFloat32,
                     offered.shaderRoundingModeRTEFloat64))
    controls |= feature::round_to_nearest;

  // Widths that the device cannot set apart keep their denormals together, or not at all.
  const uint32_t kept = (offered.shaderDenormPreserveFloat16 != 0 ? feature::denormals16 : 0) |
                        (offered.shaderDenormPreserveFloat32 != 0 ? feature::denormals32 : 0) |
                        (offered.shaderDenormPreserveFloat64 != 0 ? feature::denormals64 : 0);
  uint32_t tied = 0;
  if (offered.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL)
    tied = feature::denormals16 | feature::denormals64;
  if (offered.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE)
    tied |= feature::denormals32;
  return controls | ((kept & tied) == tied ? kept : kept & ~tied);
}

std::string vendor_name(uint32_t id) {
  constexpr auto names = std::to_array<std::pair<uint32_t, const char*>>({
      {0x1002, "Advanced Micro Devices, Inc."},
      {0x1010, "Imagination Technologies"},
      {0x106b, "Apple"},
      {0x10de, "NVIDIA Corporation"},
      {0x13b5, "ARM"},
      {0x14e4, "Broadcom"},
      {0x5143, "QUALCOMM"},
      {0x8086, "Intel(R) Corporation"},
      {VK_VENDOR_ID_MESA, "Mesa"},
  });
  for (const auto& [known, name] : names)
    if (known == id)
      return name;
  return fmt::format("Vendor {:#x}", id);
}

} // namespace

Hardware::Hardware(VkPhysicalDevice device)
    : handle(device), extensions_(list_of<VkExtensionProperties>(
                          vk().EnumerateDeviceExtensionProperties, device, nullptr)) {
  vk().GetPhysicalDeviceProperties(handle, &properties);
  runtime::require(properties.apiVersion >= VK_API_VERSION_1_2, CL_DEVICE_NOT_FOUND,
                   "it has Vulkan 1.{}, and Tenon needs 1.2",
                   VK_API_VERSION_MINOR(properties.apiVersion));
  vk().GetPhysicalDeviceMemoryProperties(handle, &memory);
  read_features();
  read_properties();
  choose_queues();
  shader_features &= ~runtime::environment().unwanted_shader_features;

  std::vector<std::string_view> names;
  for (uint32_t bit = 0; bit < formats::shader_feature_names.size(); ++bit)
    if ((shader_features >> bit & 1) != 0)
      names.push_back(formats::shader_feature_names[bit]);
  runtime::log(runtime::LogLevel::Debug,
               fmt::format("{} has {}", properties.deviceName, fmt::join(names, ",")));
}

bool Hardware::offers(std::string_view extension) const {
  return std::ranges::any_of(extensions_, [&](const VkExtensionProperties& each) {
    return each.extensionName == extension;
  });
}

void Hardware::read_features() {
  FeatureList offered;
  for (const FeatureList::Group& group : offered.groups)
    if (group.extension != nullptr && offers(group.extension))
      link(&offered.all, group.structure);
  vk().GetPhysicalDeviceFeatures2(handle, &offered.all);
  std::vector<const char*> missing;
  for (const FeatureList::Group& group : offered.groups)
    if (std::ranges::all_of(group.flags, [](const VkBool32* flag) { return *flag != 0; }))
      shader_features |= group.bit;
    else if (group.bit == 0)
      missing.push_back(group.name);
  runtime::require(missing.empty(), CL_DEVICE_NOT_FOUND, "it lacks {}",
                   fmt::format("{}", fmt::join(missing, ", ")));
  pins_sub_groups = (shader_features & FeatureList::size_control_bit) != 0;
  shader_features &= ~FeatureList::size_control_bit;
}

void Hardware::read_properties() {
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr, UINT64_MAX};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};
  link(&all, &v11);
  link(&all, &v12);
  for (const auto& [extension, structure] : std::initializer_list<std::pair<const char*, void*>>{
           {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, &sizes},
           {VK_KHR_MAINTENANCE_4_EXTENSION_NAME, &buffers},
           {VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, &nvidia},
           {VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME, &amd},
           {VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME, &arm}})
    if (offers(extension))
      link(&all, structure);
  vk().GetPhysicalDeviceProperties2(handle, &all);

  driver = v12.driverID;
  std::ranges::copy(v11.deviceUUID, uuid.begin());
  max_block_bytes = std::min(v11.maxMemoryAllocationSize, buffers.maxBufferSize);
  compute_units = std::max({is_software() ? runtime::usable_cores() : 1, nvidia.shaderSMCount,
                            amd.activeComputeUnitCount, arm.shaderCoreCount});
  shader_features |= float_controls(v12, shader_features);
  constexpr uint32_t ieee = feature::special_values | feature::round_to_nearest;
  runtime::require((shader_features & ieee) == ieee, CL_DEVICE_NOT_FOUND,
                   "it does not promise infinities, NaNs and rounding to nearest");
  // Vulkan promises none of these.
  if (driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY)
    shader_features |= feature::fused_fma | feature::exact_doubles | feature::accurate_estimates;
  if (driver == VK_DRIVER_ID_MESA_LLVMPIPE)
    shader_features |= feature::unmasked_loads;
  if (driver == VK_DRIVER_ID_MESA_LLVMPIPE && !is_old_lavapipe())
    shader_features |= feature::fused_fma | feature::exact_doubles;

  constexpr VkSubgroupFeatureFlags operations =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
      VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
      VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_CLUSTERED_BIT;
  const bool size_varies = sizes.minSubgroupSize != sizes.maxSubgroupSize;
  pins_sub_groups &=
      size_varies && (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  sub_group_size = v11.subgroupSize;
  if (pins_sub_groups && sub_group_size > widest_sub_group)
    sub_group_size = std::max(widest_sub_group, sizes.minSubgroupSize);
  if ((v11.subgroupSupportedOperations & operations) != operations ||
      (size_varies && !pins_sub_groups) || sub_group_size > widest_sub_group)
    shader_features &= ~feature::sub_groups;

  // Groups that use sub-groups are flat.
  const VkPhysicalDeviceLimits& limits = properties.limits;
  max_group_size = std::min({limits.maxComputeWorkGroupInvocations,
                             limits.maxComputeWorkGroupSize[0], abi::gpu_max_block_threads});
  if (pins_sub_groups)
    max_group_size = std::min<uint64_t>(
        max_group_size, uint64_t{sizes.maxComputeWorkgroupSubgroups} * sub_group_size);
}

// A family without graphics does not hold up the desktop.
void Hardware::choose_queues() {
  const auto families =
      list_of<VkQueueFamilyProperties>(vk().GetPhysicalDeviceQueueFamilyProperties, handle);
  for (uint32_t index = 0; index < families.size(); ++index) {
    const VkQueueFamilyProperties& family = families[index];
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0 || family.timestampValidBits == 0 ||
        (queue_count != 0 && (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0))
      continue;
    queue_family = index;
    queue_count = std::min(family.queueCount, most_queues);
    timestamp_bits = family.timestampValidBits;
  }
  runtime::require(queue_count != 0, CL_DEVICE_NOT_FOUND,
                   "it has no compute queue with timestamps");
}

bool Hardware::is_old_lavapipe() const {
  return driver == VK_DRIVER_ID_MESA_LLVMPIPE &&
         VK_API_VERSION_MAJOR(properties.driverVersion) < oldest_sound_lavapipe;
}

runtime::DeviceInfo Hardware::describe() const {
  const auto has = [&](uint32_t bit) { return (shader_features & bit) != 0; };
  const auto config = [&](uint32_t denormals) -> cl_device_fp_config {
    return CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | (has(denormals) ? CL_FP_DENORM : 0) |
           (has(feature::fused_fma) ? CL_FP_FMA : 0);
  };
  constexpr cl_device_fp_config of_doubles = CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
  uint64_t bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      bytes = std::max(bytes, heap.size);
  bytes = std::min(bytes, runtime::environment().most_global_bytes);
  const auto extent = [&](size_t d) {
    return std::min<uint64_t>(
        {properties.limits.maxComputeWorkGroupSize[d], max_group_size, abi::gpu_max_block[d]});
  };
  return {
      .type = CL_DEVICE_TYPE_GPU,
      .name = fmt::format("{} (Vulkan)", properties.deviceName),
      .vendor = vendor_name(properties.vendorID),
      .vendor_id = properties.vendorID,
      .compute_units = compute_units,
      .vector_bytes = 0,
      .max_group_size = max_group_size,
      .max_group_extent = {extent(0), extent(1), extent(2)},
      .group_size_multiple = sub_group_size,
      .global_bytes = bytes,
      .max_allocation_bytes = std::min(bytes / 2, max_block_bytes - allocation_slack),
      .local_bytes = properties.limits.maxComputeSharedMemorySize,
      .half_config = has(feature::float16) ? config(feature::denormals16) : 0,
      .float_config = config(feature::denormals32),
      .double_config = has(feature::float64) ? config(feature::denormals64) | of_doubles : 0,
      .features = language_features(shader_features, sub_group_size, max_group_size),
  };
}

VkDevice Hardware::create_device() const {
  const uint32_t wanted = shader_features | (pins_sub_groups ? FeatureList::size_control_bit : 0);
  FeatureList enabled;
  std::vector<const char*> extensions;
  for (const FeatureList::Group& group : enabled.groups) {
    if ((group.bit & ~wanted) != 0)
      continue;
    for (VkBool32* flag : group.flags)
      *flag = VK_TRUE;
    if (group.extension != nullptr) {
      extensions.push_back(group.extension);
      link(&enabled.all, group.structure);
    }
  }
  const std::vector<float> priorities(queue_count, 0.5F);
  const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = queue_family,
                                       .queueCount = queue_count,
                                       .pQueuePriorities = priorities.data()};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &enabled.all,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = nullptr;
  check(vk().CreateDevice(handle, &info, nullptr, &device), "start the Vulkan device");
  return device;
}

} // namespace tenon::devices::vulkan
