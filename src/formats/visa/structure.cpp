#include "formats/visa/structure.h"

#include <algorithm>
#include <bit>

#include <fmt/ranges.h>

namespace tenon::visa {
namespace {

constexpr std::string_view class_names[] = {"a general operand",
                                            "an immediate",
                                            "an address",
                                            "a variable's address",
                                            "an indirect operand",
                                            "a predicate",
                                            "a state operand",
                                            "a raw operand",
                                            "a surface",
                                            "a sampler",
                                            "a label",
                                            "a name",
                                            "a number",
                                            "a whole variable"};

void require_range(std::string_view what, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    refuse("{} is {}, but must be from {} to {}", what, value, least, most);
}

void require_at_most(std::string_view what, uint64_t value, uint64_t most) {
  if (value > most)
    refuse("{} is {}, but can be at most {}", what, value, most);
}

void check_string(std::string_view what, std::string_view text, size_t longest = longest_string) {
  if (text.size() > longest)
    refuse("{} has {} bytes, but can have at most {}", what, text.size(), longest);
  if (text.find('\0') != std::string_view::npos)
    refuse("{} contains a NUL", what);
}

void check_type(Type type) {
  require_at_most("the type's code", static_cast<size_t>(type), type_names.size() - 1);
}

// All settings are single bytes.
template <class AnyInstruction>
auto& setting_of(AnyInstruction& instruction, Setting setting) {
  using Byte = std::conditional_t<std::is_const_v<AnyInstruction>, const uint8_t, uint8_t>;
  const std::array<Byte*, 7> members = {reinterpret_cast<Byte*>(&instruction.relation),
                                        reinterpret_cast<Byte*>(&instruction.atomic),
                                        &instruction.channels,
                                        &instruction.element_bytes,
                                        &instruction.blocks,
                                        &instruction.flags,
                                        &instruction.execution.lanes};
  return *members[static_cast<size_t>(setting)];
}

class OperandChecker {
public:
  OperandChecker(const Routine& routine, const OperandInfo& slot)
      : routine_(routine), slot_(slot) {}

  void operator()(const General& operand) const {
    routine_.variable(operand.variable);
    require_at_most("the row", operand.row, 0xff);
    require_at_most("the column", operand.column, 0xff);
    check_access(operand.region, operand.modifier, false);
  }
  void operator()(const Immediate& operand) const {
    check_type(operand.type);
    if (size_of(operand.type) < 8 && operand.bits > UINT32_MAX)
      refuse("{:#x} has more than 32 bits", operand.bits);
  }
  void operator()(const Address& operand) const {
    check_element(Table::Address, operand.address, operand.element);
    if (!std::has_single_bit(operand.width) || operand.width > 16)
      refuse("the width is {}, but must be 1, 2, 4, 8 or 16", operand.width);
  }
  void operator()(const AddressOf& operand) const {
    const bool is_general = operand.table == Table::General;
    if (!is_general)
      require_state(operand.table);
    const Variable& variable = routine_.variable(operand.id, operand.table);
    const uint32_t unit = is_general ? size_of(variable.type) : 4;
    if (operand.offset % unit != 0)
      refuse("the offset {} is no multiple of an element's {} bytes", operand.offset, unit);
    require_at_most("the offset", operand.offset, 0x100 * (is_general ? register_bytes : 4) - 1);
  }
  void operator()(const Indirect& operand) const {
    check_element(Table::Address, operand.address, operand.element);
    require_range("the offset", operand.offset, INT16_MIN, INT16_MAX);
    check_type(operand.type);
    check_access(operand.region, operand.modifier, true);
  }
  void operator()(const Predicate& operand) const {
    routine_.variable(operand.id, Table::Predicate);
  }
  void operator()(const State& operand) const {
    require_state(operand.table);
    check_element(operand.table, operand.id, operand.element);
  }
  void operator()(const Raw& operand) const {
    routine_.variable(operand.variable);
    require_at_most("the offset", operand.offset, 0xffff);
  }
  void operator()(const Surface& operand) const { routine_.variable(operand.id, Table::Surface); }
  void operator()(const Sampler& operand) const { routine_.variable(operand.id, Table::Sampler); }
  void operator()(const LabelRef& operand) const {
    if (operand.id >= routine_.labels.size())
      refuse("there is no label number {}", operand.id);
  }
  void operator()(const Symbol& operand) const { check_string("the name", operand.name); }
  void operator()(const Number& operand) const {
    require_at_most("the number", operand.value, (uint64_t{1} << 8 * slot_.bytes) - 1);
  }
  void operator()(const Whole& operand) const {
    if (operand.table > Table::Predicate)
      refuse("only general variables, addresses and predicates have a lifetime");
    routine_.variable(operand.id, operand.table);
  }

private:
  static void require_state(Table table) {
    if (table != Table::Surface && table != Table::Sampler)
      refuse("expected a surface or a sampler");
  }

  void check_element(Table table, uint32_t id, uint32_t element) const {
    routine_.variable(id, table);
    require_at_most("the element", element, 0xff);
  }

