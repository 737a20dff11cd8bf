#include "formats/visa/print.h"

#include "formats/visa/format.h"

namespace tenon::visa {
namespace {

std::string to_text(Region region) {
  if (region.width == Region::absent)
    return fmt::format("<{}>", region.horizontal);
  if (region.vertical == Region::absent)
    return fmt::format("<{},{}>", region.width, region.horizontal);
  return fmt::format("<{};{},{}>", region.vertical, region.width, region.horizontal);
}

std::string_view to_text(Modifier modifier) {
  return modifier_names[static_cast<size_t>(modifier)];
}

std::string bare_or_quoted(const std::string& name) {
  return is_identifier(name) ? name : visa::quoted(name);
}

std::string operand_text(const Names& names, const Instruction& instruction, size_t index) {
  const auto label_or_string = [&](const std::string& name) {
    const bool is_string =
        instruction.opcode == Opcode::File || instruction.opcode == Opcode::Subroutine;
    return is_string ? visa::quoted(name) : bare_or_quoted(name);
  };
  const Overloaded print{
      [&](const General& operand) {
        return fmt::format("{}{}({},{}){}", to_text(operand.modifier),
                           names.of(Table::General, operand.variable), operand.row, operand.column,
                           to_text(operand.region));
      },
      [&](const Immediate& operand) {
        return fmt::format("{:#x}:{}", operand.bits, name_of(operand.type));
      },
      [&](const Address& operand) {
        return fmt::format("{}({})<{}>", names.of(Table::Address, operand.address), operand.element,
                           operand.width);
      },
      [&](const AddressOf& operand) {
        return "&" + names.of(operand.table, operand.id) +
               (operand.offset != 0 ? fmt::format("[{}]", operand.offset) : "");
      },
      [&](const Indirect& operand) {
        return fmt::format("{}r[{}({}),{}]{}:{}", to_text(operand.modifier),
                           names.of(Table::Address, operand.address), operand.element,
                           operand.offset, to_text(operand.region), name_of(operand.type));
      },
      [&](const Predicate& operand) { return names.of(Table::Predicate, operand.id); },
      [&](const State& operand) {
        return fmt::format("{}({})", names.of(operand.table, operand.id), operand.element);
      },
      [&](const Raw& operand) {
        return fmt::format("{}.{}", names.of(Table::General, operand.variable), operand.offset);
      },
      [&](const Surface& operand) { return names.of(Table::Surface, operand.id); },
      [&](const Sampler& operand) { return names.of(Table::Sampler, operand.id); },
      [&](const LabelRef& operand) { return label_or_string(names.of_label(operand.id)); },
      [&](const Symbol& operand) { return label_or_string(operand.name); },
      [&](const Number& operand) { return std::to_string(operand.value); },
      [&](const Whole& operand) { return names.of(operand.table, operand.id); }};
  return std::visit(print, instruction.operands[index]);
}

void print_variable(std::string& out, const Names& names, Table table, uint32_t id,
                    const Variable& variable) {
  const bool is_general = table == Table::General;
  out += fmt::format(".decl {} v_type={}", names.of(table, id), info(table).v_type);
  if (is_general)
    out += fmt::format(" type={}", name_of(variable.type));
  out += fmt::format(" num_elts={}", variable.elements);
  if (is_general && variable.alignment != Alignment::Byte)
    out += fmt::format(" align={}", alignment_names[static_cast<size_t>(variable.alignment)]);
  if (variable.alias)
    out += fmt::format(" alias=<{}, {}>", names.of(table, variable.alias->variable),
                       variable.alias->offset);
  if (Names::goes_by_number(table))
    out += " v_name=" + names.stored(table, id);
  for (const Attribute& attribute : variable.attributes)
    out += (&attribute == &variable.attributes.front() ? " attrs={" : ", ") + to_text(attribute);
  out += variable.attributes.empty() ? "\n" : "}\n";
}

void print_routine(std::string& out, const Routine& routine) {
  const Names names(routine);
  out += '\n';
  for (const Table table : all_tables)
    for (uint32_t id = first_id(table); const Variable& variable : routine.rows(table))
      print_variable(out, names, table, id++, variable);
  for (const Input& input : routine.inputs)
    out += fmt::format("{} {} offset={} size={}\n", input_directive(input.implicit_kind),
                       names.of(input.table, input.id), input.offset, input.size);
  for (const Attribute& attribute : routine.attributes)
    out += fmt::format(".kernel_attr {}\n", to_text(attribute));
  for (const Instruction& instruction : routine.code) {
    const std::string text = to_text(names, instruction);
    if (instruction.opcode == Opcode::Subroutine)
      out += fmt::format("\n{}\n{}:\n", text,
                         names.of_label(std::get<LabelRef>(instruction.operands[0]).id));
    else
      out += fmt::format("{}{}\n", instruction.opcode == Opcode::Label ? "\n" : "    ", text);
  }
}

} // namespace

std::string_view to_text(Version version) {
  return version == Version::V3_6 ? "3.6" : "4.1";
}

std::string to_text(const Attribute& attribute) {
  const Overloaded value{[](std::monostate) { return std::string(); },
                         [](const std::string& text) { return "=" + visa::quoted(text); },
                         [&](int32_t number) {
                           const size_t target = static_cast<uint32_t>(number);
                           return attribute.name == "Target" && target < target_names.size()
                                      ? "=" + visa::quoted(target_names[target])
                                      : fmt::format("={}", number);
                         }};
  return bare_or_quoted(attribute.name) + std::visit(value, attribute.value);
}

std::string to_text(const Names& names, const Instruction& instruction) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  std::string out;
  if (const Predication& predication = instruction.predication; predication.predicate != 0)
    out = fmt::format("({}{}{}) ", predication.inverted ? "!" : "",
                      names.of(Table::Predicate, predication.predicate),
                      combine_names[static_cast<size_t>(predication.combine)]);
  out += opcode.mnemonic;
  size_t option = 0;
  size_t operand = 0;
  for (auto mark = opcode.syntax.begin(); mark != opcode.syntax.end(); ++mark) {
    switch (*mark) {
    case '$':
      out += chosen(instruction, opcode.options[option++]).text;
      break;
    case '~':
      out += instruction.saturate ? ".sat" : "";
      break;
    case '@':
      out += fmt::format("(M{}{}, {})", instruction.execution.first_lane / 4 + 1,
                         instruction.execution.no_mask ? "_NM" : "", instruction.execution.lanes);
      break;
    case '%':
      out += operand_text(names, instruction, operand++);
      break;
    case '*':
      ++mark;
      out += operand_text(names, instruction, operand++);
      while (operand < instruction.operands.size())
        out += (*mark == ',' ? ", " : " ") + operand_text(names, instruction, operand++);
      break;
    default:
      out += *mark;
    }
  }
  return out;
}

std::string print_instruction(const Routine& routine, const Instruction& instruction) {
  check_instruction(routine, instruction);
  return to_text(Names(routine), instruction);
}

std::string print_text(const Program& program) {
  check_program(program);
  std::string out = fmt::format(".version {}\n", to_text(program.version));
  for (const Kernel& kernel : program.kernels) {
    const bool is_first = &kernel == &program.kernels.front();
    out += fmt::format("{}.kernel {}\n", is_first ? "" : "\n", visa::quoted(kernel.name));
    for (size_t index = 0; is_first && index < program.functions.size(); ++index)
      out += fmt::format(".funcdecl {}\n", visa::quoted(program.functions[index].name));
    print_routine(out, kernel);
  }
  for (const Routine& function : program.functions) {
    out += fmt::format("\n.global_function {}\n", visa::quoted(function.name));
    print_routine(out, function);
  }
  return out;
}

} // namespace tenon::visa
