#include "devices/cuda/cuda_device.h"

#include <numeric>

#include "devices/cuda/cuda_kernel.h"
#include "devices/cuda/dispatch.h"
#include "devices/cuda/features.h"
#include "devices/cuda/graph.h"
#include "devices/cuda/stream.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/pipeline.h"
#include "runtime/thread_pool.h"

namespace tenon::devices::cuda {
namespace {

using runtime::Memory;

constexpr uint32_t oldest_architecture = 70;
// Enough to copy as fast as the bus carries.
constexpr uint32_t most_workers = 8;
constexpr uint64_t spare_host_bytes = uint64_t{256} << 20;
constexpr uint64_t spare_share_divisor = 16;

runtime::DeviceInfo describe(const Gpu& gpu) {
  constexpr cl_device_fp_config basic =
      CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
  constexpr cl_device_fp_config ieee = basic | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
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
      .half_config = basic,
      .float_config = ieee | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
      .double_config = ieee,
      .features = language_features(),
  };
}

runtime::Team team_of_workers() {
  std::vector<uint32_t> members(std::clamp(runtime::thread_count(), 2U, most_workers));
  std::iota(members.begin(), members.end(), 0);
  return {std::move(members), false};
}

class CudaDevice final : public runtime::Device {
public:
  explicit CudaDevice(Gpu& gpu) : gpu_(gpu) {}

  const runtime::DeviceInfo& info() const override { return info_; }

  runtime::DeviceDetails details() const override {
    runtime::DeviceDetails details{gpu_.attribute(Attribute::ClockKilohertz) / 1000,
                                   gpu_.attribute(Attribute::CacheBytes), 128,
                                   gpu_.attribute(Attribute::CorrectsErrors) != 0};
    check(driver().device_uuid(details.uuid.data(), gpu_.handle()), "ask about the GPU");
    return details;
  }

  runtime::ThreadPool& workers() const override { return team_.pool(); }

  // The first slabs take milliseconds to get, which the first command should not pay.
  std::unique_ptr<runtime::AsyncStream> open_stream() override {
    own_.allocate(1);
    pinned_.allocate(1);
    return std::make_unique<GpuStream>(gpu_, pinned_);
  }

  std::unique_ptr<runtime::Graph> create_graph() override { return cuda::create_graph(gpu_); }

  std::unique_ptr<Memory> allocate(uint64_t size) override { return allocate_in(own_, size); }
  std::unique_ptr<Memory> allocate_host(uint64_t size) override {
    return allocate_in(pinned_, size);
  }

  std::unique_ptr<Memory> allocate_sparse(uint64_t size) override {
    auto memory = allocate(size);
    fill(memory->data(), size, std::array<uint8_t, 1>{});
    return memory;
  }

  std::unique_ptr<Memory> allocate_shared(uint64_t size) override {
    return allocate_in(gpu_.attribute(Attribute::HasVirtualMemory) != 0 ? twins_ : pinned_, size);
  }

  void copy(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size) override {
    do_now([&](Stream& stream) { stream.copy(to, from, size); });
  }

  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    do_now([&](Stream& stream) { stream.fill(first, size, pattern); });
  }

  void launch(const runtime::Dispatch& dispatch, ByteView argument_block) override {
    do_now([&](Stream& stream) { stream.launch(dispatch, argument_block); });
  }

  bool can_run(const formats::NativeImage& image) const override {
    return cuda::can_run(gpu_, image);
  }

  std::shared_ptr<runtime::DeviceKernel> load(std::shared_ptr<const runtime::Module> module,
                                              uint32_t kernel) override {
    return load_kernel(gpu_, std::move(module), kernel);
  }

private:
  // What the application has released may still be held by commands, or kept as a spare.
  std::unique_ptr<Memory> allocate_in(Heap& heap, uint64_t size) {
    try {
      return heap.allocate(size);
    } catch (const runtime::Error& error) {
      if (error.code() != CL_MEM_OBJECT_ALLOCATION_FAILURE)
        throw;
    }
    runtime::Pipeline::drain_all();
    for (Heap* each : {&own_, &pinned_, &twins_})
      each->free_spares();
    return heap.allocate(size);
  }

  // On a stream that has nothing else to do.
  void do_now(runtime::FunctionRef<void(Stream&)> give) {
    const Gpu::Scope scope(gpu_);
    std::unique_lock lock(mutex_);
    std::unique_ptr<Stream> stream;
    if (!idle_streams_.empty()) {
      stream = std::move(idle_streams_.back());
      idle_streams_.pop_back();
    }
    lock.unlock();
    if (!stream)
      stream = open_stream();
    give(*stream);
    stream->wait();
    lock.lock();
    idle_streams_.push_back(std::move(stream));
  }

  Gpu& gpu_;
  runtime::DeviceInfo info_ = describe(gpu_);
  runtime::Team team_ = team_of_workers();
  Heap own_{gpu_, Space::Device, info_.global_bytes / spare_share_divisor};
  Heap pinned_{gpu_, Space::Pinned, spare_host_bytes};
  Heap twins_{gpu_, Space::Twin, spare_host_bytes};

  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;
};

} // namespace

void GpuDispatch::run(ByteView /*argument_block*/) const {
  runtime::fail(CL_INVALID_OPERATION, "a GPU's kernel runs only on one of its streams");
}

std::vector<std::shared_ptr<runtime::Device>> create_devices() {
  std::vector<std::shared_ptr<runtime::Device>> devices;
  int count = 0;
  if (!open_driver() || driver().device_count(&count) != Result::Success)
    return devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      static auto* const gpus = new std::deque<Gpu>;
      Gpu& gpu = gpus->emplace_back(ordinal);
      runtime::require(gpu.architecture() >= oldest_architecture, CL_DEVICE_NOT_FOUND,
                       "it is an sm_{}, older than sm_{}", gpu.architecture(), oldest_architecture);
      devices.push_back(std::make_shared<CudaDevice>(gpu));
    } catch (const runtime::Error& error) {
      runtime::log(runtime::LogLevel::Info,
                   fmt::format("GPU {} is not used: {}", ordinal, error.what()));
    }
  }
  return devices;
}

} // namespace tenon::devices::cuda