  void check_access(Region region, Modifier modifier, bool is_indirect) const {
    for (const uint8_t value : {region.vertical, region.width, region.horizontal})
      if (std::ranges::find(region_values, value) == region_values.end())
        refuse("a region's numbers are 0, 1, 2, 4, 8, 16 or 32, not {}", value);
    const bool has_vertical = region.vertical != Region::absent;
    const bool has_width = region.width != Region::absent;
    const bool has_horizontal = region.horizontal != Region::absent;
    if (slot_.written && (has_vertical || has_width || !has_horizontal))
      refuse("a destination's region is <stride>");
    if (!slot_.written && (!has_width || !has_horizontal || (!has_vertical && !is_indirect)))
      refuse("a source's region is <vertical;width,horizontal>");
    if (modifier > Modifier::NegateAbs && modifier != Modifier::Not)
      refuse("modifier {} cannot stand here", static_cast<int>(modifier));
    if (slot_.written && modifier != Modifier::None)
      refuse("a destination cannot have a modifier");
  }

  const Routine& routine_;
  const OperandInfo& slot_;
};

void check_execution(const OpcodeInfo& opcode, Execution execution) {
  if (opcode.has(Field::Kind::ShortExecution) && execution.lanes != 1 && execution.lanes != 8 &&
      execution.lanes != 16)
    refuse("the execution size is {}, but must be 1, 8 or 16", execution.lanes);
  if (!std::has_single_bit(execution.lanes) || execution.lanes > 32)
    refuse("the execution size is {}, but must be 1, 2, 4, 8, 16 or 32", execution.lanes);
  if (execution.first_lane % 4 != 0 || execution.first_lane >= 32)
    refuse("no mask starts at lane {}", execution.first_lane);
}

void check_operands(const Routine& routine, const Instruction& instruction) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  const size_t least = opcode.operands.size();
  const size_t most = opcode.most_repeats != 0 ? least - 1 + opcode.most_repeats : least;
  if (const size_t count = instruction.operands.size(); count < least || count > most)
    refuse("{} takes {}{} operands, not {}", opcode.mnemonic, least,
           most > least ? fmt::format(" to {}", most) : "", count);
  for (size_t index = 0; const Operand& operand : instruction.operands) {
    const OperandInfo& slot = opcode.operand(index++);
    within([&] { return fmt::format("{} of {}", slot.role, opcode.mnemonic); },
           [&] {
             if (slot.takes(class_of(operand)))
               return std::visit(OperandChecker(routine, slot), operand);
             std::vector<std::string_view> allowed;
             for (size_t kind = 0; kind < std::size(class_names); ++kind)
               if (slot.takes(static_cast<OperandClass>(kind)))
                 allowed.push_back(class_names[kind]);
             refuse("expected {}, not {}", fmt::join(allowed, " or "),
                    class_names[operand.index()]);
           });
  }
}

void check_labels(const Routine& routine) {
  require_at_most("the number of labels", routine.labels.size(), 0xffff);
  std::vector<bool> defined(routine.labels.size());
  for (const Instruction& instruction : routine.code) {
    if (instruction.opcode != Opcode::Label && instruction.opcode != Opcode::Subroutine)
      continue;
    const uint32_t id = std::get<LabelRef>(instruction.operands[0]).id;
    if (defined[id])
      refuse("label {} is defined twice", Names(routine).of_label(id));
    defined[id] = true;
  }
  for (const Instruction& instruction : routine.code)
    for (const Operand& operand : instruction.operands)
      if (const auto* label = std::get_if<LabelRef>(&operand); label && !defined[label->id])
        refuse("label {} is not defined", Names(routine).of_label(label->id));
}

void check_routine(const Routine& routine, bool is_kernel, Version version) {
  if (routine.name.empty())
    refuse("the name is empty");
  check_string("the name", routine.name, version == Version::V3_6 ? 0xff : longest_string);
  for (const Table table : all_tables)
    for (size_t row = 0; row < routine.rows(table).size(); ++row)
      within([&] { return fmt::format("{} {}", info(table).noun, first_id(table) + row); },
             [&] { check_variable(routine, table, row); });
  if (!is_kernel && !routine.inputs.empty())
    refuse("only a kernel has inputs");
  for (size_t index = 0; index < routine.inputs.size(); ++index)
    within([&] { return fmt::format("input {}", index); },
           [&] { check_input(routine, routine.inputs[index]); });
  // The writer may add one.
  require_at_most("the number of attributes",
                  routine.attributes.size() + (routine.attribute(output_name_attribute) ? 0 : 1),
                  0xffff);
  std::ranges::for_each(routine.attributes, check_attribute);
  for (const char* size : {"ArgSize", "RetValSize"})
    if (!is_kernel)
      require_range(size, routine.integer_attribute(size).value_or(0), 0, 0xff);
  for (size_t index = 0; index < routine.code.size(); ++index)
    within([&] { return fmt::format("instruction {}", index); },
           [&] { check_instruction(routine, routine.code[index]); });
  check_labels(routine);
}

} // namespace

