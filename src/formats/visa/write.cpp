#include <algorithm>
#include <bit>
#include <functional>
#include <unordered_map>

#include "formats/visa/encoding.h"
#include "formats/visa/format.h"
#include "formats/visa/structure.h"

namespace tenon::visa {
namespace {

class Output {
public:
  void put(uint64_t value, int size) {
    for (int index = 0; index < size; ++index)
      bytes.push_back(static_cast<uint8_t>(value >> 8 * index));
  }

  // For the values that check_program cannot know.
  void put_checked(uint64_t value, int size, std::string_view what) {
    if (value >> 8 * size != 0)
      refuse("{} is {}, which does not fit in {} bytes", what, value, size);
    put(value, size);
  }

  template <class Range>
  void append(const Range& range) {
    bytes.insert(bytes.end(), range.begin(), range.end());
  }

  Bytes bytes;
};

template <class Range, class Value>
uint8_t position_in(const Range& range, Value value) {
  return std::ranges::find(range, value) - range.begin();
}

uint16_t encode(Region region) {
  return position_in(region_values, region.vertical) |
         position_in(region_values, region.width) << 4 |
         position_in(region_values, region.horizontal) << 8;
}

struct Body {
  Bytes bytes;
  size_t inputs_at = 0;
};

// The order of the strings and labels follows from the text alone, so that a binary survives the
// trip through text byte for byte.
class RoutineWriter {
public:
  RoutineWriter(const Routine& routine, bool is_kernel, Version version)
      : routine_(routine), names_(routine), is_kernel_(is_kernel), version_(version),
        label_ids_(routine.labels.size(), unnumbered) {}

  Body write() {
    intern(routine_.name);
    intern(std::string(output_name_attribute));
    // Symbols come early, as calls have only 16 bits for them.
    for (const Instruction& instruction : routine_.code)
      for (const Operand& operand : instruction.operands)
        if (const auto* symbol = std::get_if<Symbol>(&operand))
          intern(symbol->name);

    std::array<Output, all_tables.size()> tables;
    for (const Table table : all_tables)
      write_table(tables[static_cast<size_t>(table)], table);
    Output attributes;
    write_routine_attributes(attributes);
    for (const Instruction& instruction : routine_.code)
      write_instruction(instruction);
    Output labels;
    write_labels(labels);

    Output body;
    body.put(string_ids_.size(), 4);
    body.append(strings_);
    body.put(0, 4); // The name's string.
    for (const Table table : all_tables) {
      if (table == Table::Sampler)
        body.append(labels.bytes);
      body.append(tables[static_cast<size_t>(table)].bytes);
    }
    const size_t inputs_at = body.bytes.size();
    if (is_kernel_)
      write_inputs(body);
    body.put_checked(code_.bytes.size(), 4, "the code's size");
    body.put_checked(body.bytes.size() + (is_kernel_ ? 4 : 6) + attributes.bytes.size(), 4,
                     "the code's offset");
    if (!is_kernel_) {
      body.put(routine_.integer_attribute("ArgSize").value_or(0), 1);
      body.put(routine_.integer_attribute("RetValSize").value_or(0), 1);
    }
    body.append(attributes.bytes);
    body.append(code_.bytes);
    return {std::move(body.bytes), inputs_at};
  }

private:
  static constexpr uint32_t unnumbered = UINT32_MAX;

  uint32_t intern(const std::string& text) {
    const auto [entry, is_new] = string_ids_.try_emplace(text, string_ids_.size());
    if (is_new)
      strings_.append(text.c_str(), text.size() + 1);
    return entry->second;
  }

  void write_attribute(Output& out, const Attribute& attribute) {
    out.put(intern(attribute.name), 4);
    std::visit(Overloaded{[&](std::monostate) { out.put(0, 1); },
                          [&](int32_t value) {
                            out.put(4, 1);
                            out.put(value, 4);
                          },
                          [&](const std::string& value) {
                            out.put(value.size(), 1);
                            out.append(value);
                          }},
               attribute.value);
  }

  void write_routine_attributes(Output& out) {
    const bool lacks_name = routine_.attribute(output_name_attribute) == nullptr;
    out.put(routine_.attributes.size() + (lacks_name ? 1 : 0), 2);
    if (lacks_name) {
      // The finaliser makes file names of it, to which it adds suffixes.
      std::string name = routine_.name.substr(0, 200);
      std::ranges::replace_if(name, std::not_fn(is_identifier_character), '_');
      write_attribute(out, {std::string(output_name_attribute), name});
    }
    for (const Attribute& attribute : routine_.attributes)
      write_attribute(out, attribute);
  }

