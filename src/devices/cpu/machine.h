// The processor that we run on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/program_binary.h"

namespace tenon::devices::cpu {

struct Machine {
  std::string name;
  std::string vendor;
  std::vector<std::string> features; // The instruction sets that a compiler may use, sorted.
  std::string identity;              // Differs wherever generated code could.

  bool has(std::string_view feature) const;
};

const Machine& machine();

// What the device reports under TENON_CPU: exact for the x86-64 levels, else this machine's.
std::vector<std::string> features_reported_for(std::string_view cpu);

// Those of a compiler's target features that generated code may use.
std::vector<std::string> needed_among(std::span<const std::string> target_features);

// A stored image records these, and the features that it needs.
inline constexpr std::string_view target_name = "cpu";
// Raise it when old code would no longer run right: with abi/cpu_entry.h or abi/records.h.
inline constexpr uint32_t target_revision = 1;

bool can_run(const formats::NativeImage& image);

} // namespace tenon::devices::cpu
