#include "devices/cpu/cpu_kernel.h"

#include <algorithm>
#include <bit>

#include "devices/cpu/groups.h"
#include "devices/cpu/topology.h"
#include "devices/cpu/variants.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/process.h"
#include "runtime/thread_pool.h"

namespace tenon::devices::cpu {
namespace {

using runtime::now_ns;
using runtime::Specialization;

// Less work than this is over before another thread could join in.
constexpr uint64_t brief_ns = 12'000;
// The least work worth taking from a shared loop at a time.
constexpr uint64_t grain_ns = 2'000;
// A launch that should be brief may not be: its data decide. So we look at the clock after this
// share of it, and call for help if we were wrong.
constexpr uint64_t probe_divisor = 8;

// Up to here, a first launch is likely to spend longer in the compiler than in the kernel.
constexpr uint64_t max_draft_items = 16384;

// With up to this many work-items a thread, scalar code beats vectors that are nearly idle.
constexpr uint64_t most_lone_items = 2;
// From here on tiny groups are worth running together, and are shared out in bundles.
constexpr uint64_t least_fused_row = 8;
constexpr uint64_t largest_bundle = 64;

// A larger one is more likely to be a struct of parameters.
constexpr uint64_t largest_streamed_element = 16;

constexpr uint64_t max_group_private_bytes = uint64_t{4} << 30;

class CpuDispatch final : public runtime::Dispatch {
public:
  CpuDispatch(Variants& variants, std::shared_ptr<Profile> profile, const runtime::Range& range,
              const abi::Extent& group, uint64_t local_bytes)
      : variants_(variants), profile_(std::move(profile)),
        range_{range.size, range.offset, group, {}, range.dimensions}, local_bytes_(local_bytes),
        items_(static_cast<float>(range.items())) {
    for (size_t d = 0; d < 3; ++d) {
      range_.group_count[d] = divide_up(range.size[d], group[d]);
      groups_ *= range_.group_count[d];
    }
    if (is_tiny(group) && profile_->variant.is_long[0])
      bundle_ = std::bit_floor(
          std::clamp<uint64_t>(groups_ / runtime::thread_count(), 1, largest_bundle));
  }

  bool is_brief() const override {
    const float ns = expected_ns();
    return ns != 0 && ns < brief_ns;
  }

  void run(ByteView block) const override {
    const Code& code = *profile_->code;
    const uint64_t start = now_ns();
    const uint64_t done = is_brief() || groups_ == 1 ? run_alone(code, block, start) : 0;
    const uint64_t helped_ns = done < groups_ ? run_shared(code, block, done) : 0;
    const uint64_t ns = now_ns() - start;
    const uint64_t work_ns = done == 0 ? helped_ns : ns + helped_ns;
    profile_->ns_per_item.store(static_cast<float>(work_ns + 1) / items_,
                                std::memory_order_relaxed);
    variants_.count_launch(profile_, std::max(ns, work_ns));
  }

private:
  float expected_ns() const {
    return profile_->ns_per_item.load(std::memory_order_relaxed) * items_;
  }

  // Returns how many groups it ran.
  uint64_t run_alone(const Code& code, ByteView block, uint64_t start) const {
    uint64_t done = std::min(groups_, round_up(divide_up(groups_, probe_divisor), bundle_));
    code.enter(block, range_, local_bytes_, [&](Code::GroupRunner run_groups) {
      run_groups(0, done);
      if (done < groups_ && now_ns() - start < brief_ns) {
        run_groups(done, groups_ - done);
        done = groups_;
      }
    });
    return done;
  }

  // Runs the groups from `first` on, and returns the time that all threads spent on them.
  uint64_t run_shared(const Code& code, ByteView block, uint64_t first) const {
    // In case the last launch misleads us, each thread still gets several chunks.
    const uint64_t count = divide_up(groups_ - first, bundle_);
    const uint64_t coarsest = divide_up(count, 8 * uint64_t{runtime::thread_count()});
    const float ns = first == 0 ? expected_ns() : 0;
    const auto grain = ns == 0 ? 1
                               : static_cast<uint64_t>(std::clamp<float>(
                                     grain_ns * static_cast<float>(count) / ns, 1, coarsest));
    std::atomic<uint64_t> busy_ns = 0;
    runtime::ThreadPool::instance().share(count, grain, [&](runtime::Chunks& chunks) {
      code.enter(block, range_, local_bytes_, [&](Code::GroupRunner run_groups) {
        const uint64_t start = now_ns();
        while (const auto chunk = chunks.next()) {
          const uint64_t from = first + chunk->first * bundle_;
          run_groups(from, std::min(chunk->count * bundle_, groups_ - from));
        }
        busy_ns += now_ns() - start;
      });
    });
    return busy_ns;
  }

