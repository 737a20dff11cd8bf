// An instruction as the simulator runs it, with its operands resolved to places in a thread's
// register file.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>

#include <fmt/format.h>

#include "formats/visa/kernel.h"

namespace tenon::devices::visa {

namespace isa = ::tenon::visa;

// What a kernel did wrong, or asked for that is not simulated.
class Fault : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void throw_fault(fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fault(fmt::format_string<const Args&...> format, const Args&... arguments) {
  throw_fault(format, fmt::make_format_args(arguments...));
}

// Fills whatever the specification leaves undefined, so that code which relies on it goes wrong.
inline constexpr uint8_t junk = 0xcd;

inline constexpr uint32_t max_lanes = 32;

using Mask = uint32_t; // A bit for each lane.

constexpr Mask first_lanes(uint32_t count) {
  return static_cast<Mask>((uint64_t{1} << count) - 1);
}

template <class Visit>
void for_each_lane(Mask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(static_cast<uint32_t>(std::countr_zero(lanes)));
}

template <class T>
T load(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store(uint8_t* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

// Immediates and predicates lie in the register file too. The decoder has checked that all lanes of
// a direct operand lie inside their variable.
struct Place {
  enum class Kind : uint8_t {
    None,
    Linear,    // Lanes are `horizontal` bytes apart.
    Rows,      // Rows of `width` lanes are `vertical` bytes apart.
    Indirect,  // The same, from where an address points.
    Scattered, // Each row has an address of its own.
    Predicate,
  };

  Kind kind = Kind::None;
  isa::Type type = isa::Type::UD;
  isa::Modifier modifier = isa::Modifier::None;
  uint8_t width = 1;
  uint16_t vertical = 0;
  uint16_t horizontal = 0;
  uint32_t offset = 0;      // In the register file, or the number of the first address.
  int32_t displacement = 0; // From an address.

  explicit operator bool() const { return kind != Kind::None; }
};

class Thread;
struct Step;

using Action = void (*)(Thread&, const Step&);

struct Step {
  Action run = nullptr;
  uint8_t lanes = 1;
  uint8_t first_lane = 0;
  bool no_mask = false;
  bool saturate = false;
  bool is_predicated = false;
  bool is_inverted = false;
  isa::Predication::Combine combine = isa::Predication::Combine::None;
  uint32_t predicate = 0;   // Its offset in the register file.
  uint32_t detail = 0;      // What else the action needs, such as a branch's target.
  uint32_t instruction = 0; // Its number in the kernel.
  std::array<Place, 5> places;
};

} // namespace tenon::devices::visa
