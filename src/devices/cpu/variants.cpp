#include "devices/cpu/variants.h"

#include <algorithm>

#include "devices/cpu/groups.h"
#include "devices/cpu/machine.h"
#include "runtime/cache.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/error.h"

namespace tenon::devices::cpu {
namespace {

using runtime::environment;
using runtime::LogLevel;
using runtime::max_hot_variants;
using runtime::max_profiles;
using runtime::Specialization;

constexpr uint64_t hot_ns = 3'000'000;
constexpr uint32_t hot_launches = 2;

abi::Variant base_of(const abi::KernelAbi& kernel, abi::Variant variant) {
  if (!is_tiny(variant.group_size))
    variant.group_size = {};
  variant.bypasses_cache = false;
  runtime::forget_values(kernel, variant);
  return variant;
}

abi::Variant without_draft(abi::Variant variant) {
  variant.is_draft = false;
  return variant;
}

// `Generated` is a reply or a stored image.
template <class Generated>
std::unique_ptr<const Code> load(const abi::KernelAbi& kernel, const abi::Variant& variant,
                                 const Generated& generated) {
  if constexpr (std::is_same_v<Generated, formats::GenerateReply>)
    for (const std::string& feature : needed_among(generated.cpu_features))
      runtime::require(machine().has(feature), CL_INVALID_PROGRAM_EXECUTABLE,
                       "TENON_CPU={} needs {}, which this machine lacks", environment().cpu.name,
                       feature);
  if (runtime::logs(LogLevel::Info))
    runtime::tell_user(fmt::format("kernel '{}' ({}): width {}", kernel.name,
                                   runtime::describe(kernel, variant), generated.footprint.width));
  return std::make_unique<const Code>(generated.image, generated.footprint, kernel);
}

} // namespace

Variants::Variants(const runtime::Device& device, std::shared_ptr<const runtime::Module> module,
                   uint32_t kernel)
    : device_(device), module_(std::move(module)), index_(kernel),
      arguments_(this->kernel(), runtime::is_integer) {}

std::shared_ptr<Profile> Variants::profile_for(const abi::Variant& assumable,
                                               ByteView argument_block) {
  const std::scoped_lock lock(mutex_);
  for (const auto& profile : profiles_)
    if (fits(*profile, assumable, argument_block))
      return profile;
  abi::Variant variant = assumable;
  arguments_.fix(variant, argument_block);
  std::erase_if(profiles_, [&](const auto& old) {
    return !old->is_special && arguments_.is_outdated(old->variant);
  });
  return add_profile(std::move(variant));
}

bool Variants::fits(const Profile& profile, const abi::Variant& assumable,
                    ByteView argument_block) const {
  const abi::Variant& variant = profile.variant;
  return variant.small_ids == assumable.small_ids && variant.no_alias == assumable.no_alias &&
         variant.is_draft == assumable.is_draft && variant.is_long == assumable.is_long &&
         variant.group_size == assumable.group_size &&
         variant.bypasses_cache == assumable.bypasses_cache &&
         runtime::has_fixed_arguments(kernel(), variant, assumable.fixed_arguments, argument_block);
}

std::shared_ptr<Profile> Variants::add_profile(abi::Variant variant) {
  auto profile = std::make_shared<Profile>();
  profile->variant = std::move(variant);
  if (environment().specialization == Specialization::Eager && runtime::has_compiler() &&
      special_count_++ < max_hot_variants) {
    profile->is_special = true;
    specialize(*profile);
  } else {
    profile->code = &base_code(base_of(kernel(), profile->variant));
  }
  if (profiles_.size() >= max_profiles)
    profiles_.erase(
        std::ranges::find_if(profiles_, [](const auto& old) { return !old->is_special; }));
  profiles_.push_back(profile);
  return profile;
}

const Code& Variants::base_code(const abi::Variant& variant) {
  if (const auto& full = bases_[without_draft(variant)])
    return *full;
  auto& code = bases_[variant];
  if (code)
    return *code;
  // Whoever loads a binary does not expect to wait for a compiler. Whoever asked for one has paid
  // for generic code, which is as good as a draft.
  const formats::NativeImage* ready = stored_image();
  if (ready == nullptr && variant.is_draft && generated_generic_)
    ready = &*generated_generic_;
  if (ready == nullptr)
    return *(code = load(kernel(), variant, generate(variant)));
  if (variant != abi::Variant{})
    if (const auto cached = runtime::find_generated(request_for(variant), machine().identity))
      return *(code = load(kernel(), variant, *cached));
  auto& generic = bases_[{}];
  if (!generic)
    generic = load(kernel(), {}, *ready);
  return *generic;
}

void Variants::count_launch(const std::shared_ptr<Profile>& profile, uint64_t ns) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (profile->is_hot.load(relaxed) || environment().specialization != Specialization::Hot)
    return;
  const uint64_t total_ns = profile->total_ns.load(relaxed) + ns;
  const uint32_t launches = profile->launches.load(relaxed) + 1;
  profile->total_ns.store(total_ns, relaxed);
  profile->launches.store(launches, relaxed);
  if (total_ns < hot_ns || launches < hot_launches || profile->is_hot.exchange(true) ||
      !runtime::has_compiler())
    return;
  runtime::if_memory_allows([&] { improve(profile); }); // The launch has run, and cannot fail now.
}

void Variants::improve(const std::shared_ptr<Profile>& profile) {
  const abi::Variant& variant = profile->variant;
  profile->is_special =
      variant != base_of(kernel(), variant) && special_count_++ < max_hot_variants;
  if (!profile->is_special && !variant.is_draft && stored_image() == nullptr)
    return;
  runtime::compile_in_background([self = weak_from_this(), profile] {
    if (const auto variants = self.lock(); variants && profile->is_special)
      variants->specialize(*profile);
    else if (variants)
      variants->replace_stopgap(*profile);
  });
}

void Variants::replace_stopgap(Profile& profile) {
  const abi::Variant variant = without_draft(base_of(kernel(), profile.variant));
  auto& code = replacements_[variant];
  if (!code)
    code = load(kernel(), variant, generate(variant));
  profile.code = code.get();
}

void Variants::specialize(Profile& profile) const {
  const abi::Variant variant = without_draft(profile.variant);
  profile.special = load(kernel(), variant, generate(variant));
  profile.code = profile.special.get();
}

const formats::NativeImage* Variants::stored_image() const {
  const formats::CpuTarget& chosen = environment().cpu;
  if ((!chosen.name.empty() || chosen.width != 0) && runtime::has_compiler())
    return nullptr;
  return runtime::find_generic_image(device_, *module_, index_);
}

formats::GenerateRequest Variants::request_for(const abi::Variant& variant) const {
  return runtime::generate_request(*module_, index_, variant, environment().cpu);
}

formats::GenerateReply Variants::generate(const abi::Variant& variant) const {
  return runtime::generate_code(request_for(variant), machine().identity);
}

formats::NativeImage Variants::generic_image() {
  if (const formats::NativeImage* stored = stored_image())
    return *stored;
  formats::GenerateReply reply = generate({});
  formats::NativeImage image{
      index_, std::string(target_name), target_revision, needed_among(reply.cpu_features),
      {},     std::move(reply.image),   reply.footprint};
  if (can_run(image)) {
    const std::scoped_lock lock(mutex_);
    generated_generic_ = image;
  }
  return image;
}

} // namespace tenon::devices::cpu
