#include "devices/visa/visa_kernel.h"

#include <mutex>

#include "devices/visa/features.h"
#include "devices/visa/launcher.h"
#include "formats/visa/format.h"
#include "formats/visa/launch.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/gpu_kernel.h"
#include "runtime/specialization.h"

namespace tenon::devices::visa {
namespace {

using runtime::environment;

// Of the contract in abi/visa_launch.h.
constexpr uint32_t revision = 1;

std::vector<std::string> needs() {
  const formats::VisaTarget& target = environment().visa;
  return {target.architecture, addressing_of(target)};
}

void require_32_bits(const abi::Extent& extent, cl_int code, std::string_view name) {
  for (size_t d = 0; d < 3; ++d)
    runtime::require(extent[d] <= UINT32_MAX, code,
                     "the global {} is {} in dimension {}, and vISA kernels get 32 bits of it",
                     name, extent[d], d);
}

// Finding faults is what the simulator is for, so it tells of them whatever TENON_LOG says.
[[noreturn]] void report(cl_int code, const std::string& kernel, const std::exception& problem) {
  const std::string text = fmt::format("fault in kernel '{}': {}", kernel, problem.what());
  runtime::tell_user(text);
  throw runtime::Error(code, text);
}

class VisaDispatch final : public runtime::Dispatch {
public:
  VisaDispatch(const Launcher& launcher, const abi::KernelAbi& kernel, const runtime::Range& range,
               uint64_t local_bytes)
      : launcher_(launcher), kernel_(kernel), range_(range), local_bytes_(local_bytes) {}

  bool is_brief() const override { return false; }

  void run(ByteView argument_block) const override {
    try {
      launcher_.run(range_, argument_block, local_bytes_);
    } catch (const Fault& problem) {
      report(CL_OUT_OF_RESOURCES, kernel_.name, problem);
    }
  }

private:
  const Launcher& launcher_;
  const abi::KernelAbi& kernel_;
  runtime::Range range_;
  uint64_t local_bytes_;
};

// It has only the generic variant, which is what `tenon compile` writes.
class VisaKernel final : public runtime::DeviceKernel {
public:
  VisaKernel(const runtime::Device& device, std::shared_ptr<const runtime::Module> module,
             uint32_t index)
      : device_(device), module_(std::move(module)), index_(index) {}

  std::unique_ptr<runtime::Dispatch> prepare(const runtime::LaunchFacts& launch) override {
    runtime::Range range = launch.range;
    require_32_bits(range.size, CL_INVALID_GLOBAL_WORK_SIZE, "size");
    require_32_bits(range.offset, CL_INVALID_GLOBAL_OFFSET, "offset");
    if (!range.group)
      range.group = suggest_group(launch);
    const Launcher& code = launcher();
    const uint64_t slm_bytes = code.slm_bytes(launch.local_bytes);
    runtime::require(slm_bytes <= abi::visa_max_local_bytes, CL_OUT_OF_RESOURCES,
                     "kernel '{}' needs {} bytes of local memory, with the compiler's own, and the "
                     "device has {}",
                     abi().name, slm_bytes, abi::visa_max_local_bytes);
    return std::make_unique<VisaDispatch>(code, abi(), range, launch.local_bytes);
  }

  abi::Extent suggest_group(const runtime::LaunchFacts& launch) override {
    return runtime::choose_gpu_group(launch.range.size, abi::gpu_usual_threads);
  }

  formats::NativeImage generic_image() override {
    if (const formats::NativeImage* stored = runtime::find_generic_image(device_, *module_, index_))
      return *stored;
    const auto request = runtime::generate_request(*module_, index_, {}, environment().visa);
    return {.kernel = index_,
            .target = "visa",
            .revision = revision,
            .needs = needs(),
            .gpu_code = runtime::generate_code(request, {}).gpu_code};
  }

private:
  const abi::KernelAbi& abi() const { return module_->abi.kernels[index_]; }

  const Launcher& launcher() {
    const std::scoped_lock lock(mutex_);
    if (launcher_)
      return *launcher_;
    const Bytes binary = generic_image().gpu_code;
    try {
      isa::Program program = isa::read_binary(binary);
      auto contract =
          program.kernels.size() == 1 ? isa::read_launch(program.kernels[0]) : std::nullopt;
      if (!contract)
        fault("the code is not one kernel that says how it is launched");
      return launcher_.emplace(std::move(program.kernels[0]), std::move(*contract), abi(),
                               has_64_bit_arithmetic(environment().visa));
    } catch (const std::runtime_error& problem) { // A Fault or a FormatError.
      report(CL_INVALID_PROGRAM_EXECUTABLE, abi().name, problem);
    }
  }

  const runtime::Device& device_;
  std::shared_ptr<const runtime::Module> module_;
  uint32_t index_;
  std::mutex mutex_;
  std::optional<Launcher> launcher_;
};

} // namespace

std::string addressing_of(const formats::VisaTarget& target) {
  return target.uses_binding_table ? "bti" : "a64";
}

bool can_run(const formats::NativeImage& image) {
  return image.target == "visa" && image.revision == revision && image.needs == needs();
}

std::shared_ptr<runtime::DeviceKernel> load_kernel(const runtime::Device& device,
                                                   std::shared_ptr<const runtime::Module> module,
                                                   uint32_t kernel) {
  return std::make_shared<VisaKernel>(device, std::move(module), kernel);
}

} // namespace tenon::devices::visa
