// What a specialised variant of a kernel assumes about its launch. The default assumes nothing:
// that is the generic variant.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "abi/kernel_abi.h"
#include "support/bytes.h"

namespace tenon::abi {

// Below this, sums of an id and a size still fit an `int`.
inline constexpr uint64_t small_id_limit = uint64_t{1} << 30;

struct FixedArgument {
  uint32_t index = 0; // Of a Value argument.
  Bytes value;

  auto operator<=>(const FixedArgument&) const = default;
};

struct Variant {
  bool small_ids = false; // Offset plus global size is at most small_id_limit in each dimension.
  bool no_alias = false;  // No two buffers overlap.
  Extent group_size{};    // Every group has exactly this size; zeros assume nothing.
  std::vector<FixedArgument> fixed_arguments;

  // Hints, which the code does not rely on.
  bool is_draft = false;         // The launch is small, so compile time matters most.
  std::array<bool, 3> is_long{}; // Which dimensions of the range could fill a vector.

  auto operator<=>(const Variant&) const = default;
};

} // namespace tenon::abi
