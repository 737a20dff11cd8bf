#include "devices/cpu/cpu_device.h"

#include <algorithm>
#include <cstdlib>

#include <unistd.h>

#include "abi/cpu_entry.h"
#include "devices/cpu/cpu_kernel.h"
#include "devices/cpu/machine.h"
#include "devices/cpu/memory.h"
#include "runtime/environment.h"
#include "runtime/process.h"
#include "runtime/thread_pool.h"

namespace tenon::devices::cpu {
namespace {

formats::Features language_features() {
  return {{"cl_khr_byte_addressable_store", "cl_khr_fp16", "cl_khr_fp64",
           "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
           "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
           "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics", "cl_ext_float_atomics",
           "cl_khr_extended_bit_ops", "cl_khr_integer_dot_product", "cl_tenon_allocation_metadata",
           "cl_tenon_named_allocations"},
          {"__opencl_c_int64", "__opencl_c_fp64", "__opencl_c_program_scope_global_variables",
           "__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_order_seq_cst",
           "__opencl_c_atomic_scope_device", "__opencl_c_atomic_scope_all_devices",
           "__opencl_c_ext_fp32_global_atomic_add", "__opencl_c_ext_fp32_global_atomic_min_max",
           "__opencl_c_ext_fp32_local_atomic_add", "__opencl_c_ext_fp32_local_atomic_min_max",
           "__opencl_c_ext_fp64_global_atomic_add", "__opencl_c_ext_fp64_global_atomic_min_max",
           "__opencl_c_ext_fp64_local_atomic_add", "__opencl_c_ext_fp64_local_atomic_min_max",
           "__opencl_c_integer_dot_product_input_4x8bit",
           "__opencl_c_integer_dot_product_input_4x8bit_packed"}};
}

runtime::DeviceInfo describe_machine() {
  const std::vector<std::string> usable = features_reported_for(runtime::environment().cpu.name);
  const auto has = [&](const char* feature) { return std::ranges::count(usable, feature) != 0; };
  constexpr cl_device_fp_config ieee = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                       CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
  const uint64_t memory = runtime::usable_memory();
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
      .local_bytes = uint64_t{1} << 20,
      .is_host = true,
      .svm = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER |
             CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS,
      .half_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA,
      .float_config = ieee | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
      .double_config = ieee,
      .features = language_features(),
  };
}

class CpuDevice final : public runtime::Device {
public:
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
    return {static_cast<cl_uint>(megahertz), static_cast<uint64_t>(cache), 64};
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
    fill_bytes(first, size, pattern);
  }

  bool can_run(const formats::NativeImage& image) const override { return cpu::can_run(image); }

  std::shared_ptr<runtime::DeviceKernel> load(std::shared_ptr<const runtime::Module> module,
                                              uint32_t kernel) override {
    return load_kernel(std::move(module), kernel);
  }

private:
  runtime::DeviceInfo info_ = describe_machine();
};

} // namespace

std::shared_ptr<runtime::Device> create_device() {
  return std::make_shared<CpuDevice>();
}

} // namespace tenon::devices::cpu
