// Gives a kernel's variables their places, and resolves the operands of its instructions.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "devices/visa/simulator/code.h"

namespace tenon::devices::visa {

class Decoder {
public:
  explicit Decoder(Code& code);

  const Machine& machine() const { return code_.machine; }
  const isa::Instruction& instruction() const { return *instruction_; }

  // Appends the instruction's steps to the code.
  void decode(uint32_t number);
  // Sets each branch's `detail` to its target or, for switchjmp, to its place in the jump tables.
  void finish();

  // These take the number of one of the current instruction's operands.
  template <class Class>
  const Class& operand(size_t index) const {
    const auto* found = std::get_if<Class>(&instruction_->operands.at(index));
    if (found == nullptr)
      fault("operand {} is of a class that is not simulated in this place", index);
    return *found;
  }
  template <class Class>
  bool is(size_t index) const {
    return std::holds_alternative<Class>(instruction_->operands.at(index));
  }
  Place source(size_t index) { return vector(index, instruction_->execution.lanes, false); }
  Place destination(size_t index) { return vector(index, instruction_->execution.lanes, true); }
  Place scalar(size_t index) { return vector(index, 1, false); }
  // A message's data. It is of Kind::None for %null, which is a fault unless it `may_be_null`.
  Place raw(size_t index, uint32_t bytes, bool may_be_null = false) const;
  // The dword that holds its binding-table index.
  Place surface(size_t index);
  // The number of its first element.
  uint32_t address(uint32_t id, uint32_t element, uint32_t count) const;
  // The variable that an `&` operand points into has `size` bytes at the place's offset.
  Place pointed_at(size_t index, uint32_t& size) const;

private:
  // Bytes of the register file.
  struct Stretch {
    uint32_t offset = 0;
    uint32_t size = 0;
    uint32_t root_offset = 0; // Of the variable that it is an alias of, or its own.
    uint32_t root_size = 0;
  };

  struct Label {
    uint32_t step = 0;
    uint32_t subroutine = 0; // Counted from 1; 0 until the label has been seen.
    bool starts_subroutine = false;
  };

  struct Branch {
    uint32_t step;
    uint32_t subroutine;
  };

  Stretch allocate(uint64_t size);
  void place_predefined();
  void place_inputs();
  void place_variables(isa::Table table);
  const Stretch& stretch(isa::Table table, uint32_t id) const;
  uint32_t inside(isa::Table table, uint32_t id, uint64_t offset, uint64_t size) const;

  Place vector(size_t index, uint32_t lanes, bool is_written);
  Place general(const isa::General& operand, uint32_t lanes, bool is_written);
  Place indirect(const isa::Indirect& operand, uint32_t lanes, bool is_written) const;
  Place immediate(const isa::Immediate& operand, uint32_t lanes);
  uint32_t predicate(uint32_t id, uint32_t lanes) const;
  uint32_t constant(ByteView bytes);

  void define_label();
  Step begin_step() const;
  uint32_t target_of(const Branch& branch, size_t operand) const;

  Code& code_;
  std::array<std::vector<Stretch>, isa::all_tables.size()> stretches_; // By table and id.
  std::map<Bytes, uint32_t> constants_;
  std::vector<Label> labels_;
  std::vector<Branch> branches_;

  const isa::Instruction* instruction_ = nullptr;
  uint32_t number_ = 0;
  bool reads_mask_ = false;
  bool writes_modes_ = false;
};

// Each family fills in the step's action, places and detail, and leaves `run` null for an opcode
// that it does not simulate.
void decode_arithmetic(Decoder& decoder, Step& step);
void decode_control(Decoder& decoder, Step& step);
void decode_message(Decoder& decoder, Step& step);

} // namespace tenon::devices::visa
