// Loads, stores and atomics, on surfaces and by 64-bit address.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "devices/visa/simulator/decoder.h"
#include "devices/visa/simulator/operands.h"

namespace tenon::devices::visa {
namespace {

using isa::Atomic;
using isa::Opcode;

// What a message has in each of a step's places. An atomic has sources in place of a base.
enum : uint8_t { surface_place, offsets_place, data_place, base_place, second_source_place };
constexpr uint8_t first_source_place = base_place;

// Intel's compiler marks pointers to local memory in these bits, which the hardware ignores.
constexpr uint32_t slm_tag_bits = 0xf0000000;

constexpr uint32_t oword_bytes = 16;

// How a lane's bytes lie in memory and in the data operand. It is a step's detail.
struct Layout {
  uint8_t size;      // Of an element in memory, and the alignment that it needs unless...
  bool is_unaligned; // ...it is a run of bytes.
  uint8_t elements;  // A bit for each that is accessed, from the lane's address on.
  uint8_t atomic;

  uint32_t slot() const { return std::max<uint32_t>(size, 4); } // What a lane takes of the data.
};

// Turns a message's offsets or addresses into the host's, checking each.
class Reach {
public:
  Reach(Thread& thread, const Step& step, std::string_view access)
      : memory_(thread.memory()), access_(access), has_surface_(step.places[surface_place]) {
    if (!has_surface_)
      return;
    surface_ = load<uint32_t>(thread.at(step.places[surface_place].offset));
    offset_mask_ = surface_ == slm_index ? ~slm_tag_bits : UINT32_MAX;
    if (surface_ == slm_index)
      bytes_ = memory_.local;
    else if (surface_ < memory_.surfaces.size())
      bytes_ = memory_.surfaces[surface_];
  }

  uint8_t* operator()(uint32_t lane, uint64_t address, uint32_t size, uint32_t alignment) {
    if (!fits(address, size) || (address & (alignment - 1)) != 0) [[unlikely]]
      look_again(lane, address, size, alignment);
    return bytes_.data() + offset_of(address);
  }

private:
  uint64_t offset_of(uint64_t address) const { return (address - origin_) & offset_mask_; }
  bool fits(uint64_t address, uint32_t size) const {
    return size <= bytes_.size() && offset_of(address) <= bytes_.size() - size;
  }

  void look_again(uint32_t lane, uint64_t address, uint32_t size, uint32_t alignment);

