#include "devices/cpu/groups.h"

#include <algorithm>
#include <numeric>

#include "runtime/specialization.h"
#include "support/bytes.h"

namespace tenon::devices::cpu {
namespace {

using runtime::largest_divisor;

// Rows that are a multiple of this need no masked tail.
constexpr uint64_t row_unit = 64;
constexpr uint64_t least_long_row = 16;

// Programs that give no local size often size their local arrays for this many work-items.
constexpr uint64_t largest_chosen_group = 256;

// Enough tiles to even out uneven work, but each large enough to hide its own cost.
constexpr uint64_t tiles_per_thread = 64;
constexpr uint64_t largest_tile = 4096;
// Where there are several rows, a tile takes a few, which then share their neighbours in the cache.
constexpr uint64_t longest_row_of_several = 1024;

// The code may take this many rows at once.
constexpr uint64_t stacked_rows = 4;

abi::Extent tile_along_x(const abi::Extent& range, const abi::CpuFootprint& code,
                         uint32_t threads) {
  const uint64_t rows = range[1] * range[2];
  const uint64_t unit = std::max<uint64_t>(row_unit, code.width);
  // With so few work-items, an idle thread would cost more than idle lanes do.
  if (rows * divide_up(range[0], unit) < threads)
    return {divide_up(range[0], divide_up(threads, rows)), 1, 1};

  const uint64_t budget =
      std::clamp<uint64_t>(range[0] * rows / (threads * tiles_per_thread), 1, largest_tile);
  const uint64_t longest_row = code.crosses_rows ? row_unit : longest_row_of_several;
  const uint64_t row = rows > 1 ? std::min(budget, longest_row) : budget;
  const uint64_t x = std::min(range[0], round_up(row, unit));
  const uint64_t least_rows = rows >= stacked_rows * 4 * threads ? stacked_rows : 1;
  const uint64_t y = std::min(round_up(std::max<uint64_t>(budget / x, 1), least_rows), range[1]);
  return {x, y, std::clamp<uint64_t>(budget / (x * y), 1, range[2])};
}

} // namespace

abi::Extent choose_group(const abi::Extent& range, uint32_t threads, uint64_t most) {
  most = std::min(most, largest_chosen_group);
  const uint64_t items = abi::product(range);
  const uint64_t budget = std::min(std::max(items / (4 * uint64_t{threads}), row_unit), most);
  // Whole vectors, if the range has them; otherwise a long row has the shortest share of tail.
  const uint64_t unit = std::gcd(range[0], std::min(row_unit, most));
  const uint64_t x = unit >= 16 ? unit * largest_divisor(range[0] / unit, budget / unit)
                                : largest_divisor(range[0], most);
  const uint64_t y = largest_divisor(range[1], budget / x);
  return {x, y, largest_divisor(range[2], budget / (x * y))};
}

abi::Extent choose_tile(abi::Extent range, const abi::CpuFootprint& code, uint32_t threads) {
  std::swap(range[0], range[code.lane_dimension]);
  abi::Extent tile = tile_along_x(range, code, threads);
  std::swap(tile[0], tile[code.lane_dimension]);
  return tile;
}

bool is_tiny(const abi::Extent& group) {
  return abi::product(group) <= 4;
}

std::array<bool, 3> long_dimensions(const abi::Extent& range) {
  const auto is_long = [&](int dimension) { return range[dimension] >= least_long_row; };
  return {is_long(0) && (is_long(1) || is_long(2)), is_long(1), is_long(2)};
}

} // namespace tenon::devices::cpu
