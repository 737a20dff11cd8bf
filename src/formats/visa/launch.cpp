#include "formats/visa/launch.h"

#include <algorithm>
#include <charconv>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "abi/bindings.h"
#include "formats/format_error.h"

namespace tenon::visa {
namespace {

using Kind = abi::VisaInput::Kind;

constexpr std::string_view prefix = "tenon_";
constexpr size_t bytes_per_name = 64;

// In the order of Kind. An address is named after its resource.
constexpr auto kind_names = std::to_array<std::string_view>(
    {"local_id", "global_offset", "local_size", "enqueued_local_size", "group_count", "global_size",
     "work_dim", "value", "local"});

bool has_index(const abi::VisaInput& input) {
  if (input.kind == Kind::Address)
    return input.resource == abi::Resource::Argument || input.resource == abi::Resource::Variable;
  return input.kind == Kind::LocalId || input.kind == Kind::Value || input.kind == Kind::Local;
}

std::string_view stem_of(const abi::VisaInput& input) {
  return input.kind == Kind::Address ? abi::name_of(input.resource)
                                     : kind_names.at(static_cast<size_t>(input.kind));
}

std::string name_of(const abi::VisaInput& input) {
  std::string name = fmt::format("{}{}", prefix, stem_of(input));
  if (has_index(input))
    name += fmt::format("_{}", input.index);
  if (input.source_offset != 0)
    name += fmt::format("_from_{}", input.source_offset);
  if (input.surface)
    name += fmt::format("_bti_{}", *input.surface);
  return name;
}

Variable variable_for(const abi::VisaInput& input) {
  Type type = input.size % 4 == 0 ? Type::UD : Type::UB;
  if (input.kind == Kind::LocalId)
    type = Type::UW;
  else if (input.kind == Kind::Address)
    type = Type::UQ;
  Alignment alignment = Alignment::Byte;
  for (const Alignment wider : {Alignment::Word, Alignment::Dword, Alignment::Qword})
    if (input.offset % (1U << static_cast<int>(wider)) == 0)
      alignment = wider;
  return {name_of(input), type, input.size / size_of(type),
          input.kind == Kind::LocalId ? Alignment::Register : alignment};
}

// Reads a name from left to right.
class Name {
public:
  explicit Name(std::string_view text) : text_(text), rest_(text) {}

