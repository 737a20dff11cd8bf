#include "runtime/specialization.h"

#include <algorithm>
#include <cstring>

#include "runtime/cache.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/process.h"
#include "runtime/threads.h"
#include "runtime/trace.h"

namespace tenon::runtime {
namespace {

struct CompileThread : SerialThread {
  CompileThread() : SerialThread("tenon compile") {}
};

bool is_value(const abi::KernelAbi& kernel, const abi::FixedArgument& fixed) {
  return kernel.arguments[fixed.index].kind == abi::ArgumentKind::Value;
}

} // namespace

SteadyArguments::SteadyArguments(const abi::KernelAbi& kernel,
                                 bool (*may_fix)(const abi::Argument&))
    : kernel_(kernel) {
  if (environment().specialization < Specialization::Hot)
    return;
  for (uint32_t index = 0; index < kernel.arguments.size(); ++index)
    if (kernel.arguments[index].kind == abi::ArgumentKind::Value &&
        may_fix(kernel.arguments[index]))
      candidates_.push_back({index, {}});
}

void SteadyArguments::fix(abi::Variant& variant, ByteView argument_block) {
  for (auto& [index, steadiness] : candidates_) {
    const abi::Argument& argument = kernel_.arguments[index];
    const ByteView field = argument_block.subspan(argument.offset, argument.size);
    Bytes value(field.begin(), field.end());
    steadiness.observe(value);
    if (steadiness.is_steady())
      variant.fixed_arguments.push_back({index, std::move(value)});
  }
}

bool SteadyArguments::is_outdated(const abi::Variant& variant) const {
  return std::ranges::any_of(candidates_, [&](const auto& candidate) {
    return !candidate.second.is_steady() &&
           std::ranges::count(variant.fixed_arguments, candidate.first,
                              &abi::FixedArgument::index) != 0;
  });
}

bool has_fixed_arguments(const abi::KernelAbi& kernel, const abi::Variant& variant,
                         std::span<const abi::FixedArgument> opaque, ByteView argument_block) {
  return std::ranges::all_of(variant.fixed_arguments, [&](const abi::FixedArgument& fixed) {
    if (!is_value(kernel, fixed))
      return std::ranges::count(opaque, fixed) != 0;
    return std::equal(fixed.value.begin(), fixed.value.end(),
                      &argument_block[kernel.arguments[fixed.index].offset]);
  });
}

void forget_values(const abi::KernelAbi& kernel, abi::Variant& variant) {
  std::erase_if(variant.fixed_arguments,
                [&](const abi::FixedArgument& fixed) { return is_value(kernel, fixed); });
}

bool has_small_ids(const Range& range) {
  for (size_t d = 0; d < 3; ++d)
    if (range.offset[d] + range.size[d] > abi::small_id_limit)
      return false;
  return true;
}

bool divides(const abi::Extent& group, const abi::Extent& size) {
  return std::ranges::equal(size, group,
                            [](uint64_t all, uint64_t part) { return all % part == 0; });
}

uint64_t largest_divisor(uint64_t number, uint64_t most) {
  uint64_t divisor = std::clamp<uint64_t>(most, 1, number);
  while (number % divisor != 0)
    --divisor;
  return divisor;
}

const formats::NativeImage* find_generic_image(const Device& device, const Module& module,
                                               uint32_t kernel) {
  for (const formats::NativeImage& image : module.images)
    if (image.kernel == kernel && image.variant == abi::Variant{} && device.can_run(image))
      return &image;
  return nullptr;
}

std::string describe(const abi::KernelAbi& kernel, const abi::Variant& variant) {
  std::vector<std::string> parts;
  for (const auto& [holds, name] : {std::pair{variant.is_draft, "draft"},
                                    {variant.small_ids, "small ids"},
                                    {variant.no_alias, "no alias"},
                                    {variant.bypasses_cache, "streaming"},
                                    {variant.plain_range, "plain range"},
                                    {variant.aligned_buffers, "aligned"}})
    if (holds)
      parts.emplace_back(name);
  if (variant.global_size[0] != 0)
    parts.push_back(fmt::format("range {}", fmt::join(variant.global_size, "x")));
  if (variant.group_size[0] != 0)
    parts.push_back(fmt::format("group {}", fmt::join(variant.group_size, "x")));
  for (const abi::FixedArgument& fixed : variant.fixed_arguments) {
    const abi::Argument& argument = kernel.arguments[fixed.index];
    uint64_t value = 0;
    std::memcpy(&value, fixed.value.data(), std::min(fixed.value.size(), sizeof value));
    parts.push_back(is_integer(argument) ? fmt::format("{}={}", argument.name, value)
                                         : fmt::format("fixed {}", argument.name));
  }
  return parts.empty() ? "generic" : fmt::format("{}", fmt::join(parts, ", "));
}

formats::GenerateRequest generate_request(const Module& module, uint32_t kernel,
                                          const abi::Variant& variant, formats::Target target) {
  formats::Settings settings = environment().settings;
  settings.check = module.check;
  return {module.module, module.abi.kernels[kernel], variant, std::move(target), settings};
}

formats::GenerateReply generate_code(const formats::GenerateRequest& request,
                                     std::string_view machine) {
  const trace::Span span;
  formats::GenerateReply reply = cached_generate(request, machine);
  span.end_generation(request);
  reply.log.erase(reply.log.find_last_not_of('\n') + 1);
  require(reply.outcome == formats::Outcome::Success, CL_INVALID_PROGRAM_EXECUTABLE,
          "cannot generate code for kernel '{}':\n{}", request.kernel.name, reply.log);
  if (!reply.log.empty())
    log(LogLevel::Info, reply.log);
  return reply;
}

void compile_in_background(std::function<void()> job) {
  try {
    per_process<CompileThread>().post(std::move(job));
  } catch (const Error& error) {
    log(LogLevel::Info, error.what());
  }
}

bool is_integer(const abi::Argument& argument) {
  return argument.kind == abi::ArgumentKind::Value && argument.type &&
         argument.type->kind == abi::TypeKind::Scalar && argument.type->scalar <= abi::Scalar::U64;
}

} // namespace tenon::runtime
