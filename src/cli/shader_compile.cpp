#include <algorithm>

#include <fmt/ranges.h>

#include "cli/command_line.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/shader.h"
#include "cli/text.h"
#include "devices/vulkan/features.h"
#include "formats/shader.h"

namespace tenon::cli {
namespace {

using formats::shader_feature_names;

constexpr const char* default_features = "float16,float64,int64_atomics,sub_groups,fused_fma";
constexpr uint32_t max_group_size = 1024;

uint32_t read_features(const std::string& list) {
  uint32_t features = 0;
  for (const std::string& name : split(list, ',')) {
    const auto* found = std::ranges::find(shader_feature_names, name);
    if (found != shader_feature_names.end())
      features |= 1U << (found - shader_feature_names.begin());
    else if (name != "none")
      fail_usage(fmt::format("--features has no '{}'; it takes none, or any of {}", name,
                             fmt::join(shader_feature_names, ", ")));
  }
  return features;
}

void compile_shader(const CompileJob& job) {
  formats::SpirvTarget target{
      read_features(job.value("--features", default_features)),
      static_cast<uint32_t>(std::stoul(job.value("--push-constants", "128")))};
  // One vkCmdDispatch is such a range.
  const Aim aim = [&](formats::GenerateRequest& request) {
    request.target = target;
    request.variant.plain_range = true;
  };
  const formats::Features language = devices::vulkan::language_features(
      target.features, std::stoul(job.value("--sub-group-size", "32")), max_group_size);
  const auto module = build_for_target(job, read_inputs(job), language, aim);
  if (job.output.empty())
    return;
  const std::vector<abi::KernelAbi>& kernels = module->abi.kernels;
  if (kernels.empty())
    fail("there are no kernels");
  formats::GenerateRequest request = request_for(*module, kernels.front());
  target.more_kernels.assign(kernels.begin() + 1, kernels.end());
  aim(request);
  write_file(job.output, generate(request).gpu_code);
}

} // namespace

CompileTarget spirv_target() {
  return {
      "spirv",
      {{"--features", fmt::format("what the device has, or none (default: {})", default_features)},
       {"--push-constants", "the bytes that the device has (default: 128)", {"128", "256"}},
       {"--sub-group-size", "the device's (default: 32)", {"4", "8", "16", "32", "64"}}},
      compile_shader,
      {".spv"}};
}

} // namespace tenon::cli
