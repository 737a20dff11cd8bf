// Declares a kernel's variables and appends its instructions.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

// Where the lanes' values lie, in bytes. One narrower than a dword has a dword to itself, whose
// other bytes are arbitrary, and a truth value is a dword of zeros or ones.
struct Place {
  uint32_t variable = code::null_variable;
  uint32_t offset = 0;
  uint32_t stride = 0; // 0 if all lanes share one value.

  bool is_uniform() const { return stride == 0; }
  Place plus(uint32_t bytes) const { return {variable, offset + bytes, stride}; }
  bool operator==(const Place&) const = default;
};

class Assembler {
public:
  // A predicate's id has 12 bits, so ids come round again after this many.
  static constexpr uint32_t predicate_count = 4000;

  Assembler(code::Kernel& kernel, unsigned lanes) : kernel_(kernel), lanes_(lanes) {}

  uint8_t lanes() const { return lanes_; }
  code::Execution masked() const { return {lanes_}; }
  code::Execution unmasked() const { return {lanes_, 0, true}; }
  static code::Execution once() { return {1, 0, true}; }
  code::Execution execution(bool is_uniform) const { return is_uniform ? once() : masked(); }

  Place scalar(code::Type type);
  // Starts at a register, as messages need.
  Place registers(code::Type type, uint32_t elements);
  Place temporary(code::Type type, bool is_uniform) {
    return is_uniform ? scalar(type) : registers(type, lanes_);
  }
  uint32_t new_predicate();
  uint32_t declare(code::Table table, uint32_t elements) {
    return kernel_.declare(table, {.elements = elements});
  }
  uint32_t new_label() { return kernel_.add_label(); }

  // Operands that see the place's bytes as a type.
  code::General source(Place place, code::Type type, code::Modifier modifier = {});
  code::General destination(Place place, code::Type type);
  code::Raw raw(Place place, code::Type type) {
    return {typed(place.variable, type), place.offset};
  }

  code::Instruction& add(code::Opcode opcode, code::Execution execution = {},
                         std::vector<code::Operand> operands = {});
  // For as many lanes as the place has.
  code::Instruction& compute(code::Opcode opcode, Place result, code::Type type,
                             std::vector<code::Operand> sources);

private:
  uint32_t typed(uint32_t variable, code::Type type);
  code::General general(Place place, code::Type type, code::Region region);

  code::Kernel& kernel_;
  uint8_t lanes_;
  uint32_t predicates_used_ = 0;
  std::map<std::pair<uint32_t, code::Type>, uint32_t> aliases_;
};

} // namespace tenon::compiler::visa
