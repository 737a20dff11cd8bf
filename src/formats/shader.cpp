#include "formats/shader.h"

#include <charconv>
#include <sstream>

#include <nlohmann/json.hpp>
#include <spirv/unified1/spirv.hpp11>

#include "abi/bindings.h"
#include "formats/refuse.h"

namespace tenon::formats {
namespace {

using Json = nlohmann::ordered_json;
using Source = abi::ShaderParameter::Source;

constexpr uint32_t version = 1;
constexpr std::string_view json_start = R"({"tenon_shader":)";
constexpr size_t header_words = 5;
constexpr uint32_t max_parameter_bytes = 1U << 25;

// In the order of Source.
constexpr auto source_names = std::to_array({"block", "range"});

Json describe_bindings(const ShaderEntry& entry) {
  Json bindings = Json::array();
  for (const abi::Binding& binding : entry.kernel.bindings) {
    Json json{{"slot", binding.slot}, {"resource", abi::name_of(binding.resource)}};
    if (binding.resource == abi::Resource::Argument)
      json["name"] = entry.kernel.arguments[binding.argument].name;
    for (const abi::Allocation& allocation : entry.kernel.allocations)
      if (binding.resource == abi::Resource::Variable && allocation.resource == binding.resource &&
          allocation.index == binding.argument)
        json["name"] = allocation.name;
    json["offset"] = binding.offset;
    json["descriptor"] = std::ranges::count(entry.shader.descriptors, binding.slot,
                                            &abi::ShaderDescriptor::binding) != 0;
    bindings.push_back(std::move(json));
  }
  return bindings;
}

Json describe(const ShaderEntry& entry) {
  const auto& [kernel, shader, needed] = entry;
  Json features = Json::array();
  for (size_t bit = 0; bit < shader_feature_names.size(); ++bit)
    if ((needed >> bit & 1) != 0)
      features.push_back(shader_feature_names[bit]);
  Json arguments = Json::array();
  for (const abi::Argument& argument : kernel.arguments)
    arguments.push_back({{"name", argument.name},
                         {"type", argument.type_name},
                         {"kind", abi::name_of(argument.kind)},
                         {"offset", argument.offset},
                         {"size", argument.size}});
  Json parameters = Json::array();
  for (const abi::ShaderParameter& run : shader.parameters)
    parameters.push_back({{"name", run.name},
                          {"source", source_names[static_cast<size_t>(run.source)]},
                          {"from", run.from},
                          {"to", run.to},
                          {"size", run.size}});
  // An argument may hide a variable of the same name.
  Json allocations = Json::object();
  for (size_t id = 0; const abi::Allocation& allocation : kernel.allocations)
    allocations[(allocations.contains(allocation.name) ? "::" : "") + allocation.name] = id++;
  Json formats = Json::array();
  for (const abi::PrintfCall& call : kernel.printf_calls)
    formats.push_back(call.format);

  return {{"name", shader.name},
          {"features", std::move(features)},
          {"uses_groups", shader.uses_groups},
          {"group_size", shader.footprint.block},
          {"items_per_invocation", shader.footprint.items_per_thread},
          {"sub_group_size", shader.sub_group_size},
          {"local_bytes", kernel.local_bytes},
          {"extra_local_bytes", shader.footprint.shared_bytes},
          {"has_local_arguments", shader.has_local_arguments},
          {"block_size", kernel.block_size},
          {"arguments", std::move(arguments)},
          {"parameter_bytes", shader.parameter_bytes},
          {"has_parameter_buffer", shader.has_parameter_buffer},
          {"parameters", std::move(parameters)},
          {"bindings", describe_bindings(entry)},
          {"allocations", std::move(allocations)},
          {"printf_formats", std::move(formats)},
          {"constant_data", fmt::format("{:02x}", fmt::join(shader.constant_data, ""))},
          {"constant_addresses", shader.constant_addresses}};
}

void require(bool holds, std::string_view problem) {
  if (!holds)
    refuse("the shader's reflection is damaged: {}", problem);
}

Bytes from_hex(std::string_view digits) {
  Bytes bytes(digits.size() / 2);
  for (const char* pair = digits.data(); uint8_t& byte : bytes) {
    require(std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2,
            "its constants are not in hex");
    pair += 2;
  }
  return bytes;
}

// The driver reads these, and must outlive a lack of memory. The library allocates to destroy a
// value that has members, so this takes them away first, from the inside.
class Document {
public:
  Document() = default;
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() { empty(root_, max_depth); }

