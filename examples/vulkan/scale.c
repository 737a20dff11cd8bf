// Runs the shader that Tenon made of scale.cl, with nothing but Vulkan (docs/vulkan-shaders.md).
//
//   tenon compile scale.cl -o scale.spv && cc scale.c -lvulkan -o scale && ./scale scale.spv
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define COUNT 100
#define GROUP 64
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) ((call) >= 0 ? 0 : (fprintf(stderr, "%s failed\n", #call), exit(1), 0))

// `tenon inspect scale.spv` gives these offsets, and slot 1 for the metadata.
struct Parameters {
  VkDeviceAddress x;
  float factor;
  VkDeviceAddress metadata;
  uint64_t global_size[3];
};

// One buffer holds the metadata table, with its one record, and the numbers.
struct Memory {
  uint64_t records;
  struct {
    uint64_t address, bytes, writable_bytes, element_size, shape[3];
  } record;
  float x[COUNT];
};

static VkDevice open_device(VkInstance instance, uint32_t* family, uint32_t* memory_types) {
  VkPhysicalDevice gpu = NULL;
  CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
  CHECK(gpu ? 0 : -1);
  VkQueueFamilyProperties families[16];
  vkGetPhysicalDeviceQueueFamilyProperties(gpu, &(uint32_t){16}, families);
  for (*family = 0; !(families[*family].queueFlags & VK_QUEUE_COMPUTE_BIT);)
    ++*family;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu, &memory);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type)
    if (memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
      *memory_types |= 1U << type;

  VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
                                               .bufferDeviceAddress = 1, .vulkanMemoryModel = 1,
                                               .vulkanMemoryModelDeviceScope = 1};
  VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = *family,
                                   .queueCount = 1, .pQueuePriorities = &(float){1}};
  VkDevice device;
  CHECK(vkCreateDevice(
      gpu,
      &(VkDeviceCreateInfo){TYPE(DEVICE_CREATE_INFO), .pNext = &features, .queueCreateInfoCount = 1,
                            .pQueueCreateInfos = &queue,
                            .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = 1}},
      NULL, &device));
  return device;
}

static VkPipeline make_pipeline(VkDevice device, const char* path, VkPipelineLayout layout) {
  static uint32_t code[1 << 14];
  FILE* file = fopen(path, "rb");
  CHECK(file ? 0 : -1);
  VkShaderModule module;
  CHECK(vkCreateShaderModule(
      device,
      &(VkShaderModuleCreateInfo){TYPE(SHADER_MODULE_CREATE_INFO),
                                  .codeSize = fread(code, 1, sizeof code, file), .pCode = code},
      NULL, &module));
  fclose(file);
  // Specialisation constant 0 is the group's size along x.
  VkSpecializationInfo size = {1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &(uint32_t){GROUP}};
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(
      device, NULL, 1,
      &(VkComputePipelineCreateInfo){
          TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = layout,
          .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                    .module = module, .pName = "scale", .pSpecializationInfo = &size}},
      NULL, &pipeline));
  return pipeline;
}