  void write_table(Output& out, Table table) {
    out.put(routine_.rows(table).size(), info(table).count_bytes);
    for (uint32_t id = first_id(table); const Variable& variable : routine_.rows(table)) {
      out.put(intern(names_.stored(table, id++)), 4);
      if (table == Table::General)
        out.put(static_cast<int>(variable.type) | static_cast<int>(variable.alignment) << 4, 1);
      out.put(variable.elements, 2);
      if (table == Table::General) {
        const Alias alias = variable.alias.value_or(Alias{});
        out.put(alias.variable, 4);
        out.put(alias.offset, 2);
        out.put(0, 1); // The base is not of file scope.
      }
      out.put(variable.attributes.size(), 1);
      for (const Attribute& attribute : variable.attributes)
        write_attribute(out, attribute);
    }
  }

  void write_labels(Output& out) {
    std::vector<bool> is_subroutine(routine_.labels.size());
    for (const Instruction& instruction : routine_.code)
      if (instruction.opcode == Opcode::Subroutine)
        is_subroutine[std::get<LabelRef>(instruction.operands[0]).id] = true;
    out.put(label_order_.size(), 2);
    for (const uint32_t id : label_order_) {
      out.put(intern(names_.of_label(id)), 4);
      out.put(is_subroutine[id] ? 1 : 0, 1);
      out.put(0, 1); // Attributes.
    }
  }

  void write_inputs(Output& out) const {
    out.put(routine_.inputs.size(), 4);
    for (const Input& input : routine_.inputs) {
      out.put(position_in(encoding::input_tables, input.table) |
                  input.implicit_kind << encoding::implicit_kind_shift,
              1);
      out.put(input.id, 4);
      out.put(input.offset, 2);
      out.put(input.size, 2);
    }
  }

  void write_instruction(const Instruction& instruction) {
    const OpcodeInfo& opcode = info(instruction.opcode);
    const Execution& execution = instruction.execution;
    const Predication& predication = instruction.predication;
    const uint8_t mask =
        execution.first_lane / 4 << 4 | (execution.no_mask ? encoding::no_mask : 0);
    code_.put(opcode.code, 1);
    for (const Field& field : opcode.fields) {
      uint16_t bits = field.constant;
      for (const uint8_t option : field.options)
        bits |= chosen(instruction, opcode.options[option]).code;
      switch (field.kind) {
      case Field::Kind::Execution:
        code_.put(mask | std::countr_zero(execution.lanes), 1);
        break;
      case Field::Kind::ShortExecution:
        code_.put(mask | position_in(encoding::short_execution_sizes, execution.lanes), 1);
        break;
      case Field::Kind::Predication:
        bits = predication.predicate | (predication.inverted ? encoding::inverted : 0) |
               static_cast<int>(predication.combine) << encoding::combine_shift;
        code_.put(predication.predicate != 0 ? bits : 0, 2);
        break;
      case Field::Kind::Bits:
        code_.put(bits, field.bytes);
        break;
      case Field::Kind::SamplerBits:
        version_ == Version::V3_6 ? code_.put(encoding::pack_sampler_bits(bits), 1)
                                  : code_.put(bits, 2);
        break;
      case Field::Kind::Operand:
        write_operand(instruction, field.operand, field);
        break;
      case Field::Kind::RepeatCount:
        code_.put(instruction.operands.size() - opcode.operands.size() + 1, 1);
        break;
      case Field::Kind::Repeated:
        for (size_t index = opcode.operands.size() - 1; index < instruction.operands.size();
             ++index)
          write_operand(instruction, index, field);
        break;
      }
    }
  }

  void write_general(const General& operand, uint8_t modifier) {
    code_.put(encoding::general | modifier << encoding::modifier_shift, 1);
    code_.put(operand.variable, 4);
    code_.put(operand.row, 1);
    code_.put(operand.column, 1);
    code_.put(encode(operand.region), 2);
  }

  void write_state(const State& operand) {
    code_.put(encoding::state, 1);
    code_.put(position_in(encoding::state_tables, operand.table), 1);
    code_.put(operand.id, 2);
    code_.put(operand.element, 1);
  }

