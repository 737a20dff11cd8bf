#include "devices/cpu/cpu_device.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include <unistd.h>

#include "abi/cpu_entry.h"
#include "devices/cpu/cpu_kernel.h"
#include "devices/cpu/machine.h"
#include "devices/cpu/memory.h"
#include "devices/cpu/topology.h"
#include "formats/digest.h"
#include "runtime/environment.h"
#include "runtime/features.h"
#include "runtime/files.h"
#include "runtime/host_copy.h"
#include "runtime/make_object.h"
#include "runtime/quota.h"
#include "runtime/thread_pool.h"
#include "runtime/threads.h"

namespace tenon::devices::cpu {
namespace {

using runtime::Units;

formats::Features language_features() {
  formats::Features features = runtime::common_features();
  // Programs take Intel's functions to mean its sizes.
  features.extensions.insert(features.extensions.end(),
                             {"cl_intel_subgroups", "cl_intel_subgroups_char",
                              "cl_intel_subgroups_short", "cl_intel_spirv_subgroups",
                              "cl_intel_required_subgroup_size"});
  features.sub_group_size = 16;
  features.sub_group_sizes = {4, 8, 16, 32};
  features.max_group_size = abi::cpu_max_group_size;
  features.has_non_uniform_groups = true;
  return features;
}

runtime::DeviceInfo describe_machine() {
  const std::vector<std::string> usable = features_reported_for(runtime::environment().cpu.name);
  const auto has = [&](const char* feature) { return std::ranges::count(usable, feature) != 0; };
  const uint64_t memory =
      std::min(runtime::usable_memory(), runtime::environment().most_global_bytes);
  const std::string& vendor = machine().vendor;
  return {
      .type = CL_DEVICE_TYPE_CPU,
      .name = machine().name,
      .vendor = vendor,
      .vendor_id = vendor == "GenuineIntel" ? 0x8086U : (vendor == "AuthenticAMD" ? 0x1022U : 0U),
      .compute_units = runtime::thread_count(),
      .vector_bytes = has("avx512f") ? 64U : (has("avx2") ? 32U : 16U),
      .max_group_size = abi::cpu_max_group_size,
      .max_group_extent = {abi::cpu_max_group_size, abi::cpu_max_group_size,
                           abi::cpu_max_group_size},
      .group_size_multiple = 64,
      .global_bytes = memory,
      .max_allocation_bytes = memory / 2,
      .local_bytes = runtime::environment().cpu_local_bytes,
      .is_host = true,
      .svm = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER |
             CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS,
      .half_config = runtime::ieee_half_config,
      .float_config = runtime::ieee_float_config,
      .double_config = runtime::ieee_double_config,
      .features = language_features(),
  };
}

// Empty where a quota or TENON_THREADS decides how many units there are: none has a core of its
// own.
const std::vector<uint32_t>& cores_of_units() {
  static const auto* const cores = [] {
    auto* allowed = new std::vector(runtime::allowed_cores());
    if (allowed->size() != runtime::thread_count())
      allowed->clear();
    return allowed;
  }();
  return *cores;
}

class CpuDevice final : public runtime::Device {
public:
  CpuDevice() : info_(describe_machine()), units_(info_.compute_units) {
    std::iota(units_.begin(), units_.end(), 0);
  }

  CpuDevice(CpuDevice& parent, const Units& chosen, std::vector<cl_device_partition_property> how)
      : Device(parent.shared_from_this()), info_(parent.info_) {
    const std::vector<uint32_t>& cores = cores_of_units();
    std::vector<uint32_t> members;
    for (const uint32_t unit : chosen) {
      units_.push_back(parent.units_.at(unit));
      members.push_back(cores.empty() ? units_.back() : cores[units_.back()]);
    }
    team_.emplace(std::move(members), !cores.empty());
    info_.compute_units = units_.size();
    info_.partition = std::move(how);
  }

  const runtime::DeviceInfo& info() const override { return info_; }

  runtime::DeviceDetails details() const override {
    const auto kilohertz =
        runtime::read_file("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    long megahertz = std::strtol(kilohertz.value_or("").c_str(), nullptr, 10) / 1000;
    if (megahertz == 0) { // Virtual machines have no such file.
      const std::string text = runtime::read_file("/proc/cpuinfo").value_or("");
      if (const size_t colon = text.find(':', text.find("cpu MHz")); colon != std::string::npos)
        megahertz = std::strtol(&text[colon + 1], nullptr, 10);
    }
    const long cache =
        std::max({sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE), 0L});
    const formats::Digest identity = formats::digest_of(
        {bytes_of(machine().identity),
         bytes_of(parent() != nullptr ? fmt::format("{}", fmt::join(units_, ",")) : "")});
    return {static_cast<cl_uint>(megahertz), static_cast<uint64_t>(cache), 64, false,
            std::bit_cast<std::array<uint8_t, 16>>(identity)};
  }

  runtime::ThreadPool& workers() const override {
    return team_ ? team_->pool() : runtime::ThreadPool::whole();
  }

  std::vector<Units> neighbours(cl_device_affinity_domain domain) const override {
    const std::vector<uint32_t>& cores = cores_of_units();
    std::vector<std::string> names;
    std::vector<Units> groups;
    for (uint32_t unit = 0; unit < units_.size() && !cores.empty(); ++unit) {
      const std::string name = domain_of(cores[units_[unit]], domain);
      const size_t group = std::ranges::find(names, name) - names.begin();
      if (group == names.size()) {
        names.push_back(name);
        groups.emplace_back();
      }
      groups[group].push_back(unit);
    }
    return groups;
  }

  std::shared_ptr<Device>
  create_part(const Units& units, const std::vector<cl_device_partition_property>& how) override {
    return runtime::make_object<CpuDevice>(*this, units, how);
  }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return allocate_memory(size);
  }

  std::unique_ptr<runtime::Memory> allocate_sparse(uint64_t size) override {
    return std::make_unique<Pages>(size);
  }

  void copy(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size) override {
    copy_box(to, from, size);
  }

  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    runtime::fill_bytes(first, size, pattern);
  }

  bool can_run(const formats::NativeImage& image) const override { return cpu::can_run(image); }

  std::shared_ptr<runtime::DeviceKernel> load(std::shared_ptr<const runtime::Module> module,
                                              uint32_t kernel) override {
    return load_kernel(root(), std::move(module), kernel);
  }

private:
  runtime::DeviceInfo info_;
  Units units_; // By their numbers in the root.
  std::optional<runtime::Team> team_;
};

} // namespace

runtime::DeviceSearch find_devices() {
  return {{std::make_shared<CpuDevice>()}};
}

} // namespace tenon::devices::cpu
