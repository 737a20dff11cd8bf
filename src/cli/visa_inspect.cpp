// docs/visa-format.md describes the JSON: keys may be added, but never changed or removed.
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cli/failure.h"
#include "cli/table.h"
#include "cli/text.h"
#include "cli/visa.h"
#include "formats/visa/format.h"
#include "formats/visa/launch.h"
#include "formats/visa/print.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array table_keys = {"variables", "addresses", "predicates",
                                   "samplers",  "surfaces",  "vme"};

std::string attributes_text(const std::vector<visa::Attribute>& attributes) {
  std::string text;
  for (const visa::Attribute& attribute : attributes)
    text += (text.empty() ? "" : ", ") + to_text(attribute);
  return text;
}

std::string_view alignment_of(const visa::Variable& variable) {
  return visa::alignment_names[static_cast<size_t>(variable.alignment)];
}

void print_table(std::string_view title, const Table& table) {
  if (table.size() == 1)
    return;
  fmt::print("\n  {} ({})\n", title, table.size() - 1);
  table.print(4);
}

void print_variables(const visa::Routine& routine, const visa::Names& names, visa::Table kind) {
  const bool is_general = kind == visa::Table::General;
  Table table(is_general ? "rlrllll" : "rlrl");
  is_general ? table.row("id", "name", "elements", "type", "alignment", "alias of", "attributes")
             : table.row("id", "name", "elements", "attributes");
  for (uint32_t id = first_id(kind); const visa::Variable& variable : routine.rows(kind)) {
    const std::string attributes = attributes_text(variable.attributes);
    const std::string alias = variable.alias
                                  ? fmt::format("{} + {}", names.of(kind, variable.alias->variable),
                                                variable.alias->offset)
                                  : "";
    is_general ? table.row(id, names.of(kind, id), variable.elements, name_of(variable.type),
                           alignment_of(variable), alias, attributes)
               : table.row(id, names.of(kind, id), variable.elements, attributes);
    ++id;
  }
  print_table(table_keys.at(static_cast<size_t>(kind)), table);
}

void print_routine(const visa::Routine& routine, bool is_kernel) {
  const visa::Names names(routine);
  fmt::print("\n{} {}\n  attributes: {}\n", is_kernel ? "kernel" : "function",
             printable(routine.name), attributes_text(routine.attributes));
  Table inputs("rrll");
  inputs.row("offset", "size", "variable", "kind");
  for (const visa::Input& input : routine.inputs)
    inputs.row(std::to_string(input.offset), input.size, names.of(input.table, input.id),
               visa::input_directive(input.implicit_kind).substr(1));
  print_table("inputs", inputs);
  for (const visa::Table kind : visa::all_tables)
    print_variables(routine, names, kind);
  Table labels("rl");
  labels.row("id", "name");
  for (uint32_t id = 0; id < routine.labels.size(); ++id)
    labels.row(id, names.of_label(id));
  print_table("labels", labels);

  fmt::print("\n  code ({})\n", routine.code.size());
  for (size_t index = 0; const visa::Instruction& instruction : routine.code) {
    const bool is_label =
        instruction.opcode == visa::Opcode::Label || instruction.opcode == visa::Opcode::Subroutine;
    fmt::print("  {:6}  {}{}\n", index++, is_label ? "" : "  ", to_text(names, instruction));
  }
}

Json json_of(const std::vector<visa::Attribute>& attributes) {
  Json json = Json::object();
  for (const visa::Attribute& attribute : attributes)
    std::visit(visa::Overloaded{[&](std::monostate) { json[attribute.name] = true; },
                                [&](const auto& value) { json[attribute.name] = value; }},
               attribute.value);
  return json;
}

Json json_of(const abi::VisaLaunch& launch) {
  return {{"simd", launch.simd},
          {"local_bytes", launch.local_bytes},
          {"private_bytes", launch.private_bytes},
          {"has_barrier", launch.has_barrier},
          {"constants", fmt::format("{:02x}", fmt::join(launch.constants, ""))},
          {"constant_addresses", launch.constant_addresses}};
}

Json json_of(const visa::Routine& routine) {
  const visa::Names names(routine);
  Json json = {{"name", routine.name}, {"attributes", json_of(routine.attributes)}};
  Json& inputs = json["inputs"] = Json::array();
  for (const visa::Input& input : routine.inputs)
    inputs.push_back({{"variable", names.of(input.table, input.id)},
                      {"offset", input.offset},
                      {"size", input.size},
                      {"implicit_kind", input.implicit_kind}});
  for (const visa::Table kind : visa::all_tables) {
    Json& rows = json[table_keys.at(static_cast<size_t>(kind))] = Json::array();
    for (uint32_t id = first_id(kind); const visa::Variable& variable : routine.rows(kind)) {
      Json row = {{"id", id}, {"name", names.of(kind, id)}, {"elements", variable.elements}};
      if (kind == visa::Table::General) {
        row["type"] = name_of(variable.type);
        row["alignment"] = alignment_of(variable);
      }
      if (variable.alias)
        row["alias"] = {{"variable", names.of(kind, variable.alias->variable)},
                        {"offset", variable.alias->offset}};
      row["attributes"] = json_of(variable.attributes);
      rows.push_back(std::move(row));
      ++id;
    }
  }
  Json& labels = json["labels"] = Json::array();
  for (uint32_t id = 0; id < routine.labels.size(); ++id)
    labels.push_back(names.of_label(id));
  Json& code = json["code"] = Json::array();
  for (const visa::Instruction& instruction : routine.code)
    code.push_back(to_text(names, instruction));
  if (const auto launch = visa::read_launch(routine))
    json["launch"] = json_of(*launch);
  return json;
}

} // namespace

void inspect_visa(const std::string& path, ByteView file, bool json) {
  const visa::Program program = read_visa(path, file);
  const std::vector<std::string> faults = visa::verify(program);
  if (json) {
    Json report = {{"format", "visa"},
                   {"version", to_text(program.version)},
                   {"kernels", Json::array()},
                   {"functions", Json::array()},
                   {"faults", faults}};
    for (const visa::Kernel& kernel : program.kernels)
      report["kernels"].push_back(about(path, [&] { return json_of(kernel); }));
    for (const visa::Routine& function : program.functions)
      report["functions"].push_back(about(path, [&] { return json_of(function); }));
    fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
    return;
  }
  fmt::print("vISA {}\n", to_text(program.version));
  for (const bool is_kernel : {true, false})
    for (const visa::Routine& routine : is_kernel ? program.kernels : program.functions)
      print_routine(routine, is_kernel);
  if (!faults.empty())
    fmt::print("\nfaults\n  {}\n", fmt::join(faults, "\n  "));
}

} // namespace tenon::cli
