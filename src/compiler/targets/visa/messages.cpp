#include "compiler/targets/visa/messages.h"

#include "compiler/ir.h"

namespace tenon::compiler::visa {

using namespace llvm;
using code::Opcode;

namespace {

// A message has at least this many lanes, of which only some may be enabled.
constexpr uint8_t least_lanes = 8;
constexpr uint8_t fence_invalidates_l1 = 0x40;

// Operands of the calls.
constexpr unsigned surface_operand = 0;
constexpr unsigned address_operand = 1;
constexpr unsigned setting_operand = 2;
constexpr unsigned first_data_operand = 3;

int32_t surface_of(const CallInst& call) {
  return static_cast<int32_t>(constant_argument(call, surface_operand));
}

ArrayRef<Use> data_of(const CallInst& call) {
  return {call.arg_begin() + first_data_operand, call.arg_end()};
}

code::Type unsigned_type(const Type& type) {
  return type.isIntegerTy(64) ? code::Type::UQ : code::Type::UD;
}

} // namespace

// Each value for every lane, one value after the other, in whole registers.
Place MessageWriter::payload(ArrayRef<Use> rows, code::Execution execution) {
  const code::Type type = stored_type(*rows[0]->getType());
  if (rows.size() == 1 && !values_.is_uniform(rows[0])) {
    const Place place = values_.place_of(rows[0]);
    if (place.stride == code::size_of(type) && place.offset % code::register_bytes == 0)
      return place;
  }
  const uint32_t lanes = std::max(execution.lanes, least_lanes);
  const Place place = as_.registers(type, lanes * rows.size());
  for (const auto [row, value] : enumerate(rows))
    values_.copy(place.plus(row * lanes * place.stride), value, execution);
  return place;
}

code::Surface MessageWriter::select_surface(int32_t surface) {
  if (surface == local_surface)
    return {code::slm_surface};
  if (!surface_variable_)
    surface_variable_ = as_.declare(code::Table::Surface, 1);
  as_.add(
      Opcode::Movs, Assembler::once(),
      {code::State{code::Table::Surface, *surface_variable_}, immediate(code::Type::UD, surface)});
  return {*surface_variable_};
}

void MessageWriter::transfer(const CallInst& call, code::Execution execution, const Type& element,
                             unsigned count, Place data) {
  const bool is_load = operation_of(call) == Operation::Load;
  const int32_t surface = surface_of(call);
  const bool is_aligned = constant_argument(call, setting_operand) != 0;
  const unsigned bytes = element.getIntegerBitWidth() / 8;
  const Use& address = call.getOperandUse(address_operand);
  const code::Raw addresses =
      as_.raw(payload(address, execution), unsigned_type(*address->getType()));

  if (surface == no_surface) {
    const code::Raw raw = as_.raw(data, is_aligned ? stored_type(element) : code::Type::UB);
    code::Instruction& message =
        as_.add(is_load ? Opcode::SvmGather : Opcode::SvmScatter, execution, {addresses, raw});
    message.element_bytes = is_aligned ? bytes : 1;
    message.blocks = is_aligned ? count : bytes;
    return;
  }
  const std::vector<code::Operand> operands{select_surface(surface), immediate(code::Type::UD, 0),
                                            addresses, as_.raw(data, code::Type::D)};
  if (is_aligned && execution.lanes >= least_lanes)
    as_.add(is_load ? Opcode::Gather4Scaled : Opcode::Scatter4Scaled, execution, operands)
        .channels = maskTrailingOnes<uint8_t>(count);
  else
    as_.add(is_load ? Opcode::GatherScaled : Opcode::ScatterScaled, execution, operands)
        .element_bytes = bytes;
}

uint32_t MessageWriter::row_bytes(const Value& load) const {
  return (values_.is_uniform(&load) ? least_lanes : as_.lanes()) * sizeof(uint32_t);
}

void MessageWriter::load(const CallInst& call) {
  const unsigned count = constant_argument(call, first_data_operand);
  const bool is_uniform = values_.is_uniform(&call);
  code::Execution execution = as_.execution(is_uniform);
  if (is_uniform && count > 1)
    execution.lanes = least_lanes;
  Place data =
      as_.registers(stored_type(*call.getType()), std::max(execution.lanes, least_lanes) * count);
  transfer(call, execution, *call.getType(), count, data);
  if (is_uniform)
    data.stride = 0;
  values_.bind(call, data);
}

void MessageWriter::store(const CallInst& call) {
  const ArrayRef<Use> data = data_of(call);
  const code::Execution execution =
      as_.execution(data.size() == 1 && values_.is_uniform(data[0]) &&
                    values_.is_uniform(call.getOperand(address_operand)));
  transfer(call, execution, *data[0]->getType(), data.size(), payload(data, execution));
}

void MessageWriter::update(const CallInst& call) {
  const int32_t surface = surface_of(call);
  const auto atomic = static_cast<code::Atomic>(constant_argument(call, setting_operand));
  const code::Type type = exact_type(*call.getType(), atomic == code::Atomic::SignedMin ||
                                                          atomic == code::Atomic::SignedMax);
  const Place addresses = payload(call.getOperandUse(address_operand), as_.masked());
  std::array<Place, 2> sources;
  for (auto [source, value] : zip(sources, data_of(call)))
    source = payload(value, as_.masked());
  const Place result = call.use_empty() ? Place() : values_.place_of(&call);

  // Those by address take 8 lanes at a time.
  const uint8_t lanes = surface == no_surface ? least_lanes : as_.lanes();
  for (uint8_t first = 0; first < as_.lanes(); first += lanes) {
    const auto part = [&](Place place, code::Type part_type) {
      return place == Place() ? code::Raw() : as_.raw(place.plus(first * place.stride), part_type);
    };
    code::Instruction& message =
        surface == no_surface
            ? as_.add(Opcode::SvmAtomic, {lanes, first},
                      {part(addresses, code::Type::UQ), part(result, type), part(sources[0], type),
                       part(sources[1], type)})
            : as_.add(Opcode::DwordAtomic, {lanes, first},
                      {select_surface(surface), part(addresses, code::Type::UD),
                       part(sources[0], type), part(sources[1], type), part(result, type)});
    message.atomic = atomic;
    message.element_bytes = code::size_of(type);
  }
}

void MessageWriter::fence(uint32_t flags) {
  if ((flags & local_fence) != 0 && machine_.has_local_fence)
    as_.add(Opcode::FenceLocal).flags = code::fence_commit;
  else if ((flags & local_fence) != 0)
    as_.add(Opcode::FenceSw);
  // A machine with fences of two kinds has a cache in front of global memory.
  if ((flags & ~local_fence) != 0)
    as_.add(Opcode::FenceGlobal).flags =
        code::fence_commit | (machine_.has_local_fence ? fence_invalidates_l1 : 0);
}

} // namespace tenon::compiler::visa
