#include "runtime/gpu_kernel.h"

#include <algorithm>
#include <numeric>

#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/gpu_variants.h"

namespace tenon::runtime {
namespace {

using abi::product;

// With more local memory than this for each work-item, that limits how many threads run at once,
// and they should not be made fewer.
constexpr uint64_t max_shared_thread_local_bytes = 96;
constexpr uint64_t buffer_alignment = 16;

abi::Extent count_blocks(const abi::Extent& size, const abi::Extent& block,
                         const abi::Extent& items_per_thread = {1, 1, 1}) {
  abi::Extent counts{};
  for (size_t d = 0; d < 3; ++d)
    counts[d] = (size[d] - 1) / (block[d] * items_per_thread[d]) + 1;
  return counts;
}

bool has_aligned_buffers(const abi::KernelAbi& kernel, ByteView argument_block) {
  return std::ranges::all_of(kernel.arguments, [&](const abi::Argument& argument) {
    return !argument.is_bound() || argument_block[argument.offset] % buffer_alignment == 0;
  });
}

class GpuKernel final : public DeviceKernel {
public:
  explicit GpuKernel(std::shared_ptr<GpuVariants> variants)
      : variants_(std::move(variants)), max_grid_(variants_->gpu().max_grid()),
        usual_threads_(std::bit_floor(
            std::min<uint64_t>(abi::gpu_usual_threads, variants_->gpu().info().max_group_size))),
        shared_bytes_(variants_->gpu().info().local_bytes) {}

  std::unique_ptr<Dispatch> prepare(const LaunchFacts& launch) override {
    const Range& range = launch.range;
    const abi::KernelAbi& kernel = variants_->kernel();
    const abi::Extent block =
        kernel.uses_groups
            ? (range.group ? *range.group : suggest_group(launch))
            : abi::gpu_tile(range.size, abi::gpu_block_threads(range.size, usual_threads_));
    auto profile = variants_->profile_for(assumable(launch, block), launch, product(block));
    const uint64_t shared = launch.local_bytes + profile->code.load()->footprint.shared_bytes;
    require(shared <= shared_bytes_, CL_OUT_OF_RESOURCES,
            "with its padding, kernel '{}' needs {} bytes of local memory, and the device "
            "has {}",
            kernel.name, shared, shared_bytes_);
    auto dispatch = std::make_unique<GpuDispatch>(variants_, std::move(profile), launch, block);
    const GpuGrid grid = dispatch->grid();
    grid.code.prepare(grid);
    return dispatch;
  }

  abi::Extent suggest_group(const LaunchFacts& launch) override {
    return choose_gpu_group(launch.range.size, usual_threads_);
  }

  formats::NativeImage generic_image() override { return variants_->generic_image(); }

private:
  abi::Variant assumable(const LaunchFacts& launch, const abi::Extent& block) const {
    const Specialization level = environment().specialization;
    abi::Variant variant;
    if (level < Specialization::Guarded)
      return variant;
    const Range& range = launch.range;
    const abi::KernelAbi& kernel = variants_->kernel();
    const bool is_uniform = !kernel.uses_groups || divides(block, range.size);
    // No tile, ours or the compiler's, is shorter than this one in any dimension.
    const abi::Extent least =
        kernel.uses_groups ? block : abi::gpu_tile(range.size, abi::gpu_warp_size);
    variant.small_ids = has_small_ids(range);
    variant.no_alias = !launch.buffers_overlap;
    variant.aligned_buffers = has_aligned_buffers(kernel, launch.argument_block);
    variant.plain_range = variant.small_ids && is_uniform && range.offset == abi::Extent{} &&
                          fits_grid(count_blocks(range.size, least), max_grid_);
    if (level < Specialization::Hot)
      return variant;
    variant.global_size = range.size;
    if (kernel.uses_groups && is_uniform)
      variant.group_size = block;
    if (const uint64_t width = environment().cpu.width; width != 0)
      variant.items_per_thread = forced_items(width, kernel.uses_groups ? block : range.size);
    else if (launch.local_bytes > max_shared_thread_local_bytes * product(block))
      variant.items_per_thread = {1, 1, 1};
    return variant;
  }

  // TENON_WIDTH, shared out between x and y.
  static abi::Extent forced_items(uint64_t width, const abi::Extent& extent) {
    const uint64_t y = largest_divisor(extent[1], width / 2);
    return {std::min(width / y, extent[0]), y, 1};
  }

  std::shared_ptr<GpuVariants> variants_;
  abi::Extent max_grid_;
  uint64_t usual_threads_;
  uint64_t shared_bytes_;
};

} // namespace

// Rows are whole warps if the range allows; then the group is as square as it can be.
abi::Extent choose_gpu_group(const abi::Extent& size, uint64_t most) {
  const uint64_t budget = abi::gpu_block_threads(size, most);
  const uint64_t unit = std::gcd(size[0], uint64_t{abi::gpu_warp_size});
  const bool has_rows = unit == abi::gpu_warp_size;
  const uint64_t y = has_rows ? largest_divisor(size[1], budget / unit) : 1;
  abi::Extent group{has_rows ? unit * largest_divisor(size[0] / unit, budget / unit / y)
                             : largest_divisor(size[0], most)};
  group[1] = largest_divisor(size[1], budget / group[0]);
  group[2] =
      largest_divisor(size[2], std::min(budget / (group[0] * group[1]), abi::gpu_max_block[2]));
  return group;
}

GpuDispatch::GpuDispatch(std::shared_ptr<GpuVariants> variants, std::shared_ptr<GpuProfile> profile,
                         const LaunchFacts& launch, const abi::Extent& block)
    : variants_(std::move(variants)), profile_(std::move(profile)),
      range_{launch.range.size, launch.range.offset, {}, launch.range.dimensions}, block_(block),
      local_bytes_(launch.local_bytes) {}

GpuGrid GpuDispatch::grid() const {
  const GpuCode& code = *profile_->code;
  const abi::GpuFootprint& footprint = code.footprint;
  const abi::Extent& block = footprint.block[0] != 0 ? footprint.block : block_;
  abi::GpuRange range = range_;
  range.block_count = count_blocks(range.global_size, block, footprint.items_per_thread);
  return {code, range, block, local_bytes_ + footprint.shared_bytes, variants_->metadata_bytes()};
}

void GpuDispatch::count_run() const {
  variants_->count_launch(*profile_, product(range_.global_size));
}

void GpuDispatch::expect_many_runs() const {
  variants_->count_many_launches(*profile_, product(range_.global_size));
}

void GpuDispatch::run(ByteView /*argument_block*/) const {
  fail(CL_INVALID_OPERATION, "a GPU's kernel runs only on one of its streams");
}

std::shared_ptr<DeviceKernel> load_gpu_kernel(GpuDevice& gpu, std::shared_ptr<const Module> module,
                                              uint32_t kernel) {
  return std::make_shared<GpuKernel>(std::make_shared<GpuVariants>(gpu, std::move(module), kernel));
}

} // namespace tenon::runtime
