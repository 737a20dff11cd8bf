#include "devices/cpu/variants.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/groups.h"
#include "devices/cpu/machine.h"
#include "runtime/cache.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/process.h"

namespace tenon::devices::cpu {
namespace {

using runtime::environment;
using runtime::LogLevel;
using runtime::Specialization;

constexpr uint64_t hot_ns = 3'000'000;
constexpr uint32_t hot_launches = 2;
constexpr uint32_t max_hot_variants = 8;
constexpr size_t max_profiles = 24;
// A multi-pass algorithm gives one kernel a few sizes. More than that is a counter or a seed.
constexpr size_t max_steady_values = 4;

struct CompileThread : runtime::SerialThread {
  CompileThread() : SerialThread("tenon compile") {}
};

bool is_integer(const abi::Argument& argument) {
  return argument.kind == abi::ArgumentKind::Value && argument.type &&
         argument.type->kind == abi::TypeKind::Scalar && argument.type->scalar <= abi::Scalar::U64;
}

// Images, samplers and tiny groups stay fixed: code that leaves them open is many times slower.
abi::Variant base_of(const abi::KernelAbi& kernel, abi::Variant variant) {
  if (!is_tiny(variant.group_size))
    variant.group_size = {};
  variant.bypasses_cache = false;
  std::erase_if(variant.fixed_arguments, [&](const abi::FixedArgument& fixed) {
    return is_integer(kernel.arguments[fixed.index]);
  });
  return variant;
}

abi::Variant without_draft(abi::Variant variant) {
  variant.is_draft = false;
  return variant;
}

std::string describe(const abi::KernelAbi& kernel, const abi::Variant& variant) {
  std::vector<std::string> parts;
  if (variant.is_draft)
    parts.emplace_back("draft");
  if (variant.small_ids)
    parts.emplace_back("small ids");
  if (variant.no_alias)
    parts.emplace_back("no alias");
  if (variant.bypasses_cache)
    parts.emplace_back("streaming");
  if (variant.group_size[0] != 0)
    parts.push_back(fmt::format("group {}", fmt::join(variant.group_size, "x")));
  for (const abi::FixedArgument& fixed : variant.fixed_arguments) {
    uint64_t value = 0;
    std::memcpy(&value, fixed.value.data(), std::min(fixed.value.size(), sizeof value));
    parts.push_back(fmt::format("{}={}", kernel.arguments[fixed.index].name, value));
  }
  return parts.empty() ? "generic" : fmt::format("{}", fmt::join(parts, ", "));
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
                                   describe(kernel, variant), generated.footprint.width));
  return std::make_unique<const Code>(generated.image, generated.footprint, kernel.name);
}

} // namespace

Variants::Variants(std::shared_ptr<const runtime::Module> module, uint32_t kernel)
    : module_(std::move(module)), index_(kernel) {
  if (environment().specialization < Specialization::Hot)
    return;
  for (uint32_t index = 0; index < this->kernel().arguments.size(); ++index)
    if (is_integer(this->kernel().arguments[index]))
      candidates_.push_back({index, {}});
}

std::shared_ptr<Profile> Variants::profile_for(const abi::Variant& assumable,
                                               ByteView argument_block) {
  const std::scoped_lock lock(mutex_);
  for (const auto& profile : profiles_)
    if (fits(*profile, assumable, argument_block))
      return profile;
  abi::Variant variant = assumable;
  std::ranges::move(steady_arguments(argument_block), std::back_inserter(variant.fixed_arguments));
  return add_profile(std::move(variant));
}

bool Variants::fits(const Profile& profile, const abi::Variant& assumable,
                    ByteView argument_block) const {
  const abi::Variant& variant = profile.variant;
  return variant.small_ids == assumable.small_ids && variant.no_alias == assumable.no_alias &&
         variant.is_draft == assumable.is_draft && variant.is_long == assumable.is_long &&
         variant.group_size == assumable.group_size &&
         variant.bypasses_cache == assumable.bypasses_cache &&
         std::ranges::all_of(variant.fixed_arguments, [&](const abi::FixedArgument& fixed) {
           if (!is_integer(kernel().arguments[fixed.index]))
             return std::ranges::count(assumable.fixed_arguments, fixed) != 0;
           return std::equal(fixed.value.begin(), fixed.value.end(),
                             &argument_block[kernel().arguments[fixed.index].offset]);
         });
}

std::vector<abi::FixedArgument> Variants::steady_arguments(ByteView argument_block) {
  std::vector<abi::FixedArgument> steady;
  for (Candidate& candidate : candidates_) {
    const abi::Argument& argument = kernel().arguments[candidate.index];
    const ByteView field = argument_block.subspan(argument.offset, argument.size);
    Bytes value(field.begin(), field.end());
    if (std::ranges::find(candidate.values, value) == candidate.values.end())
      candidate.values.push_back(value);
    if (candidate.values.size() <= max_steady_values) {
      steady.push_back({candidate.index, std::move(value)});
      continue;
    }
    std::erase_if(profiles_, [&](const auto& profile) {
      return !profile->is_special &&
             std::ranges::count(profile->variant.fixed_arguments, candidate.index,
                                &abi::FixedArgument::index);
    });
  }
  std::erase_if(candidates_, [](const Candidate& candidate) {
    return candidate.values.size() > max_steady_values;
  });
  return steady;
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
  const formats::NativeImage* stored = stored_image();
  if (stored == nullptr)
    return *(code = load(kernel(), variant, generate(variant)));
  // Whoever loads a binary does not expect to wait for a compiler.
  if (variant == abi::Variant{})
    return *(code = load(kernel(), variant, *stored));
  if (const auto cached = runtime::find_generated(request_for(variant), machine().identity))
    return *(code = load(kernel(), variant, *cached));
  return base_code({});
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
  const abi::Variant& variant = profile->variant;
  profile->is_special =
      variant != base_of(kernel(), variant) && special_count_++ < max_hot_variants;
  if (!profile->is_special && !variant.is_draft && stored_image() == nullptr)
    return;
  try {
    runtime::per_process<CompileThread>().post([self = weak_from_this(), profile] {
      if (const auto variants = self.lock(); variants && profile->is_special)
        variants->specialize(*profile);
      else if (variants)
        variants->replace_stopgap(*profile);
    });
  } catch (const runtime::Error& error) {
    runtime::log(LogLevel::Info, error.what()); // The launch itself went well.
  }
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
  for (const formats::NativeImage& image : module_->images)
    if (image.kernel == index_ && image.variant == abi::Variant{} && can_run(image))
      return &image;
  return nullptr;
}

formats::GenerateRequest Variants::request_for(const abi::Variant& variant) const {
  return {module_->module, kernel(), variant, environment().cpu, environment().settings};
}

formats::GenerateReply Variants::generate(const abi::Variant& variant) const {
  formats::GenerateReply reply = runtime::cached_generate(request_for(variant), machine().identity);
  reply.log.erase(reply.log.find_last_not_of('\n') + 1);
  runtime::require(reply.outcome == formats::Outcome::Success, CL_INVALID_PROGRAM_EXECUTABLE,
                   "cannot generate code for kernel '{}':\n{}", kernel().name, reply.log);
  if (!reply.log.empty())
    runtime::log(LogLevel::Info, reply.log);
  return reply;
}

formats::NativeImage Variants::generic_image() const {
  if (const formats::NativeImage* stored = stored_image())
    return *stored;
  formats::GenerateReply reply = generate({});
  return {index_, std::string(target_name), target_revision, needed_among(reply.cpu_features),
          {},     std::move(reply.image),   reply.footprint};
}

} // namespace tenon::devices::cpu
