// How the driver starts a kernel that was compiled to PTX. The kernel has one parameter: a GpuRange
// and, at gpu_block_offset, the argument block. All of its local memory is dynamic shared memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "abi/kernel_abi.h"

namespace tenon::abi {

// Unused dimensions have size 1 and offset 0. A CUDA block is a work-group or, if the kernel cannot
// observe groups, any tile of the range. Its size need not divide the range.
struct GpuRange {
  Extent global_size{1, 1, 1};
  Extent global_offset{};
  Extent block_count{1, 1, 1};
  uint32_t dimensions = 1;
  // The counts exceed gpu_max_grid. Then the grid has another shape, with at least as many blocks,
  // and a block's number in it, with x running fastest, is its number in the range.
  uint32_t is_folded = 0;
  uint32_t zero = 0; // Which the assembler cannot know.
};

inline constexpr uint32_t gpu_block_offset = base_alignment;
static_assert(sizeof(GpuRange) <= gpu_block_offset);

// These hold from sm_70 on.
inline constexpr uint32_t gpu_warp_size = 32;
inline constexpr uint32_t gpu_max_block_threads = 1024;
inline constexpr Extent gpu_max_block{1024, 1024, 64};
inline constexpr Extent gpu_max_grid{0x7fffffff, 65535, 65535};

// Programs that give no local size often size their local arrays for this many work-items.
inline constexpr uint32_t gpu_usual_threads = 256;

// A small range gets small blocks, so that it spreads over the multiprocessors.
inline uint64_t gpu_block_threads(const Extent& range, uint64_t most = gpu_usual_threads) {
  constexpr uint64_t wanted_blocks = 1024;
  return std::clamp(std::bit_floor(product(range) / wanted_blocks), uint64_t{2} * gpu_warp_size,
                    most);
}

// The block for a kernel that cannot observe groups: about `threads` (a power of two) of the
// range's, in rows of at most `row` unless the range has too few rows.
inline Extent gpu_tile(const Extent& range, uint64_t threads, uint64_t row = 2 * gpu_warp_size) {
  Extent tile{1, 1, 1};
  const auto grow = [&](size_t d, uint64_t most) {
    for (; threads > 1 && tile[d] < std::min(range[d], most); threads /= 2)
      tile[d] *= 2;
  };
  grow(0, row);
  grow(1, gpu_max_block[1]);
  grow(0, gpu_max_block[0]);
  grow(2, gpu_max_block[2]);
  return tile;
}

// The kernel's own name, if PTX allows it.
inline std::string gpu_entry_name(std::string_view kernel) {
  std::string name;
  for (const unsigned char letter : kernel) {
    constexpr std::string_view digits = "0123456789abcdef";
    const bool is_plain = letter == '_' || (letter >= '0' && letter <= '9' && !name.empty()) ||
                          ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
    if (is_plain)
      name += static_cast<char>(letter);
    else
      name += {'$', digits[letter >> 4], digits[letter & 15]};
  }
  const bool is_reserved =
      name == "_" || name == "WARP_SZ" || name == "function_name" || name == "inlined_at";
  return is_reserved ? name + '$' : name;
}

} // namespace tenon::abi
