#include "devices/cuda/code.h"

#include <array>

#include "abi/gpu_entry.h"
#include "runtime/cache.h"
#include "runtime/error.h"
#include "runtime/trace.h"

namespace tenon::devices::cuda {
namespace {

// CUjit_option, CUjitInputType and CUfunction_attribute.
constexpr int error_log_option = 5;
constexpr int error_log_size_option = 6;
constexpr int ptx_input = 1;
constexpr int max_threads_attribute = 0;
constexpr int stack_bytes_attribute = 3;
constexpr int registers_attribute = 4;
constexpr int shared_limit_attribute = 8;

Bytes assemble(ByteView ptx, const std::string& kernel) {
  const runtime::trace::Span span;
  std::array<char, 4096> log{};
  std::array options{error_log_option, error_log_size_option};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every option's value as a pointer.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  LinkHandle link = nullptr;
  check(driver().link_create(options.size(), options.data(), values.data(), &link),
        "start the GPU's assembler");
  const std::unique_ptr<CUlinkState_st, Result (*)(LinkHandle)> owner(link, driver().link_destroy);

  std::string text(ptx.begin(), ptx.end());
  void* code = nullptr;
  size_t size = 0;
  Result result = driver().link_add(link, ptx_input, text.data(), text.size() + 1, kernel.c_str(),
                                    0, nullptr, nullptr);
  if (result == Result::Success)
    result = driver().link_complete(link, &code, &size);
  runtime::require(result == Result::Success || log[0] == 0, CL_INVALID_PROGRAM_EXECUTABLE,
                   "the GPU's driver refuses kernel '{}':\n{}", kernel, log.data());
  check(result, "assemble a kernel");
  span.end_assembly(kernel);
  return {static_cast<const uint8_t*>(code), static_cast<const uint8_t*>(code) + size};
}

} // namespace

abi::Extent grid_blocks(const abi::GpuRange& range) {
  if (runtime::fits_grid(range.block_count, abi::gpu_max_grid))
    return range.block_count;
  abi::Extent grid{};
  uint64_t blocks = abi::product(range.block_count);
  grid[2] = divide_up(blocks, abi::gpu_max_grid[0] * abi::gpu_max_grid[1]);
  blocks = divide_up(blocks, grid[2]);
  grid[1] = divide_up(blocks, abi::gpu_max_grid[0]);
  grid[0] = divide_up(blocks, grid[1]);
  return grid;
}

Code::Code(Gpu& gpu, ByteView ptx, const abi::GpuFootprint& launched_as,
           const abi::KernelAbi& kernel)
    : module_(nullptr, {&gpu}) {
  footprint = launched_as;
  const Gpu::Scope scope(gpu);
  int version = 0;
  check(driver().driver_version(&version), "ask for the driver's version");
  const std::string assembler = fmt::format("cuda {} sm_{}", version, gpu.architecture());
  const Bytes code =
      runtime::cached_bytes({bytes_of(assembler), ptx}, [&] { return assemble(ptx, kernel.name); });

  ModuleHandle module = nullptr;
  check(driver().module_load(&module, code.data(), 0, nullptr, nullptr), "load a kernel");
  module_.reset(module);
  check(driver().module_function(&function_, module, abi::gpu_entry_name(kernel.name).c_str()),
        "find a kernel in its code");
  const auto attribute = [&](int name) {
    int value = 0;
    check(driver().function_attribute(&value, name, function_), "ask about a kernel");
    return static_cast<uint32_t>(value);
  };
  registers = attribute(registers_attribute);
  stack_bytes = attribute(stack_bytes_attribute);
  max_threads = attribute(max_threads_attribute);
  check(driver().function_set_attribute(function_, shared_limit_attribute,
                                        static_cast<int>(gpu.attribute(Attribute::MaxSharedBytes))),
        "give a kernel all of the shared memory");
}

void Code::prepare(const runtime::GpuGrid& grid) const {
  runtime::require(runtime::fits_grid(grid_blocks(grid.range), abi::gpu_max_grid),
                   CL_OUT_OF_RESOURCES, "{} work-groups are more than a GPU can start",
                   abi::product(grid.range.block_count));
}

void Code::Unload::operator()(ModuleHandle module) const {
  if (const Gpu::Scope scope(*gpu, std::nothrow); scope)
    driver().module_unload(module);
}

} // namespace tenon::devices::cuda