const Choice& chosen(const Instruction& instruction, const Option& option) {
  constexpr std::string_view nouns[] = {"relation",      "atomic operation", "channel mask",
                                        "element size",  "block count",      "flags",
                                        "execution size"};
  const uint8_t value = setting_of(instruction, option.setting) & option.mask;
  const auto found = std::ranges::find(option.choices, value, &Choice::value);
  if (found == option.choices.end())
    refuse("{} cannot have the {} {}", info(instruction.opcode).mnemonic,
           nouns[static_cast<size_t>(option.setting)], value);
  return *found;
}

void choose(Instruction& instruction, const Option& option, const Choice& choice) {
  uint8_t& setting = setting_of(instruction, option.setting);
  setting = (setting & ~option.mask) | choice.value;
}

Operand as_address(const Routine& routine, const Operand& operand) {
  if (const auto* general = std::get_if<General>(&operand)) {
    const uint64_t size = size_of(routine.variable(general->variable).type);
    const uint64_t offset = uint64_t{general->row} * register_bytes + general->column * size;
    require_at_most("the offset", offset, UINT32_MAX);
    return AddressOf{general->variable, static_cast<uint32_t>(offset)};
  }
  if (const auto* state = std::get_if<State>(&operand)) {
    require_at_most("the element", state->element, 0xff);
    return AddressOf{state->id, state->element * 4, state->table};
  }
  return operand;
}

void check_attribute(const Attribute& attribute) {
  check_string("an attribute's name", attribute.name);
  const auto* text = std::get_if<std::string>(&attribute.value);
  if (text != nullptr)
    require_at_most("the length of an attribute's value", text->size(), 0xff);
  const AttributeInfo* known = find_attribute(attribute.name);
  if (known != nullptr && (known->kind == AttributeInfo::Kind::String) != (text != nullptr))
    refuse("attribute {} takes {} string", attribute.name, text != nullptr ? "no" : "a");
}

void check_variable(const Routine& routine, Table table, size_t row) {
  if (row >= info(table).most_rows)
    refuse("the {} table can have at most {} rows", info(table).noun, info(table).most_rows);
  const Variable& variable = routine.rows(table)[row];
  require_at_most("the name's length", variable.name.size(), longest_string);
  require_at_most("the number of elements", variable.elements, 0xffff);
  require_at_most("the number of attributes", variable.attributes.size(), 0xff);
  std::ranges::for_each(variable.attributes, check_attribute);
  check_type(variable.type);
  require_at_most("the alignment's code", static_cast<size_t>(variable.alignment),
                  alignment_names.size() - 1);
  if (!variable.alias)
    return;
  const uint32_t base = variable.alias->variable;
  if (table != Table::General || base == null_variable || base >= first_id(table) + row)
    refuse("an alias is a general variable within an earlier one");
  routine.variable(base);
  require_at_most("the alias's offset", variable.alias->offset, 0xffff);
}

void check_input(const Routine& routine, const Input& input) {
  if (input.table != Table::General && input.table != Table::Sampler &&
      input.table != Table::Surface)
    refuse("an input is a general variable, a sampler or a surface");
  routine.variable(input.id, input.table);
  require_range("the offset", input.offset, INT16_MIN, INT16_MAX);
  require_at_most("the size", input.size, 0xffff);
  require_at_most("the implicit kind", input.implicit_kind, 31);
}

void check_instruction(const Routine& routine, const Instruction& instruction) {
  require_at_most("the opcode", static_cast<size_t>(instruction.opcode), opcode_table().size() - 1);
  const OpcodeInfo& opcode = info(instruction.opcode);
  if (opcode.has_execution())
    check_execution(opcode, instruction.execution);
  if (instruction.predication.predicate != 0) {
    if (!opcode.has_predication())
      refuse("{} cannot be predicated", opcode.mnemonic);
    routine.variable(instruction.predication.predicate, Table::Predicate);
    if (instruction.predication.combine > Predication::Combine::All)
      refuse("a predicate is combined by 'any' or 'all'");
  }
  for (const Option& option : opcode.options)
    chosen(instruction, option);
  check_operands(routine, instruction);
  if (instruction.saturate &&
      (!opcode.has_saturation() || (class_of(instruction.operands[0]) != OperandClass::General &&
                                    class_of(instruction.operands[0]) != OperandClass::Indirect)))
    refuse("this {} cannot saturate", opcode.mnemonic);
}

void check_program(const Program& program) {
  require_at_most("the number of kernels", program.kernels.size(), 0xffff);
  require_at_most("the number of functions", program.functions.size(), 0xffff);
  if (program.kernels.empty() && program.functions.empty())
    refuse("there is no kernel or function");
  for (const bool is_kernel : {true, false})
    for (const Routine& routine : is_kernel ? program.kernels : program.functions)
      within([&] { return describe(routine, is_kernel); },
             [&] { check_routine(routine, is_kernel, program.version); });
}

} // namespace tenon::visa