  // Unlike parse(), this builds the values in place, and the unordered kind never copies them.
  const nlohmann::json& read(const std::string& text) {
    std::istringstream(text) >> root_;
    return root_;
  }

private:
  static constexpr unsigned max_depth = 8; // Only a damaged reflection is deeper.

  static void empty(nlohmann::json& json, unsigned depth) {
    if (depth > 0 && json.is_structured())
      for (nlohmann::json& member : json)
        empty(member, depth - 1);
    json.clear();
  }

  nlohmann::json root_;
};

abi::ShaderAbi read_shader(const nlohmann::json& json) {
  abi::ShaderAbi shader{.name = json.at("name"),
                        .footprint = {json.at("items_per_invocation"), json.at("group_size"),
                                      json.at("extra_local_bytes")},
                        .uses_groups = json.at("uses_groups"),
                        .sub_group_size = json.at("sub_group_size"),
                        .has_local_arguments = json.at("has_local_arguments"),
                        .parameter_bytes = json.at("parameter_bytes"),
                        .has_parameter_buffer = json.at("has_parameter_buffer"),
                        .constant_data =
                            from_hex(json.at("constant_data").get_ref<const std::string&>()),
                        .constant_addresses = json.at("constant_addresses")};
  require(shader.parameter_bytes <= max_parameter_bytes, "it has too many bytes of parameters");
  const uint32_t block_size = json.at("block_size");
  for (const auto& each : json.at("parameters")) {
    const bool is_range = each.at("source").get_ref<const std::string&>() ==
                          source_names[static_cast<size_t>(Source::Range)];
    const abi::ShaderParameter run{each.at("name"), is_range ? Source::Range : Source::Block,
                                   each.at("from"), each.at("to"), each.at("size")};
    require(uint64_t{run.from} + run.size <= (is_range ? sizeof(abi::ShaderRange) : block_size) &&
                uint64_t{run.to} + run.size <= shader.parameter_bytes,
            "a parameter lies outside its block");
    shader.parameters.push_back(run);
  }
  for (const auto& binding : json.at("bindings"))
    if (binding.at("descriptor"))
      shader.descriptors.push_back({abi::Resource::Metadata, binding.at("slot")});
  const size_t size = shader.constant_data.size();
  for (const uint64_t address : shader.constant_addresses)
    require(address < size && size - address >= sizeof address,
            "an address lies outside its constants");
  return shader;
}

} // namespace

std::string describe_shaders(std::span<const ShaderEntry> entries) {
  Json kernels = Json::array();
  for (const ShaderEntry& entry : entries)
    kernels.push_back(describe(entry));
  return Json{{"tenon_shader", version}, {"kernels", std::move(kernels)}}.dump(
      -1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string reflection_of(ByteView module) {
  const auto word_at = [&](size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, &module[index * sizeof word], sizeof word);
    return word;
  };
  const size_t words = module.size() / sizeof(uint32_t);
  if (words < header_words || word_at(0) != spv::MagicNumber)
    return {};
  std::string json;
  for (size_t index = header_words, count = 0; index < words; index += count) {
    count = word_at(index) >> spv::WordCountShift;
    if (count == 0 || count > words - index)
      break;
    const bool is_string =
        count > 2 && (word_at(index) & spv::OpCodeMask) == static_cast<uint32_t>(spv::Op::OpString);
    if (!is_string)
      continue;
    const auto* start = reinterpret_cast<const char*>(&module[(index + 2) * sizeof(uint32_t)]);
    const std::string_view text(start, strnlen(start, (count - 2) * sizeof(uint32_t)));
    if (!json.empty() || text.starts_with(json_start))
      json += text;
  }
  return json;
}

std::vector<abi::ShaderAbi> read_shaders(ByteView module) {
  const std::string text = reflection_of(module);
  if (text.empty())
    throw FormatError("this is not a Vulkan shader that Tenon made");
  try {
    Document document;
    const nlohmann::json& json = document.read(text);
    if (json.at("tenon_shader") != version)
      throw FormatError("this shader is from a later version of Tenon");
    std::vector<abi::ShaderAbi> shaders;
    for (const auto& kernel : json.at("kernels"))
      shaders.push_back(read_shader(kernel));
    require(!shaders.empty(), "it has no kernel");
    return shaders;
  } catch (const Json::exception& error) {
    refuse("the shader's reflection is damaged: {}", error.what());
  }
}

} // namespace tenon::formats