  bool skip(std::string_view word) {
    if (!rest_.starts_with(word))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // "_12"
  uint32_t number() {
    require(skip("_"));
    return digits(rest_.size(), 10);
  }

  // "_00ff"
  void hex_into(std::span<uint8_t> bytes) {
    require(skip("_") && rest_.size() % 2 == 0 && rest_.size() / 2 <= bytes.size());
    for (uint8_t& byte : bytes.first(rest_.size() / 2))
      byte = digits(2, 16);
  }

  bool is_at_number() const {
    return rest_.size() > 1 && rest_[0] == '_' && rest_[1] >= '0' && rest_[1] <= '9';
  }
  bool is_at_end() const { return rest_.empty(); }

  void require(bool holds) const {
    if (!holds)
      throw formats::FormatError(
          fmt::format("the variable '{}' does not describe a launch, as its name claims", text_));
  }

private:
  uint32_t digits(size_t most, int base) {
    uint32_t value = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + std::min(most, rest_.size()), value, base);
    require(error == std::errc());
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::string_view text_;
  std::string_view rest_;
};

// Fills in the rest if the name is that of an input of this kind and resource.
bool read_input(Name name, abi::VisaInput& input) {
  if (!name.skip(stem_of(input)) || name.is_at_number() != has_index(input))
    return false;
  if (has_index(input))
    input.index = name.number();
  if (name.skip("_from"))
    input.source_offset = name.number();
  if (name.skip("_bti"))
    input.surface = name.number();
  name.require(name.is_at_end() && input.surface.value_or(0) < abi::visa_surface_count &&
               (input.kind != Kind::LocalId || input.index < 3));
  return true;
}

abi::VisaInput read_input(const Kernel& kernel, const Input& row) {
  Name name(kernel.variable(row.id, row.table).name);
  name.require(name.skip(prefix) && row.offset >= 0);
  abi::VisaInput input{.offset = static_cast<uint32_t>(row.offset), .size = row.size};
  for (size_t kind = 0; kind < kind_names.size(); ++kind)
    if (input.kind = static_cast<Kind>(kind); read_input(name, input))
      return input;
  input.kind = Kind::Address;
  for (int resource = 0; resource <= static_cast<int>(abi::Resource::Images); ++resource)
    if (input.resource = static_cast<abi::Resource>(resource); read_input(name, input))
      return input;
  name.require(false);
  return input;
}

void read_fact(Name name, abi::VisaLaunch& launch) {
  if (!name.skip(prefix))
    return;
  if (name.skip("local_bytes")) {
    launch.local_bytes = name.number();
  } else if (name.skip("private_bytes")) {
    launch.private_bytes = name.number();
  } else if (name.skip("required_group_size")) {
    launch.required_group_size = abi::Extent{name.number(), name.number(), name.number()};
  } else if (name.skip("constant_bytes")) {
    const uint32_t size = name.number();
    name.require(size <= max_constant_bytes && launch.constants.empty());
    launch.constants.resize(size);
  } else if (name.skip("constant_data")) {
    const uint32_t offset = name.number();
    name.require(offset < launch.constants.size());
    name.hex_into(std::span(launch.constants).subspan(offset));
  } else if (name.skip("constant_address")) {
    const uint32_t offset = name.number();
    name.require(offset + sizeof(uint64_t) <= launch.constants.size());
    launch.constant_addresses.push_back(offset);
  } else {
    return;
  }
  name.require(name.is_at_end());
}

} // namespace

std::vector<uint32_t> record_launch(Kernel& kernel, const abi::VisaLaunch& launch) {
  constexpr int32_t target_3d = 1;
  kernel.attributes.push_back({"Target", target_3d});
  kernel.attributes.push_back({"SimdSize", static_cast<int32_t>(launch.simd)});

  std::vector<uint32_t> ids;
  for (const abi::VisaInput& input : launch.inputs) {
    ids.push_back(kernel.declare(Table::General, variable_for(input)));
    kernel.inputs.push_back(
        {Table::General, ids.back(), static_cast<int32_t>(input.offset), input.size});
  }

  const auto note = [&](const std::string& fact) {
    kernel.declare(Table::General,
                   {fmt::format("{}{}", prefix, fact), Type::UD, 1, Alignment::Dword});
  };
  if (launch.local_bytes != 0)
    note(fmt::format("local_bytes_{}", launch.local_bytes));
  if (launch.private_bytes != 0)
    note(fmt::format("private_bytes_{}", launch.private_bytes));
  if (launch.required_group_size)
    note(fmt::format("required_group_size_{}", fmt::join(*launch.required_group_size, "_")));
  const ByteView constants = launch.constants;
  if (!constants.empty())
    note(fmt::format("constant_bytes_{}", constants.size()));
  for (size_t offset = 0; offset < constants.size(); offset += bytes_per_name) {
    const ByteView run =
        constants.subspan(offset, std::min(bytes_per_name, constants.size() - offset));
    if (std::ranges::max(run) != 0)
      note(fmt::format("constant_data_{}_{:02x}", offset, fmt::join(run, "")));
  }
  for (const uint32_t offset : launch.constant_addresses)
    note(fmt::format("constant_address_{}", offset));
  return ids;
}

std::optional<abi::VisaLaunch> read_launch(const Kernel& kernel) {
  if (std::ranges::none_of(kernel.inputs, [&](const Input& input) {
        return kernel.variable(input.id, input.table).name.starts_with(prefix);
      }))
    return std::nullopt;
  abi::VisaLaunch launch;
  launch.simd = kernel.integer_attribute("SimdSize").value_or(0);
  if (launch.simd != 8 && launch.simd != 16)
    throw formats::FormatError(
        fmt::format("the SimdSize of kernel '{}' is neither 8 nor 16", kernel.name));
  for (const Input& row : kernel.inputs)
    launch.inputs.push_back(read_input(kernel, row));
  for (const Variable& variable : kernel.rows(Table::General))
    read_fact(Name(variable.name), launch);
  launch.has_barrier = std::ranges::any_of(
      kernel.code, [](const Instruction& each) { return each.opcode == Opcode::Barrier; });
  return launch;
}

} // namespace tenon::visa
