#include "cli/shader.h"

#include <ranges>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cli/command_line.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/table.h"
#include "devices/vulkan/features.h"
#include "formats/shader.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using formats::shader_feature_names;

constexpr const char* default_features = "float16,float64,int64_atomics,sub_groups,fused_fma";
constexpr uint32_t max_group_size = 1024;

uint32_t read_features(const std::string& list) {
  uint32_t features = 0;
  for (const auto part : std::views::split(list, ',')) {
    const std::string_view name(part.begin(), part.end());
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

std::string text_of(const Json& value) {
  if (value.is_boolean())
    return value ? "yes" : "no";
  return value.is_string() ? printable(value.get<std::string>()) : value.dump();
}

// The columns are the keys, with a letter each for its alignment.
void print_list(std::string_view title, const Json& list, const char* alignments,
                const std::vector<std::string>& keys) {
  if (list.empty())
    return;
  Table table(alignments);
  table.add(keys);
  for (const Json& item : list) {
    std::vector<std::string> cells(keys.size());
    std::ranges::transform(keys, cells.begin(), [&](const std::string& key) {
      return text_of(item.value(key, Json("")));
    });
    table.add(std::move(cells));
  }
  fmt::print("  {}\n", title);
  table.print(4);
}

void print_kernel(const abi::ShaderAbi& shader, const Json& kernel) {
  fmt::print("kernel {}, a Vulkan compute shader\n", printable(shader.name));
  const abi::Extent& group = shader.footprint.block;
  fmt::print("  group size: {}; local variables: {} bytes; constant data: {} bytes\n",
             group[0] != 0 ? fmt::to_string(fmt::join(group, " x ")) : "any",
             text_of(kernel.at("local_bytes")), shader.constant_data.size());
  if (shader.sub_group_size != 0)
    fmt::print("  sub-group size: {}, in flat groups\n", shader.sub_group_size);
  if (const std::vector<std::string> features = kernel.at("features"); !features.empty())
    fmt::print("  needs: {}\n", printable(fmt::to_string(fmt::join(features, ", "))));
  print_list("arguments", kernel.at("arguments"), "lllrr",
             {"name", "type", "kind", "offset", "size"});
  print_list(fmt::format("{}: {} bytes",
                         shader.has_parameter_buffer ? "parameter buffer" : "push constants",
                         shader.parameter_bytes),
             kernel.at("parameters"), "llrrr", {"name", "source", "from", "to", "size"});
  print_list("binding table", kernel.at("bindings"), "rlll",
             {"slot", "resource", "name", "descriptor"});
  Json allocations;
  for (const auto& [name, id] : kernel.at("allocations").items())
    allocations.push_back({{"id", id}, {"name", name}});
  print_list("allocations", allocations, "rl", {"id", "name"});
  Json formats;
  for (const Json& format : kernel.at("printf_formats"))
    formats.push_back({{"id", formats.size()}, {"format", format}});
  print_list("printf formats", formats, "rl", {"id", "format"});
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

bool is_shader(const std::string& /*path*/, ByteView file) {
  return !formats::reflection_of(file).empty();
}

void inspect_shader(const std::string& path, ByteView file, bool json) {
  about(path, [&] {
    const std::vector<abi::ShaderAbi> shaders = formats::read_shaders(file);
    Json reflection{{"format", "shader"}};
    reflection.update(Json::parse(formats::reflection_of(file)));
    if (json)
      return fmt::print("{}\n", reflection.dump(2));
    for (size_t index = 0; index < shaders.size(); ++index) {
      fmt::print("{}", index == 0 ? "" : "\n");
      print_kernel(shaders[index], reflection["kernels"][index]);
    }
  });
}

} // namespace tenon::cli
