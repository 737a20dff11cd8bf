// How a kernel that was compiled to vISA is launched. The kernel carries this itself
// (formats/visa/launch.h), so a `.isa` file needs nothing beside it.
//
// A work-group is run by ceil(items / simd) threads. Lane n of thread t is the work-item whose
// linear local id is t * simd + n, and lanes past the group's end start disabled. Dwords 1, 6 and 7
// of %r0 are the group's id. Ids and sizes have 32 bits, as on Intel's driver.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "abi/kernel_abi.h"
#include "support/bytes.h"

namespace tenon::abi {

// Inputs from here on are the same for all of a group's threads. Before it lie %r0 and the three
// local ids, a register each, which every kernel declares.
inline constexpr uint32_t visa_cross_thread_offset = 128;
// The hardware gives the indices from here on meanings of its own.
inline constexpr uint32_t visa_surface_count = 240;
inline constexpr uint32_t visa_max_local_bytes = 64 << 10;

// What the launcher puts into one input variable.
struct VisaInput {
  enum class Kind : uint8_t {
    LocalId,           // A word for each lane; `index` is the dimension.
    GlobalOffset,      // This and the next four: a dword for each of the three dimensions.
    LocalSize,         // Of this group, which may be a smaller one at the range's edge.
    EnqueuedLocalSize, //
    GroupCount,        //
    GlobalSize,        //
    WorkDim,           // A dword.
    Value,             // Bytes of the value or sampler argument `index`, from `source_offset` on.
    Local,             // A dword: where the local argument `index` starts in shared local memory.
    // The 64-bit address of `resource`. `index` is that of the argument or variable, as in Binding.
    // Resource::Constants and Resource::PrivateScratch have no Binding; see VisaLaunch.
    Address,
  };

  Kind kind = Kind::Value;
  uint32_t offset = 0; // In the register file, in bytes.
  uint32_t size = 0;
  uint32_t index = 0;
  uint32_t source_offset = 0;
  Resource resource = Resource::Argument;
  // With binding-table addressing, the index of a surface that starts at the address and reaches
  // to the allocation's end. The address must still be right: pointers that are compared, stored or
  // loaded use it.
  std::optional<uint32_t> surface;

  bool operator==(const VisaInput&) const = default;
};

struct VisaLaunch {
  uint32_t simd = 16;
  // Each argument has at least one, used or not. Those for the range exist only if they are used.
  std::vector<VisaInput> inputs;
  // The kernel's own shared local memory, from offset 0. Local arguments lie after it, each at a
  // multiple of base_alignment. It may exceed KernelAbi::local_bytes.
  uint32_t local_bytes = 0;
  // For each work-item. Resource::PrivateScratch is aligned to base_alignment and has
  // simd * private_bytes for each value of %hw_id, which no two running threads share.
  uint32_t private_bytes = 0;
  bool has_barrier = false;
  std::optional<Extent> required_group_size;
  // What Resource::Constants holds, at a multiple of base_alignment.
  Bytes constants;
  // The offsets of 64-bit fields in it, to which the launcher adds its address.
  std::vector<uint32_t> constant_addresses;

  bool operator==(const VisaLaunch&) const = default;
};

} // namespace tenon::abi
