// The reflection of a Vulkan shader module: JSON in an OpString (docs/vulkan-shaders.md).
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/shader_entry.h"

namespace tenon::formats {

struct ShaderEntry {
  abi::KernelAbi kernel;
  abi::ShaderAbi shader;
  uint32_t features = 0; // Those of abi::shader_feature that it needs.
};

// The JSON, in ASCII.
std::string describe_shaders(std::span<const ShaderEntry> entries);

// The module's JSON; empty if it is not a shader that Tenon made.
std::string reflection_of(ByteView module);

// The module's entry points. Throws FormatError if it is not a shader that Tenon made, or if its
// copy plans or constant data contradict themselves.
std::vector<abi::ShaderAbi> read_shaders(ByteView module);

// By the number of their bit.
inline constexpr auto shader_feature_names = std::to_array<std::string_view>(
    {"float16", "float64", "int64_atomics", "float_atomic_add", "explicit_layout", "sub_groups",
     "uniform_control_flow", "fused_fma", "denormals16", "denormals32", "denormals64",
     "special_values", "round_to_nearest", "exact_doubles", "accurate_estimates",
     "unmasked_loads"});

} // namespace tenon::formats
