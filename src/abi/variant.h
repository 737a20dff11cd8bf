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
  uint32_t index = 0; // Of any argument but a buffer.
  Bytes value;        // Its bytes in the block or, for an image, an ImageFormat (records.h).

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
  bool bypasses_cache = false;   // The launch streams far more than the caches hold.
  Extent items_per_thread{};     // On a GPU; zeros leave it to the compiler.

  // Assumptions that only GPUs make.
  bool plain_range = false; // Offsets are 0, groups divide the range, and their counts fit a grid.
  bool aligned_buffers = false; // Every buffer starts at a multiple of 16.
  Extent global_size{};         // The range has exactly this size; zeros assume nothing.

  auto operator<=>(const Variant&) const = default;
};

// How a kernel that was compiled for a GPU must be launched.
struct GpuFootprint {
  Extent items_per_thread{1, 1, 1};
  Extent block{};            // The only block size that the code runs with; zeros if any will do.
  uint64_t shared_bytes = 0; // What it needs beyond the launch's local memory.
};

} // namespace tenon::abi
