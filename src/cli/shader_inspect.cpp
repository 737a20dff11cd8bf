#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cli/failure.h"
#include "cli/shader.h"
#include "cli/table.h"
#include "cli/text.h"
#include "formats/shader.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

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
