// How the driver calls a kernel that was compiled for the CPU.
#pragma once

#include <cstdint>

#include "abi/kernel_abi.h"
#include "support/bytes.h"

namespace tenon::abi {

// Unused dimensions have size 1 and offset 0. Group sizes are at most small_id_limit, and need not
// divide the global size: the last group of a dimension is then smaller.
struct CpuRange {
  Extent global_size{1, 1, 1};
  Extent global_offset{};
  Extent group_size{1, 1, 1};
  Extent group_count{1, 1, 1};
  uint64_t dimensions = 1;
};

// Runs `count` (at least 1) work-groups, one after the other, from number `first`; x runs fastest.
// `local` and `private_memory` belong to the calling thread, are aligned to base_alignment and
// need not be cleared. The caller sets round-to-nearest, with denormals on and exceptions masked.
using CpuEntry = void (*)(const void* argument_block, const CpuRange* range, void* local,
                          void* private_memory, uint64_t first, uint64_t count);

// Idle lanes may read and rewrite this many bytes on either side of local memory.
inline constexpr uint32_t cpu_local_margin = 1024;

inline constexpr uint64_t cpu_max_group_size = 8192;

// What a compiled kernel needs from the thread that runs it.
struct CpuFootprint {
  uint32_t width = 1;             // Work-items that run together; 1 if it is not vectorised.
  uint64_t private_bytes = 0;     // Per work-item.
  bool whole_group_lives = false; // Barriers keep all of a group's private data alive at once.
  uint64_t stack_bytes = 0;       // Machine stack, for spilled registers.

  uint32_t lane_dimension = 0; // Groups should be long in this one.
  bool crosses_rows = false;   // Neighbours in a row reach far apart, so tiles should be square.

  uint64_t private_memory_size(const Extent& group) const {
    const uint64_t items =
        whole_group_lives ? round_up(group[0], width) * group[1] * group[2] : width;
    return items * private_bytes;
  }
};

} // namespace tenon::abi
