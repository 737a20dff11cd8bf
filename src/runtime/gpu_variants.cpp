#include "runtime/gpu_variants.h"

#include <algorithm>

#include "abi/bindings.h"
#include "abi/records.h"
#include "runtime/cache.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/error.h"

namespace tenon::runtime {
namespace {

// Kernels are not timed, since that would slow every launch, so work-items stand for time.
constexpr uint64_t large_items = 32768;
constexpr uint64_t hot_items = 2 * large_items;
constexpr uint64_t least_counted_items = 256; // Below this, starting the launch is what takes time.
constexpr uint32_t max_fixed_bytes = 256;
// With more than this, several work-items in a thread have not fitted its registers.
constexpr uint32_t max_shared_thread_stack = 256;

bool may_fix(const abi::Argument& argument) {
  return argument.size <= max_fixed_bytes;
}

// A profile without a range takes any.
bool fits(const abi::Variant& variant, const abi::Variant& assumable) {
  return variant.small_ids == assumable.small_ids && variant.no_alias == assumable.no_alias &&
         variant.plain_range == assumable.plain_range &&
         variant.aligned_buffers == assumable.aligned_buffers &&
         variant.items_per_thread == assumable.items_per_thread &&
         variant.group_size == assumable.group_size &&
         (variant.global_size[0] == 0 || variant.global_size == assumable.global_size);
}

} // namespace

GpuVariants::GpuVariants(GpuDevice& gpu, std::shared_ptr<const Module> module, uint32_t kernel)
    : gpu_(gpu), module_(std::move(module)), index_(kernel), arguments_(this->kernel(), may_fix) {}

std::shared_ptr<GpuProfile> GpuVariants::profile_for(const abi::Variant& assumable,
                                                     const LaunchFacts& launch, uint64_t threads) {
  const std::scoped_lock lock(mutex_);
  for (const auto& profile : profiles_) {
    const GpuCode& code = *profile->code;
    if (!fits(profile->variant, assumable) ||
        (code.footprint.block[0] == 0 && threads > code.max_threads) ||
        !has_fixed_arguments(kernel(), profile->variant, launch.opaque_arguments,
                             launch.argument_block))
      continue;
    if (profile->pending.valid() &&
        profile->pending.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      take_pending(*profile);
    return profile;
  }
  abi::Variant variant = assumable;
  if (environment().specialization >= Specialization::Guarded)
    variant.fixed_arguments.assign(launch.opaque_arguments.begin(), launch.opaque_arguments.end());
  arguments_.fix(variant, launch.argument_block);
  sizes_.observe(variant.global_size);
  if (!sizes_.is_steady())
    variant.global_size = {};
  return add_profile(std::move(variant), launch.range.items(), threads);
}

std::shared_ptr<GpuProfile> GpuVariants::add_profile(abi::Variant variant, uint64_t items,
                                                     uint64_t threads) {
  auto profile = std::make_shared<GpuProfile>();
  profile->variant = std::move(variant);
  const abi::Variant base = base_of(profile->variant);
  const bool is_worth_waiting =
      environment().specialization == Specialization::Eager ||
      (profiles_.empty() && items >= large_items && stored_image() == nullptr &&
       (!is_cached(base) || is_cached(profile->variant)));
  if (is_worth_waiting && deserves_variant(*profile))
    specialize(*profile, generate(profile->variant));
  else
    profile->code = &base_code(base);

  // The generic variant keeps to as few registers as the largest group can have.
  if (const GpuCode& code = *profile->code;
      code.footprint.block[0] == 0 && threads > code.max_threads)
    profile->code = &base_code({.fixed_arguments = base.fixed_arguments});

  std::erase_if(profiles_, [&](const auto& old) {
    return !old->is_hot && arguments_.is_outdated(old->variant);
  });
  if (profiles_.size() >= max_profiles) {
    const auto cold = std::ranges::find_if(profiles_, [](const auto& old) { return !old->is_hot; });
    profiles_.erase(cold != profiles_.end() ? cold : profiles_.end() - 1);
  }
  profiles_.push_back(profile);
  return profile;
}

abi::Variant GpuVariants::base_of(abi::Variant variant) const {
  variant.group_size = variant.global_size = variant.items_per_thread = {};
  forget_values(kernel(), variant);
  return variant;
}

const GpuCode& GpuVariants::base_code(const abi::Variant& variant) {
  auto& code = bases_[variant];
  if (code)
    return *code;
  const formats::NativeImage* stored = stored_image();
  if (stored != nullptr && variant == abi::Variant{})
    code = gpu_.load_code(stored->gpu_code, stored->gpu_footprint, kernel());
  else if (stored == nullptr || is_cached(variant))
    code = load(variant, generate(variant));
  // Whoever loads a binary does not expect to wait for a compiler.
  return code ? *code : base_code({});
}

// True at most once.
bool GpuVariants::deserves_variant(GpuProfile& profile) {
  if (environment().specialization < Specialization::Hot || profile.is_hot.exchange(true))
    return false;
  return has_compiler() && special_count_++ < max_hot_variants;
}

// One launch alone never makes a profile hot.
void GpuVariants::count_launch(GpuProfile& profile, uint64_t items) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (items < least_counted_items || profile.is_hot.load(relaxed))
    return;
  const uint64_t work = profile.work.load(relaxed) + std::min(items, large_items);
  profile.work.store(work, relaxed);
  if (work < hot_items)
    return;
  const std::scoped_lock lock(mutex_);
  if (!deserves_variant(profile))
    return;
  if_memory_allows([&] { // The launch has been started, and must not fail now.
    auto task = std::make_shared<std::packaged_task<formats::GenerateReply()>>(
        [request = request_for(profile.variant)] { return generate_code(request, {}); });
    profile.pending = task->get_future();
    compile_in_background([task] { (*task)(); });
  });
}

void GpuVariants::count_many_launches(GpuProfile& profile, uint64_t items) {
  const std::scoped_lock lock(mutex_);
  if (profile.pending.valid())
    take_pending(profile);
  else if (items >= large_items && deserves_variant(profile))
    specialize(profile, generate(profile.variant));
}

void GpuVariants::take_pending(GpuProfile& profile) const {
  try {
    specialize(profile, profile.pending.get());
  } catch (const std::exception& error) {
    log(LogLevel::Info, error.what()); // The base variant will do.
  }
}

void GpuVariants::specialize(GpuProfile& profile, const formats::GenerateReply& reply) const {
  abi::Variant variant = profile.variant;
  std::unique_ptr<const GpuCode> code = load(variant, reply);
  if (code->footprint.items_per_thread != abi::Extent{1, 1, 1} &&
      code->stack_bytes > max_shared_thread_stack && variant.items_per_thread[0] == 0) {
    variant.items_per_thread = {1, 1, 1};
    code = load(variant, generate(variant));
  }
  // Launches that were prepared earlier take it too, with their groups and local memory.
  if (const GpuCode* old = profile.code; old != nullptr) {
    const bool takes_groups = code->footprint.block[0] != 0 || !kernel().uses_groups ||
                              code->max_threads >= old->max_threads;
    if (!takes_groups || code->footprint.shared_bytes > old->footprint.shared_bytes)
      return;
  }
  profile.special = std::move(code);
  profile.code = profile.special.get();
}

uint64_t GpuVariants::metadata_bytes() const {
  const bool uses_variables = abi::find_binding(kernel(), abi::Resource::Variable) != nullptr;
  const size_t records =
      kernel().allocations.size() + (uses_variables ? module_->abi.variables.size() : 0);
  return sizeof(abi::MetadataHeader) + records * sizeof(abi::AllocationRecord);
}

const formats::NativeImage* GpuVariants::stored_image() const {
  return find_generic_image(gpu_, *module_, index_);
}

formats::GenerateRequest GpuVariants::request_for(const abi::Variant& variant) const {
  return generate_request(*module_, index_, variant, gpu_.target());
}

bool GpuVariants::is_cached(const abi::Variant& variant) const {
  return find_generated(request_for(variant), {}).has_value();
}

formats::GenerateReply GpuVariants::generate(const abi::Variant& variant) const {
  return generate_code(request_for(variant), {});
}

std::unique_ptr<const GpuCode> GpuVariants::load(const abi::Variant& variant,
                                                 const formats::GenerateReply& reply) const {
  auto code = gpu_.load_code(reply.gpu_code, reply.gpu_footprint, kernel());
  if (logs(LogLevel::Info))
    tell_user(fmt::format(
        "kernel '{}' ({}): {} work-items a thread{}", kernel().name, describe(kernel(), variant),
        fmt::join(reply.gpu_footprint.items_per_thread, "x"),
        code->registers != 0 ? fmt::format(", {} registers", code->registers) : ""));
  return code;
}

formats::NativeImage GpuVariants::generic_image() const {
  if (const formats::NativeImage* stored = stored_image())
    return *stored;
  formats::GenerateReply reply = generate({});
  formats::NativeImage image = gpu_.blank_image();
  image.kernel = index_;
  image.gpu_code = std::move(reply.gpu_code);
  image.gpu_footprint = reply.gpu_footprint;
  return image;
}

} // namespace tenon::runtime
