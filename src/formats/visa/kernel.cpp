#include "formats/visa/kernel.h"

#include <algorithm>

#include "formats/visa/structure.h"

namespace tenon::visa {

const TableInfo& info(Table table) {
  static constexpr TableInfo tables[] = {{"variable", "G", "V", 4, 1 << 24},
                                         {"address", "A", "A", 2, 0xffff},
                                         {"predicate", "P", "P", 2, 0xfff},
                                         {"sampler", "S", "S", 1, bindless_sampler},
                                         {"surface", "T", "T", 1, 0xff - first_id(Table::Surface)},
                                         {"VME variable", "VME", "VME", 1, 0xff}};
  return tables[static_cast<size_t>(table)];
}

std::span<const Variable> predefined(Table table) {
  using enum Type;
  // clang-format off
  static const auto& general = *new std::vector<Variable>{
      {"%null"}, {"%thread_x", UW}, {"%thread_y", UW},
      {"%group_id_x"}, {"%group_id_y"}, {"%group_id_z"},
      {"%tsc", UD, 5}, {"%r0", UD, 8}, {"%arg", UD, 256}, {"%retval", UD, 96},
      {"%sp", UQ}, {"%fp", UQ}, {"%hw_id"}, {"%sr0", UD, 4}, {"%cr0"}, {"%ce0"}, {"%dbg0", UD, 2},
      {"%color", UW}, {"%impl_arg_buf_ptr", UQ}, {"%local_id_buf_ptr", UQ}, {"%msg0", UD, 3}};
  static const auto& surfaces = *new std::vector<Variable>{
      {"%slm"}, {"T1"}, {"T2"}, {"TSS"}, {"%bss"}, {"%scratch"}};
  // clang-format on
  if (table == Table::General)
    return general;
  if (table == Table::Surface)
    return surfaces;
  return {};
}

const Variable* Routine::find(Table table, uint32_t id) const {
  if (id < first_id(table))
    return id < predefined(table).size() ? &predefined(table)[id] : nullptr;
  if (const uint32_t row = id - first_id(table); row < rows(table).size())
    return &rows(table)[row];
  static const Variable& bindless = *new Variable{"S31"};
  return table == Table::Sampler && id == bindless_sampler ? &bindless : nullptr;
}

const Variable& Routine::variable(uint32_t id, Table table) const {
  const Variable* found = find(table, id);
  if (found == nullptr)
    refuse("there is no {} number {}", info(table).noun, id);
  return *found;
}

const Attribute* Routine::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes, attribute_name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::optional<int32_t> Routine::integer_attribute(std::string_view attribute_name) const {
  const Attribute* found = attribute(attribute_name);
  if (found == nullptr || !std::holds_alternative<int32_t>(found->value))
    return std::nullopt;
  return std::get<int32_t>(found->value);
}

const AttributeInfo* find_attribute(std::string_view name) {
  using enum AttributeInfo::Kind;
  // clang-format off
  static constexpr AttributeInfo known[] = {
      {"Extern", Flag}, {"NoBarrier", Flag}, {"Callable", Flag}, {"Caller", Flag},
      {"Composable", Flag}, {"Entry", Flag}, {"SepSpillPvtSS", Flag}, {"LTO_InvokeOptTarget", Flag},
      {"Target", Integer}, {"SLMSize", Integer}, {"SpillMemOffset", Integer}, {"ArgSize", Integer},
      {"RetValSize", Integer}, {"PerThreadInputSize", Integer}, {"CrossThreadInputSize", Integer},
      {"SimdSize", Integer}, {"NBarrierCnt", Integer}, {output_name_attribute, String},
      {"Input", Flag, true}, {"Output", Flag, true}, {"Input_Output", Flag, true},
      {"PayloadLiveOut", Flag, true}, {"NoWidening", Flag, true}, {"DoNotSpill", Flag, true},
      {"Scope", Integer, true}, {"SurfaceUsage", Integer, true}};
  // clang-format on
  const auto* found = std::ranges::find(known, name, &AttributeInfo::name);
  return found == std::end(known) ? nullptr : found;
}

std::string input_directive(uint32_t implicit_kind) {
  constexpr const char* named[] = {".input", ".implicit_LOCAL_SIZE", ".implicit_GROUP_COUNT",
                                   ".implicit_LOCAL_ID"};
  constexpr uint32_t pseudo_input = 16;
  if (implicit_kind < std::size(named))
    return named[implicit_kind];
  return implicit_kind == pseudo_input ? ".implicit_PSEUDO_INPUT"
                                       : fmt::format(".implicit_UNDEFINED_{}", implicit_kind);
}

Version version_of(uint32_t major, uint32_t minor) {
  if ((major != 3 || minor < 6 || minor > 8) && (major != 4 || minor > 1))
    refuse("version {}.{} is not supported; 3.6 to 4.1 are", major, minor);
  return major == 3 && minor == 6 ? Version::V3_6 : Version::V4_1;
}

} // namespace tenon::visa
