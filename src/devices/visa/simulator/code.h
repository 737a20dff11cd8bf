// A kernel that has been decoded for the simulator.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "devices/visa/simulator/step.h"

namespace tenon::devices::visa {

// The register file starts with the thread's payload: %r0 and the inputs, at their own offsets.
inline constexpr uint32_t payload_bytes = 128 * isa::register_bytes;
inline constexpr std::array<uint32_t, 3> group_id_offsets{4, 24, 28};
inline constexpr uint32_t hw_id_offset = payload_bytes;
inline constexpr uint32_t cr0_offset = hw_id_offset + 4;
inline constexpr uint32_t ce0_offset = cr0_offset + 4;
inline constexpr uint32_t sr0_offset = ce0_offset + 4;
inline constexpr uint32_t first_free_offset = payload_bytes + isa::register_bytes;

inline constexpr uint32_t max_register_file_bytes = 64 << 20;

// The binding-table index that stands for shared local memory.
inline constexpr uint32_t slm_index = 254;

struct Machine {
  uint32_t simd = 16;
  bool has_64_bit_arithmetic = true; // For integers and floats. Without it, mov still takes q.
};

struct Code {
  // Throws a Fault if an instruction is not simulated or breaks the specification's rules.
  Code(isa::Kernel source, const Machine& target);

  // "instruction 12 (line 3): add (M1, 16) ..."
  std::string describe(uint32_t instruction) const;

  isa::Kernel kernel;
  Machine machine;
  std::vector<Step> steps;
  std::vector<uint32_t> jump_tables; // Each has its length, then the steps to go to.
  Bytes registers;                   // What a new register file holds.
  uint32_t address_count = 0;        // Elements of all address variables.
  uint32_t subroutine_count = 0;
};

} // namespace tenon::devices::visa
