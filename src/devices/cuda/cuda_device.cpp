#include "devices/cuda/cuda_device.h"

#include <charconv>

#include "devices/cuda/code.h"
#include "devices/cuda/features.h"
#include "devices/cuda/graph.h"
#include "devices/cuda/memory.h"
#include "devices/cuda/stream.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/gpu_device.h"

namespace tenon::devices::cuda {
namespace {

constexpr uint32_t oldest_architecture = 70;
// Of the contract between PTX and the driver: abi/gpu_entry.h.
constexpr uint32_t ptx_revision = 1;

// Those that every driver which knows a GPU can assemble for it. PTX runs on all later GPUs.
constexpr auto architectures = std::to_array<uint32_t>({70, 75, 80, 86, 89, 90});

std::string architecture_for(const Gpu& gpu) {
  return fmt::format("sm_{}", std::ranges::upper_bound(architectures, gpu.architecture())[-1]);
}

runtime::DeviceInfo describe(const Gpu& gpu) {
  std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size() - 1, gpu.handle()), "ask about the GPU");
  size_t memory = 0;
  check(driver().device_memory(&memory, gpu.handle()), "ask about the GPU");
  memory = std::min(memory, runtime::environment().most_global_bytes);
  return {
      .type = CL_DEVICE_TYPE_GPU,
      .name = name.data(),
      .vendor = "NVIDIA Corporation",
      .vendor_id = 0x10de,
      .compute_units = gpu.attribute(Attribute::Multiprocessors),
      .vector_bytes = 0,
      .max_group_size = gpu.attribute(Attribute::MaxBlockThreads),
      .max_group_extent = {gpu.attribute(Attribute::MaxBlockX), gpu.attribute(Attribute::MaxBlockY),
                           gpu.attribute(Attribute::MaxBlockZ)},
      .group_size_multiple = warp_size,
      .global_bytes = memory,
      .max_allocation_bytes = memory / 2,
      .local_bytes = gpu.attribute(Attribute::MaxSharedBytes),
      .max_argument_bytes = 3968, // A kernel has 4096, and the range takes some.
      .svm = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
      .half_config = runtime::ieee_half_config,
      .float_config = runtime::ieee_float_config,
      .double_config = runtime::ieee_double_config,
      .features = language_features(),
  };
}

class CudaDevice final : public runtime::GpuDevice {
public:
  explicit CudaDevice(Gpu& gpu)
      : GpuDevice(describe(gpu), abi::gpu_max_grid,
                  {realm(), source_of(gpu, Kind::Device), source_of(gpu, Kind::Pinned),
                   gpu.attribute(Attribute::HasVirtualMemory) != 0 ? source_of(gpu, Kind::Twin)
                                                                   : nullptr}),
        gpu_(gpu) {}

  runtime::DeviceDetails details() const override {
    runtime::DeviceDetails details{gpu_.attribute(Attribute::ClockKilohertz) / 1000,
                                   gpu_.attribute(Attribute::CacheBytes), 128,
                                   gpu_.attribute(Attribute::CorrectsErrors) != 0};
    check(driver().device_uuid(details.uuid.data(), gpu_.handle()), "ask about the GPU");
    return details;
  }

  std::unique_ptr<runtime::Graph> create_graph() override { return cuda::create_graph(gpu_); }

  bool can_run(const formats::NativeImage& image) const override {
    return image.target == "ptx" && image.revision == ptx_revision &&
           std::ranges::all_of(image.needs, [&](const std::string& need) {
             uint32_t architecture = UINT32_MAX;
             if (need.starts_with("sm_"))
               std::from_chars(&need[3], need.data() + need.size(), architecture);
             return architecture <= gpu_.architecture();
           });
  }

  formats::Target target() const override { return formats::PtxTarget{architecture_for(gpu_)}; }

  formats::NativeImage blank_image() const override {
    return {.target = "ptx", .revision = ptx_revision, .needs = {architecture_for(gpu_)}};
  }

  std::unique_ptr<const runtime::GpuCode> load_code(ByteView code,
                                                    const abi::GpuFootprint& footprint,
                                                    const abi::KernelAbi& kernel) override {
    return std::make_unique<Code>(gpu_, code, footprint, kernel);
  }

private:
  std::unique_ptr<runtime::AsyncStream> create_stream() override {
    return std::make_unique<CudaStream>(gpu_, pinned_heap());
  }

  Gpu& gpu_;
};

} // namespace

runtime::DeviceSearch find_devices() {
  open_driver();
  int count = 0;
  check(driver().device_count(&count), "count the GPUs");
  runtime::require(count > 0, CL_DEVICE_NOT_FOUND, "NVIDIA's driver reports no GPU");
  runtime::DeviceSearch search;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      static auto* const gpus = new std::deque<Gpu>;
      Gpu& gpu = gpus->emplace_back(ordinal);
      runtime::require(gpu.architecture() >= oldest_architecture, CL_DEVICE_NOT_FOUND,
                       "it is an sm_{}, older than sm_{}", gpu.architecture(), oldest_architecture);
      search.devices.push_back(std::make_shared<CudaDevice>(gpu));
    } catch (const runtime::Error& error) {
      search.absences.push_back(fmt::format("GPU {} is not used: {}", ordinal, error.what()));
    }
  }
  return search;
}

} // namespace tenon::devices::cuda
