#include "devices/visa/visa_device.h"

#include <algorithm>
#include <bit>

#include "abi/visa_launch.h"
#include "devices/visa/allocations.h"
#include "devices/visa/features.h"
#include "devices/visa/visa_kernel.h"
#include "formats/digest.h"
#include "runtime/environment.h"
#include "runtime/host_copy.h"
#include "runtime/quota.h"
#include "runtime/thread_pool.h"

namespace tenon::devices::visa {
namespace {

// Offsets in a surface have 32 bits.
constexpr uint64_t most_global_bytes = uint64_t{4} << 30;

runtime::DeviceInfo describe(const formats::VisaTarget& target) {
  const uint64_t memory = std::min(
      {runtime::usable_memory(), runtime::environment().most_global_bytes, most_global_bytes});
  formats::Features features = language_features(target);
  return {
      .type = CL_DEVICE_TYPE_GPU,
      .name = fmt::format("vISA simulator ({}, {})", target.architecture, addressing_of(target)),
      .vendor = "Tenon",
      .compute_units = runtime::thread_count(),
      .vector_bytes = 0,
      .max_group_size = max_group_size,
      .max_group_extent = {max_group_size, max_group_size, max_group_size},
      .group_size_multiple = features.sub_group_size,
      .global_bytes = memory,
      .max_allocation_bytes = memory / 2,
      .local_bytes = abi::visa_max_local_bytes,
      .max_argument_bytes = 2048, // They arrive in registers, of which there are 4096 bytes.
      // A surface starts at its argument, so it would hide what lies before a pointer.
      .svm = target.uses_binding_table ? 0U : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
      .half_config = runtime::ieee_half_config,
      .float_config = runtime::ieee_float_config,
      .double_config = has_64_bit_arithmetic(target) ? runtime::ieee_double_config : 0,
      .features = std::move(features),
  };
}

class VisaDevice final : public runtime::Device {
public:
  const runtime::DeviceInfo& info() const override { return info_; }

  runtime::DeviceDetails details() const override {
    const formats::Digest identity = formats::digest_of({bytes_of(info_.name)});
    return {.cache_line_bytes = 64, .uuid = std::bit_cast<std::array<uint8_t, 16>>(identity)};
  }

  runtime::ThreadPool& workers() const override { return runtime::ThreadPool::whole(); }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return allocate_memory(size);
  }
  std::unique_ptr<runtime::Memory> allocate_sparse(uint64_t size) override {
    return allocate_memory(size);
  }

  void copy(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size) override {
    runtime::copy_box(to, from, size);
  }
  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    runtime::fill_bytes(first, size, pattern);
  }

  bool can_run(const formats::NativeImage& image) const override { return visa::can_run(image); }

  std::shared_ptr<runtime::DeviceKernel> load(std::shared_ptr<const runtime::Module> module,
                                              uint32_t kernel) override {
    return load_kernel(*this, std::move(module), kernel);
  }

private:
  runtime::DeviceInfo info_ = describe(runtime::environment().visa);
};

} // namespace

runtime::DeviceSearch find_devices() {
  return {{std::make_shared<VisaDevice>()}};
}

} // namespace tenon::devices::visa
