#include "compiler/targets/visa/assembler.h"

namespace tenon::compiler::visa {

using namespace code;

Place Assembler::scalar(Type type) {
  const Alignment alignment = size_of(type) == 8 ? Alignment::Qword : Alignment::Dword;
  return {kernel_.declare(Table::General, {.type = type, .alignment = alignment})};
}

Place Assembler::registers(Type type, uint32_t elements) {
  return {kernel_.declare(Table::General,
                          {.type = type, .elements = elements, .alignment = Alignment::Hword}),
          0, size_of(type)};
}

uint32_t Assembler::new_predicate() {
  if (predicates_used_ < predicate_count)
    declare(Table::Predicate, lanes_);
  return first_id(Table::Predicate) + predicates_used_++ % predicate_count;
}

uint32_t Assembler::typed(uint32_t variable, Type type) {
  const Variable& whole = kernel_.variable(variable);
  if (whole.type == type)
    return variable;
  uint32_t& alias = aliases_[{variable, type}];
  if (alias == null_variable)
    alias = kernel_.declare(Table::General,
                            {.type = type,
                             .elements = static_cast<uint32_t>(whole.bytes() / size_of(type)),
                             .alignment = whole.alignment,
                             .alias = Alias{variable, 0}});
  return alias;
}

General Assembler::general(Place place, Type type, Region region) {
  return {typed(place.variable, type), place.offset / register_bytes,
          place.offset % register_bytes / size_of(type), region};
}

General Assembler::source(Place place, Type type, Modifier modifier) {
  General operand = general(place, type, Region::strided(place.stride / size_of(type)));
  operand.modifier = modifier;
  return operand;
}

General Assembler::destination(Place place, Type type) {
  return general(place, type, Region::destination(std::max(place.stride / size_of(type), 1U)));
}

Instruction& Assembler::add(Opcode opcode, Execution execution, std::vector<Operand> operands) {
  return kernel_.code.emplace_back(
      Instruction{.opcode = opcode, .execution = execution, .operands = std::move(operands)});
}

Instruction& Assembler::compute(Opcode opcode, Place result, Type type,
                                std::vector<Operand> sources) {
  sources.insert(sources.begin(), destination(result, type));
  return add(opcode, execution(result.is_uniform()), std::move(sources));
}

} // namespace tenon::compiler::visa