  Variants& variants_;
  std::shared_ptr<Profile> profile_;
  abi::CpuRange range_;
  uint64_t local_bytes_;
  uint64_t groups_ = 1;
  uint64_t bundle_ = 1; // Of groups that stay together.
  float items_;
};

// If each work-item takes one element of each buffer, the first results leave the cache before the
// last are made.
bool outgrows_cache(const abi::KernelAbi& kernel, const runtime::Range& range) {
  static const uint64_t cache_bytes = reachable_cache_bytes(runtime::thread_count());
  uint64_t item_bytes = 0;
  for (const abi::Allocation& allocation : kernel.allocations)
    item_bytes += allocation.element_size <= largest_streamed_element ? allocation.element_size : 0;
  return cache_bytes != 0 && item_bytes != 0 && range.items() > 2 * cache_bytes / item_bytes;
}

class CpuKernel final : public runtime::DeviceKernel {
public:
  explicit CpuKernel(std::shared_ptr<Variants> variants) : variants_(std::move(variants)) {}

  std::unique_ptr<runtime::Dispatch> prepare(const runtime::LaunchFacts& launch) override {
    const runtime::Range& range = launch.range;
    const abi::KernelAbi& kernel = variants_->kernel();
    const uint32_t threads = runtime::thread_count();
    abi::Extent group{};
    if (kernel.uses_groups)
      group = range.group ? *range.group : suggest_group(launch);
    else if (range.items() <= uint64_t{threads} * most_lone_items)
      group = {1, 1, 1};

    Specialization level = runtime::environment().specialization;
    if (kernel.has_debug_info) // One copy of the code keeps its breakpoints.
      level = std::min(level, Specialization::Guarded);
    abi::Variant assumable;
    assumable.small_ids = level >= Specialization::Guarded && runtime::has_small_ids(range);
    assumable.no_alias = level >= Specialization::Guarded && !launch.buffers_overlap;
    if (level >= Specialization::Hot && group[0] != 0 && runtime::divides(group, range.size))
      assumable.group_size = group;
    assumable.bypasses_cache = level >= Specialization::Hot && outgrows_cache(kernel, range);
    if (level >= Specialization::Guarded)
      assumable.fixed_arguments.assign(launch.opaque_arguments.begin(),
                                       launch.opaque_arguments.end());
    assumable.is_draft = level == Specialization::Hot && range.items() <= max_draft_items;
    if (level >= Specialization::Guarded && group[0] == 0)
      assumable.is_long = long_dimensions(range.size);
    else if (level >= Specialization::Guarded && is_tiny(group))
      assumable.is_long[0] =
          range.size[0] >= least_fused_row && range.items() >= least_fused_row * threads;
    auto profile = variants_->profile_for(assumable, launch.argument_block);

    const abi::CpuFootprint& footprint = profile->code.load()->footprint();
    if (group[0] == 0)
      group = choose_tile(range.size, footprint, threads);
    const uint64_t private_bytes = footprint.private_memory_size(group);
    runtime::require(private_bytes <= max_group_private_bytes, CL_OUT_OF_RESOURCES,
                     "a work-group of kernel '{}' needs {} bytes of private memory, and the limit "
                     "is {}",
                     kernel.name, private_bytes, max_group_private_bytes);
    return std::make_unique<CpuDispatch>(*variants_, std::move(profile), range, group,
                                         launch.local_bytes);
  }

  abi::Extent suggest_group(const runtime::LaunchFacts& launch) override {
    return choose_group(launch.range.size, runtime::thread_count(), max_group_size());
  }

  // Half the limit is left for padding, and for the values that live across barriers.
  uint64_t max_group_size() override {
    const abi::KernelAbi& kernel = variants_->kernel();
    const uint64_t item_bytes = kernel.uses_groups ? kernel.private_bytes : 0;
    return std::bit_floor(std::max<uint64_t>(max_group_private_bytes / 2 / (item_bytes + 1), 1));
  }

  formats::NativeImage generic_image() override { return variants_->generic_image(); }

private:
  std::shared_ptr<Variants> variants_;
};

} // namespace

std::shared_ptr<runtime::DeviceKernel> load_kernel(const runtime::Device& device,
                                                   std::shared_ptr<const runtime::Module> module,
                                                   uint32_t kernel) {
  return std::make_shared<CpuKernel>(std::make_shared<Variants>(device, std::move(module), kernel));
}

} // namespace tenon::devices::cpu