int main(int argc, char** argv) {
  VkInstance instance;
  CHECK(vkCreateInstance(
      &(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO),
                              .pApplicationInfo =
                                  &(VkApplicationInfo){.apiVersion = VK_API_VERSION_1_2}},
      NULL, &instance));
  uint32_t family, memory_types = 0;
  VkDevice device = open_device(instance, &family, &memory_types);

  VkBuffer buffer;
  CHECK(
      vkCreateBuffer(device,
                     &(VkBufferCreateInfo){TYPE(BUFFER_CREATE_INFO), .size = sizeof(struct Memory),
                                           .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT},
                     NULL, &buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(
      device,
      &(VkMemoryAllocateInfo){
          TYPE(MEMORY_ALLOCATE_INFO),
          .pNext = &(VkMemoryAllocateFlagsInfo){TYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                                .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT},
          .allocationSize = needs.size,
          .memoryTypeIndex = __builtin_ctz(needs.memoryTypeBits & memory_types)},
      NULL, &memory));
  CHECK(vkBindBufferMemory(device, buffer, memory, 0));
  struct Memory* data;
  CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void**)&data));
  VkDeviceAddress table = vkGetBufferDeviceAddress(
      device, &(VkBufferDeviceAddressInfo){TYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer});
  struct Parameters parameters = {
      table + offsetof(struct Memory, x), 2.5F, table, {2 * GROUP, 1, 1}};
  // The record leaves the last number out, so the kernel must too.
  *data =
      (struct Memory){1, {parameters.x, 4 * (COUNT - 1), 4 * (COUNT - 1), 4, {COUNT - 1, 1, 1}}};
  for (int i = 0; i < COUNT; ++i)
    data->x[i] = i;

  VkDescriptorSetLayoutBinding binding = {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                          VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayout set_layout;
  CHECK(vkCreateDescriptorSetLayout(
      device,
      &(VkDescriptorSetLayoutCreateInfo){TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = 1,
                                         .pBindings = &binding},
      NULL, &set_layout));
  VkDescriptorPool pool;
  CHECK(vkCreateDescriptorPool(
      device,
      &(VkDescriptorPoolCreateInfo){
          TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = 1,
          .pPoolSizes = &(VkDescriptorPoolSize){binding.descriptorType, 1}},
      NULL, &pool));
  VkDescriptorSet set;
  CHECK(vkAllocateDescriptorSets(
      device,
      &(VkDescriptorSetAllocateInfo){TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = pool,
                                     .descriptorSetCount = 1, .pSetLayouts = &set_layout},
      &set));
  vkUpdateDescriptorSets(
      device, 1,
      &(VkWriteDescriptorSet){TYPE(WRITE_DESCRIPTOR_SET), .dstSet = set, .dstBinding = 1,
                              .descriptorCount = 1, .descriptorType = binding.descriptorType,
                              .pBufferInfo =
                                  &(VkDescriptorBufferInfo){buffer, 0, offsetof(struct Memory, x)}},
      0, NULL);
  VkPipelineLayout layout;
  CHECK(vkCreatePipelineLayout(
      device,
      &(VkPipelineLayoutCreateInfo){
          TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set_layout,
          .pushConstantRangeCount = 1,
          .pPushConstantRanges = &(VkPushConstantRange){binding.stageFlags, 0, sizeof parameters}},
      NULL, &layout));
  VkPipeline pipeline = make_pipeline(device, argc > 1 ? argv[1] : "scale.spv", layout);

  VkCommandPool commands;
  CHECK(vkCreateCommandPool(
      device,
      &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = family}, NULL,
      &commands));
  VkCommandBuffer list;
  CHECK(vkAllocateCommandBuffers(device,
                                 &(VkCommandBufferAllocateInfo){TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                                                .commandPool = commands,
                                                                .commandBufferCount = 1},
                                 &list));
  CHECK(vkBeginCommandBuffer(list, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
  vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(list, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
  vkCmdPushConstants(list, layout, binding.stageFlags, 0, sizeof parameters, &parameters);
  vkCmdDispatch(list, 2, 1, 1);
  vkCmdPipelineBarrier(list, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &(VkMemoryBarrier){TYPE(MEMORY_BARRIER),
                                          .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                          .dstAccessMask = VK_ACCESS_HOST_READ_BIT},
                       0, NULL, 0, NULL);
  CHECK(vkEndCommandBuffer(list));
  VkQueue queue;
  vkGetDeviceQueue(device, family, 0, &queue);
  CHECK(vkQueueSubmit(
      queue, 1,
      &(VkSubmitInfo){TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &list}, NULL));
  CHECK(vkQueueWaitIdle(queue));
  printf("%g %g %g ... %g %g\n", data->x[0], data->x[1], data->x[2], data->x[98], data->x[99]);
  return 0;
}