  void write_operand(const Instruction& instruction, size_t index, const Field& field) {
    const OperandInfo& slot = info(instruction.opcode).operand(index);
    const auto modifier = [&](Modifier own) {
      return index == 0 && instruction.saturate ? encoding::saturate_modifier
                                                : static_cast<uint8_t>(own);
    };
    const Overloaded write{
        [&](const General& operand) { write_general(operand, modifier(operand.modifier)); },
        [&](const Immediate& operand) {
          code_.put(encoding::immediate, 1);
          code_.put(static_cast<int>(operand.type), 1);
          code_.put(operand.bits, size_of(operand.type) == 8 ? 8 : 4);
        },
        [&](const Address& operand) {
          code_.put(encoding::address, 1);
          code_.put(operand.address, 2);
          code_.put(operand.element, 1);
          code_.put(std::countr_zero(operand.width), 1);
        },
        [&](const AddressOf& operand) {
          if (operand.table != Table::General)
            return write_state({operand.table, operand.id, operand.offset / 4});
          const uint32_t size = size_of(routine_.variable(operand.id).type);
          write_general(
              {operand.id, operand.offset / register_bytes, operand.offset % register_bytes / size},
              0);
        },
        [&](const Indirect& operand) {
          code_.put(encoding::indirect | modifier(operand.modifier) << encoding::modifier_shift, 1);
          code_.put(operand.address, 2);
          code_.put(operand.element, 1);
          code_.put(operand.offset, 2);
          code_.put(static_cast<int>(operand.type), 1);
          code_.put(encode(operand.region), 2);
        },
        [&](const Predicate& operand) {
          code_.put(encoding::predicate, 1);
          code_.put(operand.id, 2);
        },
        [&](const State& operand) { write_state(operand); },
        [&](const Raw& operand) {
          code_.put(operand.variable, 4);
          code_.put(operand.offset, 2);
        },
        [&](const Surface& operand) { code_.put(operand.id, 1); },
        [&](const Sampler& operand) { code_.put(operand.id, 1); },
        [&](const LabelRef& operand) {
          if (label_ids_[operand.id] == unnumbered) {
            label_ids_[operand.id] = label_order_.size();
            label_order_.push_back(operand.id);
          }
          code_.put(label_ids_[operand.id], 2);
        },
        [&](const Symbol& operand) {
          code_.put_checked(intern(operand.name), slot.bytes, "the number of a function's name");
        },
        [&](const Number& operand) { code_.put(operand.value, slot.bytes); },
        [&](const Whole& operand) {
          code_.put(static_cast<int>(operand.table) << 4 | field.constant, 1);
          code_.put(operand.id, 4);
        }};
    std::visit(write, instruction.operands[index]);
  }

  const Routine& routine_;
  const Names names_;
  const bool is_kernel_;
  const Version version_;
  std::string strings_;
  std::unordered_map<std::string, uint32_t> string_ids_;
  std::vector<uint32_t> label_ids_; // In the binary, where labels are in order of first mention.
  std::vector<uint32_t> label_order_;
  Output code_;
};

// `bodies` are the kernels' and then the functions', and lie one after another from `offset`.
Bytes write_header(const Program& program, const std::vector<Body>& bodies, uint64_t offset) {
  constexpr uint8_t global_linkage = 2;
  const bool is_old = program.version == Version::V3_6;
  Output out;
  out.append(encoding::magic);
  out.put(is_old ? 3 : 4, 1);
  out.put(is_old ? 6 : 1, 1);
  auto body = bodies.begin();
  for (const bool is_kernel : {true, false}) {
    const std::vector<Routine>& routines = is_kernel ? program.kernels : program.functions;
    if (!is_kernel)
      out.put(0, 2); // Variables of file scope.
    out.put(routines.size(), 2);
    for (const Routine& routine : routines) {
      if (!is_kernel)
        out.put(global_linkage, 1);
      out.put(routine.name.size(), is_old ? 1 : 2);
      out.append(routine.name);
      out.put_checked(offset, 4, "a routine's offset");
      out.put_checked(body->bytes.size(), 4, "a routine's size");
      if (is_kernel)
        out.put_checked(offset + body->inputs_at, 4, "the inputs' offset");
      out.put(0, is_kernel ? 5 : 4); // Two tables of relocations, and a kernel's finished code.
      offset += (body++)->bytes.size();
    }
  }
  return std::move(out.bytes);
}

} // namespace

Bytes write_binary(const Program& program) {
  check_program(program);
  std::vector<Body> bodies;
  for (const bool is_kernel : {true, false})
    for (const Routine& routine : is_kernel ? program.kernels : program.functions)
      bodies.push_back(RoutineWriter(routine, is_kernel, program.version).write());
  Bytes file = write_header(program, bodies, write_header(program, bodies, 0).size());
  for (const Body& body : bodies)
    file.insert(file.end(), body.bytes.begin(), body.bytes.end());
  return file;
}

} // namespace tenon::visa
