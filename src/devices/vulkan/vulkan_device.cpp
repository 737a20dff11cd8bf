#include "devices/vulkan/vulkan_device.h"

#include <cstdlib>
#include <filesystem>
#include <set>

#include <glob.h>

#include "devices/vulkan/memory.h"
#include "devices/vulkan/shader.h"
#include "devices/vulkan/stream.h"
#include "runtime/environment.h"
#include "runtime/error.h"

namespace tenon::devices::vulkan {
namespace {

// Of the contract between shaders and the driver: abi/shader_entry.h.
constexpr uint32_t shader_revision = 1;
constexpr std::string_view how_to_list = "TENON_DEVICES=vulkan lists it";

// One command buffer, recorded once. Any change records it again.
class VulkanGraph final : public runtime::Graph {
public:
  VulkanGraph(Gpu& gpu, runtime::Heap& own)
      : gpu_(gpu), commands_(std::make_shared<Commands>(gpu, own)) {
    commands_->begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  }

  bool add(Step step) override { return encode_step(step, &gpu_, *commands_); }
  bool replace(size_t /*index*/, Step /*step*/) override { return false; }

  void run(runtime::Stream& stream) override {
    if (!ending_)
      ending_ = commands_->end();
    check(*ending_, "record a command buffer");
    dynamic_cast<VulkanStream&>(stream).replay(commands_);
  }

private:
  Gpu& gpu_;
  std::shared_ptr<Commands> commands_;
  std::optional<VkResult> ending_;
};

runtime::DeviceInfo describe(const Gpu& gpu) {
  runtime::DeviceInfo info = gpu.hardware().describe();
  info.address_tag = gpu.address_tag();
  return info;
}

class VulkanDevice final : public runtime::GpuDevice {
public:
  explicit VulkanDevice(Gpu& gpu)
      : GpuDevice(describe(gpu), gpu.hardware().max_grid(), heaps_of(gpu)), gpu_(gpu),
        target_{gpu.hardware().shader_features,
                gpu.hardware().properties.limits.maxPushConstantsSize,
                gpu.hardware().properties.vendorID} {}

  // Vulkan tells nothing of clocks and caches.
  runtime::DeviceDetails details() const override {
    return {.cache_line_bytes = 64, .uuid = gpu_.hardware().uuid};
  }

  std::unique_ptr<runtime::Graph> create_graph() override {
    return std::make_unique<VulkanGraph>(gpu_, own_heap());
  }

  bool can_run(const formats::NativeImage& image) const override {
    const formats::NativeImage own = blank_image();
    return image.target == own.target && image.revision == own.revision && image.needs == own.needs;
  }

  formats::Target target() const override { return target_; }

  formats::NativeImage blank_image() const override {
    return {.target = "spirv",
            .revision = shader_revision,
            .needs = {fmt::format("features={:#x}", target_.features),
                      fmt::format("push_constants={}", target_.push_constant_bytes),
                      fmt::format("vendor={:#x}", target_.vendor)}};
  }

  std::unique_ptr<const runtime::GpuCode> load_code(ByteView code,
                                                    const abi::GpuFootprint& /*footprint*/,
                                                    const abi::KernelAbi& kernel) override {
    return std::make_unique<Shader>(gpu_, *this, code, kernel);
  }

private:
  std::unique_ptr<runtime::AsyncStream> create_stream() override {
    return std::make_unique<VulkanStream>(gpu_, own_heap(), pinned_heap());
  }

  Gpu& gpu_;
  formats::SpirvTarget target_;
};

std::vector<std::string> files_like(const char* pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  glob(pattern, GLOB_BRACE, nullptr, &found);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

// Loading Vulkan loads every driver that is installed, which takes a tenth of a second.
bool may_have_other_gpu(size_t served_by_cuda) {
  for (const char* variable : {"VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES"})
    if (secure_getenv(variable) != nullptr)
      return true;
  const auto is_not_nvidias = [](const std::filesystem::path& node) {
    std::error_code ignored;
    const auto driver = "/sys/class/drm" / node.filename() / "device/driver";
    return read_symlink(driver, ignored).filename() != "nvidia";
  };
  return files_like("/dev/nvidia[0-9]*").size() > served_by_cuda ||
         std::ranges::any_of(files_like("/dev/{dri/renderD*,mali*,kgsl*,dxg}"), is_not_nvidias);
}

// `admit` throws the reason for leaving a device out.
runtime::DeviceSearch find_devices(runtime::FunctionRef<void(const Hardware&)> admit) {
  const Isolation isolation;
  VkInstance instance = open_instance();
  runtime::DeviceSearch search;
  for (VkPhysicalDevice handle :
       list_of<VkPhysicalDevice>(vk().EnumeratePhysicalDevices, instance)) {
    try {
      Hardware hardware(handle);
      admit(hardware);
      static auto* const gpus = new std::deque<Gpu>;
      search.devices.push_back(
          std::make_shared<VulkanDevice>(gpus->emplace_back(std::move(hardware), gpus->size())));
    } catch (const runtime::Error& error) {
      VkPhysicalDeviceProperties properties{};
      vk().GetPhysicalDeviceProperties(handle, &properties);
      search.absences.push_back(
          fmt::format("{} is not used: {}", properties.deviceName, error.what()));
    }
  }
  if (search.devices.empty() && search.absences.empty())
    search.absences.emplace_back("no Vulkan driver reports a device");
  return search;
}

} // namespace

runtime::DeviceSearch find_all_devices() {
  return find_devices([](const Hardware& hardware) {
    if (hardware.is_old_lavapipe())
      runtime::tell_user("this lavapipe is older than 26: it cuts long loops short and does not "
                         "fuse fma, so kernels may give wrong results");
  });
}

runtime::DeviceSearch find_other_gpus(std::span<const std::shared_ptr<runtime::Device>> served) {
  runtime::require(may_have_other_gpu(served.size()), CL_DEVICE_NOT_FOUND,
                   "/dev shows no GPU{}, so Vulkan was not loaded; TENON_DEVICES=vulkan loads it",
                   served.empty() ? "" : " that CUDA does not serve");
  std::set<decltype(Hardware::uuid)> admitted;
  return find_devices([&](const Hardware& hardware) {
    runtime::require(!hardware.is_software(), CL_DEVICE_NOT_FOUND, "it runs on the CPU; {}",
                     how_to_list);
    for (const auto& other : served)
      runtime::require(other->details().uuid != hardware.uuid, CL_DEVICE_NOT_FOUND,
                       "CUDA serves it; {}", how_to_list);
    runtime::require(admitted.insert(hardware.uuid).second, CL_DEVICE_NOT_FOUND,
                     "another Vulkan driver serves it; {}", how_to_list);
  });
}

} // namespace tenon::devices::vulkan
