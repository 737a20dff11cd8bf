#include "devices/cuda/cuda_kernel.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "abi/gpu_entry.h"
#include "devices/cuda/dispatch.h"
#include "devices/cuda/variants.h"
#include "runtime/environment.h"
#include "runtime/error.h"

namespace tenon::devices::cuda {
namespace {

using abi::product;
using runtime::Specialization;

// With more local memory than this for each work-item, that limits how many threads run at once,
// and they should not be made fewer.
constexpr uint64_t max_shared_thread_local_bytes = 96;
constexpr uint64_t buffer_alignment = 16;

// Rows are whole warps if the range allows; then the group is as square as it can be.
abi::Extent choose_group(const abi::Extent& size) {
  const uint64_t budget = abi::gpu_block_threads(size);
  const uint64_t unit = std::gcd(size[0], uint64_t{abi::gpu_warp_size});
  const bool has_rows = unit == abi::gpu_warp_size;
  const uint64_t y = has_rows ? runtime::largest_divisor(size[1], budget / unit) : 1;
  abi::Extent group{has_rows ? unit * runtime::largest_divisor(size[0] / unit, budget / unit / y)
                             : runtime::largest_divisor(size[0], abi::gpu_usual_threads)};
  group[1] = runtime::largest_divisor(size[1], budget / group[0]);
  group[2] = runtime::largest_divisor(
      size[2], std::min(budget / (group[0] * group[1]), abi::gpu_max_block[2]));
  return group;
}

abi::Extent count_blocks(const abi::Extent& size, const abi::Extent& block,
                         const abi::Extent& items_per_thread = {1, 1, 1}) {
  abi::Extent counts{};
  for (size_t d = 0; d < 3; ++d)
    counts[d] = (size[d] - 1) / (block[d] * items_per_thread[d]) + 1;
  return counts;
}

bool fits_grid(const abi::Extent& counts) {
  return std::ranges::equal(counts, abi::gpu_max_grid, std::less_equal());
}

// A grid of about as many blocks, in any shape.
abi::Extent fold(const abi::Extent& counts) {
  abi::Extent grid{};
  uint64_t blocks = product(counts);
  grid[2] = divide_up(blocks, abi::gpu_max_grid[0] * abi::gpu_max_grid[1]);
  blocks = divide_up(blocks, grid[2]);
  grid[1] = divide_up(blocks, abi::gpu_max_grid[0]);
  grid[0] = divide_up(blocks, grid[1]);
  return grid;
}

std::array<uint32_t, 3> narrow(const abi::Extent& extent) {
  return {static_cast<uint32_t>(extent[0]), static_cast<uint32_t>(extent[1]),
          static_cast<uint32_t>(extent[2])};
}

bool has_aligned_buffers(const abi::KernelAbi& kernel, ByteView argument_block) {
  return std::ranges::all_of(kernel.arguments, [&](const abi::Argument& argument) {
    return !argument.is_bound() || argument_block[argument.offset] % buffer_alignment == 0;
  });
}

class CudaDispatch final : public GpuDispatch {
public:
  CudaDispatch(std::shared_ptr<Variants> variants, std::shared_ptr<Profile> profile,
               const runtime::LaunchFacts& launch, const abi::Extent& block)
      : variants_(std::move(variants)), profile_(std::move(profile)),
        range_{launch.range.size, launch.range.offset, {}, launch.range.dimensions}, block_(block),
        local_bytes_(launch.local_bytes) {}

  void for_each_grid(ByteView argument_block,
                     runtime::FunctionRef<void(const Grid&)> start) const override {
    const Code& code = *profile_->code;
    const abi::GpuFootprint& footprint = code.footprint();
    const abi::Extent& block = footprint.block[0] != 0 ? footprint.block : block_;
    abi::GpuRange range = range_;
    range.block_count = count_blocks(range.global_size, block, footprint.items_per_thread);
    range.is_folded = fits_grid(range.block_count) ? 0 : 1;

    Bytes parameters(abi::gpu_block_offset + argument_block.size());
    std::memcpy(parameters.data(), &range, sizeof range);
    std::ranges::copy(argument_block, parameters.data() + abi::gpu_block_offset);
    start({code.function(),
           narrow(range.is_folded != 0 ? fold(range.block_count) : range.block_count),
           narrow(block), static_cast<uint32_t>(local_bytes_ + footprint.shared_bytes),
           parameters});
    variants_->count_launch(*profile_, product(range.global_size));
  }

