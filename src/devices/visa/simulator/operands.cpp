#include "devices/visa/simulator/operands.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace tenon::devices::visa {
namespace {

using isa::Modifier;
using isa::Type;

// Loops over this many adjacent lanes become vector code.
constexpr uint32_t block = 8;

uint8_t* follow(Thread& thread, const Place& place, uint32_t lane) {
  const uint32_t row = lane / place.width;
  const bool is_scattered = place.kind == Place::Kind::Scattered;
  const Pointer& pointer = thread.pointer(place.offset + (is_scattered ? row : 0));
  if (pointer.size == 0)
    fault("lane {} uses an address that has not been set", lane);
  const auto offset =
      static_cast<int16_t>(pointer.offset + place.displacement + row * place.vertical +
                           lane % place.width * place.horizontal);
  const uint32_t size = isa::size_of(place.type);
  if (offset < 0 || offset + size > pointer.size)
    fault("lane {} reaches {} bytes at offset {} of a variable that has {}", lane, size, offset,
          pointer.size);
  if (offset % size != 0)
    fault("lane {} reaches {} bytes at offset {} of a variable, which is misaligned", lane, size,
          offset);
  return thread.at(pointer.variable + offset);
}

uint8_t* element(Thread& thread, const Place& place, uint32_t lane) {
  if (place.kind != Place::Kind::Rows)
    return follow(thread, place, lane);
  return thread.at(place.offset + lane / place.width * place.vertical +
                   lane % place.width * place.horizontal);
}

// NOLINTBEGIN(bugprone-signed-char-misuse): a signed byte is meant to be extended
template <class Stored, class Value>
void read_as(Thread& thread, const Place& place, uint32_t lanes, Mask enabled,
             Value* __restrict values) {
  if (place.kind != Place::Kind::Linear) [[unlikely]] {
    for (uint32_t lane = 0; lane < lanes; ++lane)
      values[lane] = (enabled >> lane & 1) != 0 ? load<Stored>(element(thread, place, lane)) : 0;
    return;
  }
  const uint8_t* first = thread.at(place.offset);
  const size_t stride = place.horizontal;
  if (stride == 0) {
    const auto value = static_cast<Value>(load<Stored>(first));
    for (uint32_t lane = 0; lane < lanes; lane += block)
      std::fill_n(values + lane, block, value);
  } else if (stride == sizeof(Stored) && lanes >= block) {
    for (size_t start = 0; start < lanes; start += block)
      for (size_t lane = start; lane < start + block; ++lane)
        values[lane] = load<Stored>(first + lane * sizeof(Stored));
  } else {
    for (size_t lane = 0; lane < lanes; ++lane)
      values[lane] = load<Stored>(first + lane * stride);
  }
}
// NOLINTEND(bugprone-signed-char-misuse)

template <class Stored, class Value>
void write_as(Thread& thread, const Place& place, uint32_t lanes, Mask enabled,
              const Value* __restrict values) {
  if (place.kind != Place::Kind::Linear) [[unlikely]] {
    for_each_lane(place ? enabled : 0, [&](uint32_t lane) {
      store(element(thread, place, lane), static_cast<Stored>(values[lane]));
    });
    return;
  }
  uint8_t* first = thread.at(place.offset);
  const size_t stride = place.horizontal;
  if (stride == sizeof(Stored) && lanes >= block && enabled == first_lanes(lanes)) {
    for (size_t start = 0; start < lanes; start += block)
      for (size_t lane = start; lane < start + block; ++lane)
        store(first + lane * sizeof(Stored), static_cast<Stored>(values[lane]));
  } else {
    for_each_lane(enabled, [&](uint32_t lane) {
      store(first + lane * stride, static_cast<Stored>(values[lane]));
    });
  }
}

void read_integers(Thread& thread, const Place& place, uint32_t lanes, Mask enabled,
                   uint64_t* values) {
  switch (place.type) {
  case Type::UB:
    return read_as<uint8_t>(thread, place, lanes, enabled, values);
  case Type::B:
    return read_as<int8_t>(thread, place, lanes, enabled, values);
  case Type::UW:
    return read_as<uint16_t>(thread, place, lanes, enabled, values);
  case Type::W:
    return read_as<int16_t>(thread, place, lanes, enabled, values);
  case Type::UD:
    return read_as<uint32_t>(thread, place, lanes, enabled, values);
  case Type::D:
    return read_as<int32_t>(thread, place, lanes, enabled, values);
  default:
    return read_as<uint64_t>(thread, place, lanes, enabled, values);
  }
}

template <class T>
T modified(const Place& place, T value) {
  if (place.modifier == Modifier::Not)
    return ~value;
  const bool is_absolute = place.modifier != Modifier::Negate;
  if (is_absolute && is_signed(place.type) && static_cast<int64_t>(value) < 0)
    value = -value;
  return place.modifier == Modifier::Abs ? value : -value;
}

// The result converts exactly, so the conversion's own idea of rounding does not matter.
_Float16 round_to_half(double value) {
  constexpr double largest = 65504;
  if (!std::isfinite(value) || value == 0)
    return static_cast<_Float16>(value);
  const double unit = std::ldexp(1.0, std::max(std::ilogb(value) - 10, -24));
  double rounded = std::nearbyint(value / unit) * unit;
  if (std::abs(rounded) > largest) {
    const int mode = std::fegetround();
    const bool grows = mode == FE_TONEAREST || mode == (value > 0 ? FE_UPWARD : FE_DOWNWARD);
    rounded = std::copysign(grows ? HUGE_VAL : largest, value);
  }
  return static_cast<_Float16>(rounded);
}

} // namespace

