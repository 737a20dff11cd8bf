// The layers around an executable: model, custom options, package and list of executables.
#include <algorithm>
#include <cstring>

#include <flatbuffers/flexbuffers.h>

#include "formats/edgetpu/reading.h"
#include "formats/edgetpu/schema_generated.h"

namespace tenon::edgetpu {
namespace {

constexpr std::string_view model_identifier = "TFL3";
constexpr std::string_view package_identifier = "DWN1";
constexpr std::string_view operator_name = "edgetpu-custom-op";

bool has_identifier(ByteView bytes, std::string_view identifier) {
  return bytes.size() >= 8 && std::ranges::equal(bytes.subspan(4, 4), identifier);
}

// Looks into a FlexBuffers map. The library's own reader trusts its input, and its verifier lets
// unterminated keys and too few keys through.
class OptionsMap {
public:
  explicit OptionsMap(ByteView bytes) : bytes_(bytes) {}

  // The string or blob under a key of one character.
  std::optional<ByteView> find(char key) const {
    const uint64_t root_width = number(bytes_.size() - 1, 1);
    const uint64_t root_type = number(bytes_.size() - 2, 1);
    if (root_type >> 2 != flexbuffers::FBT_MAP)
      refuse_damaged();
    const uint64_t values = follow(bytes_.size() - 2 - root_width, root_width);
    const uint64_t width = width_in(root_type);
    const uint64_t count = number(values - width, width);
    const uint64_t key_width = number(values - 2 * width, width);
    const uint64_t keys = follow(values - 3 * width, width);
    if (count > bytes_.size())
      refuse_damaged();

    for (uint64_t index = 0; index < count; ++index) {
      const uint64_t name = follow(keys + index * key_width, key_width);
      if (number(name, 1) != static_cast<uint8_t>(key) || number(name + 1, 1) != 0)
        continue;
      const uint64_t type = number(values + count * width + index, 1);
      if (type >> 2 != flexbuffers::FBT_STRING && type >> 2 != flexbuffers::FBT_BLOB)
        return std::nullopt;
      const uint64_t start = follow(values + index * width, width);
      return part(start, number(start - width_in(type), width_in(type)));
    }
    return std::nullopt;
  }

private:
  static uint64_t width_in(uint64_t type) { return uint64_t{1} << (type & 3); }

  [[noreturn]] static void refuse_damaged() { refuse("its options are damaged or cut short"); }

  // A place before the start has wrapped around, and is refused like one past the end.
  ByteView part(uint64_t place, uint64_t size) const {
    if (place > bytes_.size() || size > bytes_.size() - place)
      refuse_damaged();
    return bytes_.subspan(place, size);
  }

  uint64_t number(uint64_t place, uint64_t width) const {
    uint64_t value = 0;
    if (width == 0 || width > sizeof value)
      refuse_damaged();
    std::memcpy(&value, part(place, width).data(), width);
    return value;
  }

  uint64_t follow(uint64_t place, uint64_t width) const { return place - number(place, width); }

  ByteView bytes_;
};

void check_types(const std::vector<ExecutableRef>& executables) {
  const auto count = [&](ExecutableType type) {
    return std::ranges::count(executables, type, &Executable::type);
  };
  if (executables.size() > 1 &&
      (count(ExecutableType::ParameterCaching) != 1 || count(ExecutableType::ExecutionOnly) != 1))
    refuse("a package with several executables needs exactly one of type parameter_caching and "
           "one of type execution_only");
}

Operator read_package(ByteView bytes, Budget& budget) {
  if (!has_identifier(bytes, package_identifier))
    refuse("its package does not have the identifier {}", package_identifier);
  const Nested<schema::Package> package(bytes, "the package");
  if (package->chip_id() == -1)
    refuse("the package is spread over several chips, which Tenon does not support");
  const Nested<schema::ExecutableList> list(budget.view(package->executables()),
                                            "the package's list of executables");
  const size_t count = list->executables() != nullptr ? list->executables()->size() : 0;
  if (count == 0 || count > executable_type_names.size())
    refuse("the package holds {} executables, and not 1 to {}", count,
           executable_type_names.size());

  Operator op{.minimum_runtime = package->minimum_runtime(),
              .compiler_version = budget.text(package->compiler_version())};
  for (const flatbuffers::String* stored : *list->executables()) {
    try {
      budget.spend(stored->size());
      op.executables.push_back(std::make_shared<const Executable>(
          read_executable({stored->Data(), stored->size()}, budget)));
    } catch (const formats::FormatError& error) {
      refuse("executable {}: {}", op.executables.size(), error.what());
    }
  }
  check_types(op.executables);
  return op;
}

Operator read_operator(const schema::Operator& stored, size_t number, Budget& budget) {
  try {
    const auto package = OptionsMap(budget.view(stored.custom_options())).find('4');
    if (!package)
      refuse("its options hold no package");
    return read_package(*package, budget);
  } catch (const formats::FormatError& error) {
    refuse("Edge TPU operator {}: {}", number, error.what());
  }
}

bool runs_on_edge_tpu(const schema::Model& model, const schema::Operator& op) {
  const size_t codes = model.operator_codes() != nullptr ? model.operator_codes()->size() : 0;
  if (op.code() >= codes)
    refuse("the model is damaged: an operator has code {}, but there are {} codes", op.code(),
           codes);
  const flatbuffers::String* name = model.operator_codes()->Get(op.code())->custom_name();
  return name != nullptr && name->string_view() == operator_name;
}

Model read_tflite(ByteView file, Budget& budget) {
  const Nested<schema::Model> stored(file, "the model");
  Model model;
  const auto* subgraphs = stored->subgraphs();
  for (uint32_t subgraph = 0; subgraphs != nullptr && subgraph < subgraphs->size(); ++subgraph) {
    const auto* operators = subgraphs->Get(subgraph)->operators();
    for (uint32_t position = 0; operators != nullptr && position < operators->size(); ++position) {
      const schema::Operator& op = *operators->Get(position);
      if (!runs_on_edge_tpu(*stored, op)) {
        ++model.other_operators;
        continue;
      }
      model.operators.push_back(read_operator(op, model.operators.size(), budget));
      model.operators.back().subgraph = subgraph;
      model.operators.back().position = position;
    }
  }
  if (model.operators.empty())
    refuse("this TensorFlow Lite model was not compiled for the Edge TPU: none of its {} "
           "operators is an {}; run edgetpu_compiler on it first",
           model.other_operators, operator_name);
  return model;
}

} // namespace

bool looks_like_model(ByteView file) {
  return has_identifier(file, model_identifier) || has_identifier(file, package_identifier);
}

Model read_model(ByteView file) {
  if (file.size() < 8)
    refuse("the file is {}", file.empty() ? "empty" : "cut short");
  if (!looks_like_model(file))
    refuse("this is neither a TensorFlow Lite model nor an Edge TPU package");
  if (file.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    refuse("the file is larger than the limit of 2 GiB");
  Budget budget(file.size());
  if (has_identifier(file, model_identifier))
    return read_tflite(file, budget);
  return {.is_bare_package = true, .operators = {read_package(file, budget)}};
}

} // namespace tenon::edgetpu