  void expect_many_runs() const override {
    variants_->count_many_launches(*profile_, product(range_.global_size));
  }

private:
  std::shared_ptr<Variants> variants_;
  std::shared_ptr<Profile> profile_;
  abi::GpuRange range_;
  abi::Extent block_; // Unless the code has its own.
  uint64_t local_bytes_;
};

class CudaKernel final : public runtime::DeviceKernel {
public:
  explicit CudaKernel(std::shared_ptr<Variants> variants)
      : variants_(std::move(variants)),
        shared_bytes_(variants_->gpu().attribute(Attribute::MaxSharedBytes)) {}

  std::unique_ptr<runtime::Dispatch> prepare(const runtime::LaunchFacts& launch) override {
    const runtime::Range& range = launch.range;
    const abi::KernelAbi& kernel = variants_->kernel();
    const abi::Extent block = kernel.uses_groups
                                  ? (range.group ? *range.group : choose_group(range.size))
                                  : abi::gpu_tile(range.size, abi::gpu_block_threads(range.size));
    const abi::Extent counts = count_blocks(range.size, block);
    runtime::require(fits_grid(counts) || fits_grid(fold(counts)), CL_OUT_OF_RESOURCES,
                     "kernel '{}' is to run {} work-groups, more than a GPU can start", kernel.name,
                     product(counts));

    auto profile = variants_->profile_for(assumable(launch, block), launch, product(block));
    const uint64_t shared = launch.local_bytes + profile->code.load()->footprint().shared_bytes;
    runtime::require(shared <= shared_bytes_, CL_OUT_OF_RESOURCES,
                     "with its padding, kernel '{}' needs {} bytes of local memory, and the device "
                     "has {}",
                     kernel.name, shared, shared_bytes_);
    return std::make_unique<CudaDispatch>(variants_, std::move(profile), launch, block);
  }

  abi::Extent suggest_group(const runtime::LaunchFacts& launch) override {
    return choose_group(launch.range.size);
  }

  formats::NativeImage generic_image() override { return variants_->generic_image(); }

private:
  abi::Variant assumable(const runtime::LaunchFacts& launch, const abi::Extent& block) const {
    const Specialization level = runtime::environment().specialization;
    abi::Variant variant;
    if (level < Specialization::Guarded)
      return variant;
    const runtime::Range& range = launch.range;
    const abi::KernelAbi& kernel = variants_->kernel();
    const bool is_uniform = !kernel.uses_groups || runtime::divides(block, range.size);
    // No tile, ours or the compiler's, is shorter than this one in any dimension.
    const abi::Extent least =
        kernel.uses_groups ? block : abi::gpu_tile(range.size, abi::gpu_warp_size);
    variant.small_ids = runtime::has_small_ids(range);
    variant.no_alias = !launch.buffers_overlap;
    variant.aligned_buffers = has_aligned_buffers(kernel, launch.argument_block);
    variant.plain_range = variant.small_ids && is_uniform && range.offset == abi::Extent{} &&
                          fits_grid(count_blocks(range.size, least));
    if (level < Specialization::Hot)
      return variant;
    variant.global_size = range.size;
    if (kernel.uses_groups && is_uniform)
      variant.group_size = block;
    if (const uint64_t width = runtime::environment().cpu.width; width != 0)
      variant.items_per_thread = forced_items(width, kernel.uses_groups ? block : range.size);
    else if (launch.local_bytes > max_shared_thread_local_bytes * product(block))
      variant.items_per_thread = {1, 1, 1};
    return variant;
  }

  // TENON_WIDTH, shared out between x and y.
  static abi::Extent forced_items(uint64_t width, const abi::Extent& extent) {
    const uint64_t y = runtime::largest_divisor(extent[1], width / 2);
    return {std::min(width / y, extent[0]), y, 1};
  }

  std::shared_ptr<Variants> variants_;
  uint64_t shared_bytes_;
};

} // namespace

std::shared_ptr<runtime::DeviceKernel>
load_kernel(Gpu& gpu, std::shared_ptr<const runtime::Module> module, uint32_t kernel) {
  return std::make_shared<CudaKernel>(std::make_shared<Variants>(gpu, std::move(module), kernel));
}

} // namespace tenon::devices::cuda