Place integer_operand(const Place& place) {
  if (isa::is_float(place.type) || place.type == Type::Bool)
    fault("an operand must be an integer");
  return place;
}

bool is_signed(Type type) {
  return type == Type::B || type == Type::W || type == Type::D || type == Type::Q;
}

void read(Thread& thread, const Place& place, uint32_t lanes, Mask enabled,
          Lanes<uint64_t>& values) {
  read_integers(thread, place, lanes, enabled, values.data());
  if (place.modifier != Modifier::None)
    for (uint32_t lane = 0; lane < lanes; ++lane)
      values[lane] = modified(place, values[lane]);
}

void read(Thread& thread, const Place& place, uint32_t lanes, Mask enabled, Lanes<Wide>& values) {
  Lanes<uint64_t> bits;
  read_integers(thread, place, lanes, enabled, bits.data());
  const bool is_unsigned = place.type == Type::UQ;
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    const Wide value = is_unsigned ? Wide{bits[lane]} : Wide{static_cast<int64_t>(bits[lane])};
    values[lane] = place.modifier == Modifier::None ? value : modified(place, value);
  }
}

void read(Thread& thread, const Place& place, uint32_t lanes, Mask enabled, Lanes<double>& values) {
  if (place.type == Type::F)
    read_as<float>(thread, place, lanes, enabled, values.data());
  else if (place.type == Type::DF)
    read_as<double>(thread, place, lanes, enabled, values.data());
  else
    read_as<_Float16>(thread, place, lanes, enabled, values.data());
  if (place.modifier == Modifier::None)
    return;
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    const double value = place.modifier == Modifier::Negate ? values[lane] : std::abs(values[lane]);
    values[lane] = place.modifier == Modifier::Abs ? value : -value;
  }
}

uint64_t read_scalar(Thread& thread, const Place& place) {
  Lanes<uint64_t> values;
  read(thread, place, 1, 1, values);
  return values[0];
}

void write(Thread& thread, const Step& step, const Place& place, Mask enabled,
           const Lanes<uint64_t>& values) {
  switch (isa::size_of(place.type)) {
  case 1:
    return write_as<uint8_t>(thread, place, step.lanes, enabled, values.data());
  case 2:
    return write_as<uint16_t>(thread, place, step.lanes, enabled, values.data());
  case 4:
    return write_as<uint32_t>(thread, place, step.lanes, enabled, values.data());
  default:
    return write_as<uint64_t>(thread, place, step.lanes, enabled, values.data());
  }
}

void write(Thread& thread, const Step& step, const Place& place, Mask enabled,
           const Lanes<Wide>& values) {
  Lanes<uint64_t> bits;
  for (uint32_t lane = 0; lane < step.lanes; ++lane)
    bits[lane] = step.saturate ? clamp_to(place.type, values[lane]) : values[lane];
  write(thread, step, place, enabled, bits);
}

void write(Thread& thread, const Step& step, const Place& place, Mask enabled,
           const Lanes<double>& values) {
  const double* results = values.data();
  Lanes<double> saturated;
  if (step.saturate) {
    for (uint32_t lane = 0; lane < step.lanes; ++lane)
      saturated[lane] = values[lane] > 0 ? std::min(values[lane], 1.0) : 0;
    results = saturated.data();
  }
  if (place.type == Type::F)
    return write_as<float>(thread, place, step.lanes, enabled, results);
  if (place.type == Type::DF)
    return write_as<double>(thread, place, step.lanes, enabled, results);
  Lanes<uint64_t> bits{};
  for_each_lane(enabled, [&](uint32_t lane) {
    bits[lane] = std::bit_cast<uint16_t>(round_to_half(results[lane]));
  });
  write(thread, step, place, enabled, bits);
}

Mask read_predicate(Thread& thread, const Step& step, const Place& place) {
  return load<Mask>(thread.at(place.offset)) >> step.first_lane;
}

void write_predicate(Thread& thread, const Step& step, const Place& place, Mask enabled,
                     Mask bits) {
  uint8_t* predicate = thread.at(place.offset);
  const Mask kept = load<Mask>(predicate) & ~(enabled << step.first_lane);
  store<Mask>(predicate, kept | (bits & enabled) << step.first_lane);
}

Wide clamp_to(Type type, Wide value) {
  const Wide end = Wide{1} << (8 * isa::size_of(type) - (is_signed(type) ? 1 : 0));
  return std::clamp<Wide>(value, is_signed(type) ? -end : 0, end - 1);
}

void flush_denormals(Type type, uint32_t lanes, Lanes<double>& values) {
  const double least = type == Type::F ? 0x1p-126 : (type == Type::DF ? 0x1p-1022 : 0x1p-14);
  for (uint32_t lane = 0; lane < lanes; ++lane)
    if (std::abs(values[lane]) < least)
      values[lane] = std::copysign(0.0, values[lane]);
}

} // namespace tenon::devices::visa
