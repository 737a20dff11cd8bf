#include "devices/visa/simulator/decoder.h"

#include <algorithm>
#include <cmath>

#include "devices/visa/simulator/thread.h"

namespace tenon::devices::visa {
namespace {

using isa::Opcode;
using isa::Table;
using isa::Type;

constexpr uint32_t state_bytes = 4; // Of a predicate, and of an element of a surface or sampler.

size_t index_of(Table table) {
  return static_cast<size_t>(table);
}

// A sign, three bits of exponent and four of fraction, with no denormals, infinities or NaNs.
float restricted_float(uint8_t bits) {
  const int exponent = bits >> 4 & 7;
  const float size = (bits & 0x7f) == 0 ? 0 : std::ldexp(16.0F + (bits & 15), exponent - 7);
  return (bits & 0x80) != 0 ? -size : size;
}

// Fills in the strides, in bytes.
Place shaped(Type type, isa::Modifier modifier, isa::Region region, uint32_t lanes,
             bool is_written) {
  if (type == Type::V || type == Type::UV || type == Type::VF || type == Type::Bool ||
      type == Type::BF)
    fault("variables of type {} are not simulated", isa::name_of(type));
  Place place{.kind = Place::Kind::Linear, .type = type, .modifier = modifier};
  if (lanes == 1)
    return place;
  constexpr uint8_t absent = isa::Region::absent;
  if (region.horizontal == absent || (is_written && region.horizontal == 0))
    fault("a region has no horizontal stride");
  place.horizontal = region.horizontal * isa::size_of(type);
  if (is_written)
    return place;
  if (region.width == 0 || region.width > lanes)
    fault("a region's width is not from 1 to the execution size");
  place.width = region.width;
  if (region.vertical == absent) {
    place.kind = Place::Kind::Scattered;
    return place;
  }
  place.vertical = region.vertical * isa::size_of(type);
  if (region.width == 1)
    place.horizontal = place.vertical;
  else if (region.width != lanes && place.vertical != place.width * place.horizontal)
    place.kind = Place::Kind::Rows;
  return place;
}

// Describes a Linear place as one row.
void make_row(Place& place, uint32_t lanes) {
  if (place.kind == Place::Kind::Linear)
    place.width = lanes;
}

void run_past_end(Thread& /*thread*/, const Step& /*step*/) {
  fault("the thread runs past the end of a subroutine");
}

} // namespace

Decoder::Decoder(Code& code) : code_(code), labels_(code.kernel.labels.size()) {
  code_.registers.assign(first_free_offset, junk);
  for (const Table table : isa::all_tables)
    stretches_[index_of(table)].resize(isa::first_id(table) + code_.kernel.rows(table).size());
  place_predefined();
  place_inputs();
  for (const Table table : isa::all_tables)
    place_variables(table);
}

Decoder::Stretch Decoder::allocate(uint64_t size) {
  const uint64_t offset = round_up(code_.registers.size(), size < isa::register_bytes ? 8 : 32);
  if (offset + size > max_register_file_bytes)
    fault("the variables take more than {} bytes", max_register_file_bytes);
  code_.registers.resize(offset + size, junk);
  const auto first = static_cast<uint32_t>(offset);
  return {first, static_cast<uint32_t>(size), first, static_cast<uint32_t>(size)};
}

// Those that stay without a place are not simulated.
void Decoder::place_predefined() {
  constexpr uint32_t group_id_x_variable = 3;
  constexpr uint32_t sr0_variable = 13;
  std::vector<Stretch>& general = stretches_[index_of(Table::General)];
  const auto fix = [&](uint32_t id, uint32_t offset, uint32_t size) {
    general[id] = {offset, size, offset, size};
  };
  fix(isa::r0_variable, 0, isa::register_bytes);
  for (uint32_t d = 0; d < 3; ++d)
    fix(group_id_x_variable + d, group_id_offsets[d], 4);
  fix(isa::hw_id_variable, hw_id_offset, 4);
  fix(isa::cr0_variable, cr0_offset, 4);
  fix(isa::ce0_variable, ce0_offset, 4);
  fix(sr0_variable, sr0_offset, 16);
}

void Decoder::place_inputs() {
  for (const isa::Input& input : code_.kernel.inputs) {
    const isa::Variable* variable = code_.kernel.find(input.table, input.id);
    if (variable == nullptr || input.id < isa::first_id(input.table) || variable->alias)
      fault("the input at offset {} is not a variable of its own", input.offset);
    const uint64_t size = input.table == Table::General
                              ? variable->bytes()
                              : uint64_t{variable->elements} * state_bytes;
    if (input.size != size || input.offset < 0 || input.offset + size > payload_bytes)
      fault("the input at offset {} has the wrong size, or lies outside the registers",
            input.offset);
    const auto offset = static_cast<uint32_t>(input.offset);
    stretches_[index_of(input.table)][input.id] = {offset, input.size, offset, input.size};
  }
}

void Decoder::place_variables(Table table) {
  for (uint32_t id = isa::first_id(table);
       const isa::Variable& variable : code_.kernel.rows(table)) {
    Stretch& placed = stretches_[index_of(table)][id++];
    if (placed.size != 0)
      continue;
    if (table == Table::Address) {
      placed = {code_.address_count, variable.elements};
      code_.address_count += std::min(variable.elements, max_lanes);
      placed.size = code_.address_count - placed.offset;
    } else if (table != Table::General) {
      placed =
          allocate(uint64_t{state_bytes} * (table == Table::Predicate ? 1 : variable.elements));
    } else if (!variable.alias) {
      placed = allocate(variable.bytes());
    } else if (variable.alias->variable < id - 1) {
      // Only the part that lies in the base can be used.
      const Stretch& base = stretches_[index_of(table)][variable.alias->variable];
      const uint32_t offset = std::min(variable.alias->offset, base.size);
      placed = {base.offset + offset,
                static_cast<uint32_t>(std::min<uint64_t>(variable.bytes(), base.size - offset)),
                base.root_offset, base.root_size};
    }
  }
}

const Decoder::Stretch& Decoder::stretch(Table table, uint32_t id) const {
  const std::vector<Stretch>& all = stretches_[index_of(table)];
  if (id >= all.size() || all[id].size == 0)
    fault("an operand {}", id < isa::first_id(table)
                               ? "is a predefined variable that is not simulated"
                               : "has no storage");
  return all[id];
}

uint32_t Decoder::inside(Table table, uint32_t id, uint64_t offset, uint64_t size) const {
  const Stretch& variable = stretch(table, id);
  if (offset + size > variable.size)
    fault("an operand reaches {} {} into a variable that has {}", offset + size,
          table == Table::Address ? "elements" : "bytes", variable.size);
  return variable.offset + offset;
}

Place Decoder::vector(size_t index, uint32_t lanes, bool is_written) {
  if (is<isa::General>(index))
    return general(operand<isa::General>(index), lanes, is_written);
  if (is<isa::Indirect>(index))
    return indirect(operand<isa::Indirect>(index), lanes, is_written);
  if (is<isa::Predicate>(index))
    return {.kind = Place::Kind::Predicate,
            .type = Type::Bool,
            .offset = predicate(operand<isa::Predicate>(index).id, lanes)};
  if (is<isa::State>(index)) {
    const auto& state = operand<isa::State>(index);
    return {.kind = Place::Kind::Linear,
            .horizontal = state_bytes,
            .offset = inside(state.table, state.id, uint64_t{state.element} * state_bytes,
                             uint64_t{lanes} * state_bytes)};
  }
  if (is_written)
    fault("operand {} cannot be written", index);
  return immediate(operand<isa::Immediate>(index), lanes);
}

Place Decoder::general(const isa::General& operand, uint32_t lanes, bool is_written) {
  if (operand.variable == isa::null_variable && is_written)
    return {};
  const Stretch& variable = stretch(Table::General, operand.variable);
  const Type type = code_.kernel.variable(operand.variable).type;
  const uint32_t size = isa::size_of(type);
  Place place = shaped(type, operand.modifier, operand.region, lanes, is_written);
  if (place.kind == Place::Kind::Scattered)
    fault("a region has no vertical stride");
  make_row(place, lanes);
  const uint32_t last =
      (lanes - 1) / place.width * place.vertical + (place.width - 1) * place.horizontal;
  place.offset = inside(
      Table::General, operand.variable,
      uint64_t{operand.row} * isa::register_bytes + uint64_t{operand.column} * size, last + size);
  if ((place.offset - variable.root_offset) % size != 0)
    fault("an alias is not aligned to its type");
  reads_mask_ |= variable.root_offset == ce0_offset;
  writes_modes_ |= is_written && variable.root_offset == cr0_offset;
  return place;
}

Place Decoder::indirect(const isa::Indirect& operand, uint32_t lanes, bool is_written) const {
  Place place = shaped(operand.type, operand.modifier, operand.region, lanes, is_written);
  make_row(place, lanes);
  const bool is_scattered = place.kind == Place::Kind::Scattered;
  place.kind = is_scattered ? Place::Kind::Scattered : Place::Kind::Indirect;
  place.offset =
      address(operand.address, operand.element, is_scattered ? divide_up(lanes, place.width) : 1);
  place.displacement = operand.offset;
  return place;
}

Place Decoder::immediate(const isa::Immediate& operand, uint32_t lanes) {
  Place place{.kind = Place::Kind::Linear, .type = operand.type};
  Bytes bytes(8);
  store(bytes.data(), operand.bits);
  if (operand.type == Type::V || operand.type == Type::UV) {
    place = {.kind = Place::Kind::Linear, .type = Type::W, .horizontal = 2};
    bytes.resize(16);
    for (uint32_t lane = 0; lane < 8; ++lane) {
      const int nibble = static_cast<int>(operand.bits >> 4 * lane & 15);
      store<int16_t>(&bytes[2 * lane], operand.type == Type::V ? (nibble ^ 8) - 8 : nibble);
    }
  } else if (operand.type == Type::VF) {
    place = {.kind = Place::Kind::Linear, .type = Type::F, .horizontal = 4};
    bytes.resize(16);
    for (uint32_t lane = 0; lane < 4; ++lane)
      store(&bytes[4 * lane], restricted_float(operand.bits >> 8 * lane));
  } else {
    place = shaped(operand.type, isa::Modifier::None, isa::Region::scalar(), 1, false);
  }
  if (lanes * place.horizontal > bytes.size())
    fault("a packed immediate has fewer elements than the instruction has lanes");
  place.offset = constant(bytes);
  return place;
}

uint32_t Decoder::constant(ByteView bytes) {
  const auto [entry, is_new] = constants_.try_emplace(Bytes(bytes.begin(), bytes.end()));
  if (is_new) {
    entry->second = allocate(bytes.size()).offset;
    std::ranges::copy(bytes, &code_.registers[entry->second]);
  }
  return entry->second;
}

uint32_t Decoder::predicate(uint32_t id, uint32_t lanes) const {
  const uint32_t offset = stretch(Table::Predicate, id).offset;
  const uint32_t elements = code_.kernel.variable(id, Table::Predicate).elements;
  if (instruction_->execution.first_lane + lanes > elements)
    fault("the instruction uses {} elements of a predicate that has {}",
          instruction_->execution.first_lane + lanes, elements);
  return offset;
}

Place Decoder::raw(size_t index, uint32_t bytes, bool may_be_null) const {
  const auto& data = operand<isa::Raw>(index);
  if (data.variable == isa::null_variable && may_be_null)
    return {};
  const uint32_t offset = inside(Table::General, data.variable, data.offset, bytes);
  if ((offset - stretch(Table::General, data.variable).root_offset) % isa::register_bytes != 0)
    fault("operand {} of a message does not start a register", index);
  return {.kind = Place::Kind::Linear,
          .type = code_.kernel.variable(data.variable).type,
          .offset = offset};
}

Place Decoder::surface(size_t index) {
  const uint32_t id = operand<isa::Surface>(index).id;
  if (id == isa::slm_surface)
    return immediate({Type::UD, slm_index}, 1);
  return {.kind = Place::Kind::Linear, .offset = stretch(Table::Surface, id).offset};
}

uint32_t Decoder::address(uint32_t id, uint32_t element, uint32_t count) const {
  return inside(Table::Address, id, element, count);
}

Place Decoder::pointed_at(size_t index, uint32_t& size) const {
  const auto& start = operand<isa::AddressOf>(index);
  const Stretch& variable = stretch(start.table, start.id);
  if (variable.root_offset >= hw_id_offset && variable.root_offset < first_free_offset)
    fault("the address of a predefined variable is taken");
  size = variable.root_size;
  return {.offset = variable.root_offset,
          .displacement =
              static_cast<int32_t>(variable.offset - variable.root_offset + start.offset)};
}

void Decoder::define_label() {
  const bool starts_subroutine = instruction_->opcode == Opcode::Subroutine;
  if (starts_subroutine && code_.subroutine_count++ != 0)
    code_.steps.push_back({.run = run_past_end, .instruction = number_ - 1});
  const uint32_t id = operand<isa::LabelRef>(0).id;
  if (id >= labels_.size() || labels_[id].subroutine != 0)
    fault("the label is defined twice, or not declared");
  labels_[id] = {static_cast<uint32_t>(code_.steps.size()), code_.subroutine_count,
                 starts_subroutine};
}

Step Decoder::begin_step() const {
  const auto& [lanes, first_lane, no_mask] = instruction_->execution;
  const uint32_t limit = no_mask ? max_lanes : machine().simd;
  if (!std::has_single_bit(lanes) || first_lane % lanes != 0 || first_lane + lanes > limit)
    fault("lanes {} to {} are not an aligned part of a thread with {}", first_lane,
          first_lane + lanes - 1, limit);
  const isa::Predication& predication = instruction_->predication;
  return {.lanes = lanes,
          .first_lane = first_lane,
          .no_mask = no_mask,
          .saturate = instruction_->saturate,
          .is_predicated = predication.predicate != 0,
          .is_inverted = predication.inverted,
          .combine = predication.combine,
          .predicate = predication.predicate != 0 ? predicate(predication.predicate, lanes) : 0,
          .instruction = number_};
}

void Decoder::decode(uint32_t number) {
  number_ = number;
  instruction_ = &code_.kernel.code[number];
  switch (instruction_->opcode) {
  case Opcode::Subroutine:
  case Opcode::Label:
    return define_label();
  case Opcode::File:
  case Opcode::Loc:
  case Opcode::LifetimeStart:
  case Opcode::LifetimeEnd:
  case Opcode::FenceSw:
  case Opcode::FenceLocal: // A group's threads take turns on one core.
  case Opcode::Yield:
    return;
  default:
    break;
  }

  reads_mask_ = writes_modes_ = false;
  Step step = begin_step();
  const isa::Family family = isa::info(instruction_->opcode).family;
  if (family == isa::Family::ControlFlow || family == isa::Family::Synchronisation)
    decode_control(*this, step);
  else if (family == isa::Family::Surface || family == isa::Family::Svm)
    decode_message(*this, step);
  else
    decode_arithmetic(*this, step);
  if (step.run == nullptr)
    fault("the simulator does not implement {}", isa::info(instruction_->opcode).mnemonic);

  const auto add = [&](Action run) { code_.steps.push_back({.run = run, .instruction = number}); };
  if (reads_mask_)
    add([](Thread& thread, const Step&) { store(thread.at(ce0_offset), thread.active()); });
  if (!instruction_->operands.empty() && is<isa::LabelRef>(instruction_->operands.size() - 1))
    branches_.push_back({static_cast<uint32_t>(code_.steps.size()), code_.subroutine_count});
  code_.steps.push_back(step);
  if (writes_modes_)
    add([](Thread& thread, const Step&) { thread.apply_modes(); });
}

uint32_t Decoder::target_of(const Branch& branch, size_t operand) const {
  const uint32_t number = code_.steps[branch.step].instruction;
  const isa::Instruction& instruction = code_.kernel.code[number];
  const uint32_t id = std::get<isa::LabelRef>(instruction.operands.at(operand)).id;
  const Label label = id < labels_.size() ? labels_[id] : Label();
  if (instruction.opcode == Opcode::Call && !label.starts_subroutine)
    fault("the label does not start a subroutine\n  at {}", code_.describe(number));
  if (instruction.opcode != Opcode::Call && label.subroutine != branch.subroutine)
    fault("the label is not in this subroutine\n  at {}", code_.describe(number));
  return label.step;
}

void Decoder::finish() {
  code_.steps.push_back({.run = run_past_end, .instruction = number_});
  for (const Branch& branch : branches_) {
    Step& step = code_.steps[branch.step];
    const isa::Instruction& instruction = code_.kernel.code[step.instruction];
    if (instruction.opcode != Opcode::Switchjmp) {
      step.detail = target_of(branch, 0);
      continue;
    }
    step.detail = code_.jump_tables.size();
    code_.jump_tables.push_back(instruction.operands.size() - 1);
    for (size_t operand = 1; operand < instruction.operands.size(); ++operand)
      code_.jump_tables.push_back(target_of(branch, operand));
  }
}

} // namespace tenon::devices::visa