  const GroupMemory& memory_;
  std::string_view access_;
  bool has_surface_;
  uint32_t surface_ = 0;
  uint64_t offset_mask_ = UINT64_MAX;
  uint64_t origin_ = 0;
  ByteSpan bytes_;
};

void Reach::look_again(uint32_t lane, uint64_t address, uint32_t size, uint32_t alignment) {
  if (!has_surface_) {
    bytes_ = memory_.allocation_at(address);
    origin_ = reinterpret_cast<uintptr_t>(bytes_.data());
  }
  const bool is_inside = fits(address, size);
  if (is_inside && address % alignment == 0)
    return;
  const std::string what = fmt::format("lane {} {} {} bytes", lane, access_, size);
  if (!has_surface_ && bytes_.empty())
    fault("{} at address {:#x}, which lies in no allocation", what, address);
  const std::string where =
      !has_surface_
          ? "an allocation"
          : (surface_ == slm_index ? "local memory" : fmt::format("surface {}", surface_));
  if (!is_inside)
    fault("{} at offset {} of {}, which has {}", what, offset_of(address), where, bytes_.size());
  fault("{} at offset {} of {}, which is not a multiple of {}", what, offset_of(address), where,
        alignment);
}

// The data may overwrite them, so they are read first.
void read_addresses(Thread& thread, const Step& step, uint64_t base, Lanes<uint64_t>& addresses) {
  const uint8_t* offsets = thread.at(step.places[offsets_place].offset);
  for (size_t lane = 0; lane < step.lanes; ++lane)
    addresses[lane] = base + (step.places[surface_place] ? load<uint32_t>(offsets + 4 * lane)
                                                         : load<uint64_t>(offsets + 8 * lane));
}

// All lanes' first elements come first in the data, and each further element starts a register.
uint32_t element_pitch(const Layout& layout, uint32_t lanes) {
  return std::max(layout.slot() * lanes, isa::register_bytes);
}

template <class Element, bool is_store>
void scattered(Thread& thread, const Step& step) {
  const auto layout = std::bit_cast<Layout>(step.detail);
  const Place& base = step.places[base_place];
  Lanes<uint64_t> addresses;
  read_addresses(thread, step, base ? read_scalar(thread, base) : 0, addresses);
  Reach reach(thread, step, is_store ? "writes" : "reads");
  const uint32_t size = sizeof(Element) * std::bit_width(layout.elements);
  const uint32_t alignment = layout.is_unaligned ? 1 : sizeof(Element);
  const uint32_t pitch = element_pitch(layout, step.lanes);
  uint8_t* const data = thread.at(step.places[data_place].offset);
  constexpr size_t slot = std::max<size_t>(sizeof(Element), 4);
  for_each_lane(thread.enabled(step), [&](uint32_t lane) {
    uint8_t* const memory = reach(lane, addresses[lane], size, alignment);
    uint8_t* value = data + lane * slot;
    for_each_lane(layout.elements, [&](uint32_t element) {
      if constexpr (is_store) {
        store(memory + element * sizeof(Element), load<Element>(value));
      } else {
        std::memset(value, junk, slot);
        store(value, load<Element>(memory + element * sizeof(Element)));
      }
      value += pitch;
    });
  });
}

template <bool is_store>
Action scattered_action(uint32_t size) {
  constexpr std::array<Action, 4> actions{
      scattered<uint8_t, is_store>, scattered<uint16_t, is_store>, scattered<uint32_t, is_store>,
      scattered<uint64_t, is_store>};
  return actions[std::countr_zero(size)];
}

// It ignores the execution mask. The layout's `elements` is a number of owords here.
template <bool is_store>
void block(Thread& thread, const Step& step) {
  const auto layout = std::bit_cast<Layout>(step.detail);
  const bool counts_owords = step.places[surface_place] && !layout.is_unaligned;
  const uint64_t address =
      read_scalar(thread, step.places[base_place]) * (counts_owords ? oword_bytes : 1);
  const uint32_t size = layout.elements * oword_bytes;
  Reach reach(thread, step, is_store ? "writes" : "reads");
  uint8_t* memory = reach(0, address, size, layout.is_unaligned ? 4 : oword_bytes);
  uint8_t* data = thread.at(step.places[data_place].offset);
  std::memcpy(is_store ? memory : data, is_store ? data : memory, size);
}

template <class T>
double as_float(T bits) {
  if constexpr (sizeof(T) == 2)
    return std::bit_cast<_Float16>(bits);
  else
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, float, double>>(bits);
}

template <class T>
T updated(Atomic operation, T old, T first, T second) {
  using Signed = std::make_signed_t<T>;
  switch (operation) {
  case Atomic::Add:
    return old + first;
  case Atomic::Sub:
    return old - first;
  case Atomic::Inc:
    return old + 1;
  case Atomic::Dec:
    return old - 1;
  case Atomic::Min:
    return std::min(old, first);
  case Atomic::Max:
    return std::max(old, first);
  case Atomic::Cmpxchg:
    return old == second ? first : old;
  case Atomic::And:
    return old & first;
  case Atomic::Or:
    return old | first;
  case Atomic::Xor:
    return old ^ first;
  case Atomic::SignedMin:
    return std::min<Signed>(old, first);
  case Atomic::SignedMax:
    return std::max<Signed>(old, first);
  case Atomic::FloatMin:
    return as_float(first) < as_float(old) || std::isnan(as_float(old)) ? first : old;
  case Atomic::FloatMax:
    return as_float(first) > as_float(old) || std::isnan(as_float(old)) ? first : old;
  case Atomic::FloatCmpxchg: // Its sources are the other way round.
    return as_float(old) == as_float(first) ? second : old;
  default:
    return first;
  }
}

template <class T>
void atomic(Thread& thread, const Step& step) {
  const auto layout = std::bit_cast<Layout>(step.detail);
  Lanes<uint64_t> addresses;
  read_addresses(thread, step, 0, addresses);
  Reach reach(thread, step, "updates");
  for_each_lane(thread.enabled(step), [&](uint32_t lane) {
    const auto slot = [&](size_t place) {
      return thread.at(step.places[place].offset + lane * layout.slot());
    };
    const auto source = [&](size_t place) {
      return step.places[place] ? load<T>(slot(place)) : T{};
    };
    const T first = source(first_source_place);
    const T second = source(second_source_place);
    const std::atomic_ref cell(
        *reinterpret_cast<T*>(reach(lane, addresses[lane], sizeof(T), sizeof(T))));
    T old = cell.load();
    while (!cell.compare_exchange_weak(
        old, updated(static_cast<Atomic>(layout.atomic), old, first, second))) {
    }
    if (step.places[data_place]) {
      std::memset(slot(data_place), junk, layout.slot());
      store(slot(data_place), old);
    }
  });
}

// ---- Decoding ----

enum class Shape : uint8_t {
  Bytes,    // `element_bytes` at any address.
  Channels, // Up to four dwords.
  Blocks,   // `blocks` elements of `element_bytes`.
  Owords,
  Atomic,
};

constexpr uint8_t none = 0xff;

// The last four are numbers of operands. An atomic's two sources start at `base`.
struct Message {
  Opcode opcode;
  Shape shape;
  bool is_store;
  uint8_t surface, base, offsets, data;
};

constexpr std::array<Message, 15> messages{{
    {Opcode::GatherScaled, Shape::Bytes, false, 0, 1, 2, 3},
    {Opcode::ScatterScaled, Shape::Bytes, true, 0, 1, 2, 3},
    {Opcode::Gather4Scaled, Shape::Channels, false, 0, 1, 2, 3},
    {Opcode::Scatter4Scaled, Shape::Channels, true, 0, 1, 2, 3},
    {Opcode::OwordLd, Shape::Owords, false, 0, 1, none, 2},
    {Opcode::OwordLdUnaligned, Shape::Owords, false, 0, 1, none, 2},
    {Opcode::OwordSt, Shape::Owords, true, 0, 1, none, 2},
    {Opcode::DwordAtomic, Shape::Atomic, true, 0, 2, 1, 4},
    {Opcode::SvmGather, Shape::Blocks, false, none, none, 0, 1},
    {Opcode::SvmScatter, Shape::Blocks, true, none, none, 0, 1},
    {Opcode::SvmGather4Scaled, Shape::Channels, false, none, 0, 1, 2},
    {Opcode::SvmScatter4Scaled, Shape::Channels, true, none, 0, 1, 2},
    {Opcode::SvmBlockLd, Shape::Owords, false, none, 0, none, 1},
    {Opcode::SvmBlockSt, Shape::Owords, true, none, 0, none, 1},
    {Opcode::SvmAtomic, Shape::Atomic, true, none, 2, 0, 1},
}};

Layout layout_of(const Message& message, const isa::Instruction& instruction) {
  const uint8_t size = instruction.element_bytes;
  switch (message.shape) {
  case Shape::Bytes:
    return {size, true, 1};
  case Shape::Channels:
    return {4, false, instruction.channels};
  case Shape::Blocks:
    if (size == 1)
      return {instruction.blocks, true, 1};
    return {size, false, static_cast<uint8_t>(first_lanes(instruction.blocks))};
  case Shape::Owords:
    return {4,
            message.opcode == Opcode::OwordLdUnaligned ||
                (message.opcode == Opcode::SvmBlockLd &&
                 (instruction.flags & isa::block_unaligned) != 0),
            instruction.blocks};
  case Shape::Atomic:
    break;
  }
  return {size, false, 1, static_cast<uint8_t>(instruction.atomic)};
}

Place addressing(const Place& place, uint32_t size) {
  if (isa::size_of(integer_operand(place).type) != size)
    fault("this message's offsets or addresses must have {} bytes", size);
  return place;
}

void decode_atomic(Decoder& decoder, Step& step, const Message& message, const Layout& layout) {
  const Atomic operation = decoder.instruction().atomic;
  if (operation > Atomic::FloatCmpxchg || layout.size == 1)
    fault("the simulator does not implement this atomic operation");
  if (message.surface == none && step.lanes > 8)
    fault("svm_atomic has at most 8 lanes");
  const bool has_none = operation == Atomic::Inc || operation == Atomic::Dec;
  const bool has_two = operation == Atomic::Cmpxchg || operation == Atomic::FloatCmpxchg;
  const uint32_t bytes = layout.slot() * step.lanes;
  step.places[first_source_place] = decoder.raw(message.base, bytes, has_none);
  step.places[second_source_place] = decoder.raw(message.base + 1, bytes, !has_two);
  step.places[data_place] = decoder.raw(message.data, bytes, true);
  step.run = layout.size == 2 ? atomic<uint16_t>
                              : (layout.size == 4 ? atomic<uint32_t> : atomic<uint64_t>);
}

} // namespace

void decode_message(Decoder& decoder, Step& step) {
  const isa::Instruction& instruction = decoder.instruction();
  const auto* message = std::ranges::find(messages, instruction.opcode, &Message::opcode);
  if (message == messages.end())
    return;
  const Layout layout = layout_of(*message, instruction);
  if (!std::has_single_bit(layout.size) || layout.size > 8 || layout.elements == 0)
    fault("the message has no elements, or ones of a size that does not exist");
  step.detail = std::bit_cast<uint32_t>(layout);

  const uint32_t address_size = message->surface != none ? 4 : 8;
  if (message->surface != none)
    step.places[surface_place] = decoder.surface(message->surface);
  if (message->offsets != none)
    step.places[offsets_place] =
        addressing(decoder.raw(message->offsets, address_size * step.lanes), address_size);
  if (message->shape == Shape::Atomic)
    return decode_atomic(decoder, step, *message, layout);
  if (message->base != none)
    step.places[base_place] = addressing(decoder.scalar(message->base), address_size);

  if (message->shape == Shape::Owords) {
    step.places[data_place] = decoder.raw(message->data, layout.elements * oword_bytes);
    step.run = message->is_store ? block<true> : block<false>;
    return;
  }
  const uint32_t earlier = (std::popcount(layout.elements) - 1) * element_pitch(layout, step.lanes);
  step.places[data_place] = decoder.raw(message->data, earlier + layout.slot() * step.lanes);
  step.run = message->is_store ? scattered_action<true>(layout.size)
                               : scattered_action<false>(layout.size);
}

} // namespace tenon::devices::visa
