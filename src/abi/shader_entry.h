// How a driver binds and launches a kernel that was compiled to a Vulkan compute shader.
//
// Memory is reached by buffer device address, so the argument block is filled as for any device.
// For each launch, call for_each_dispatch(), and for each dispatch:
// - bind a pipeline whose specialisation constant `i` is ShaderDispatch::constants[i];
// - bind each of ShaderAbi::descriptors as a storage buffer of set 0;
// - push pack_parameters() at offset 0, or, if they are in a buffer, that buffer's 64-bit address;
// - dispatch ShaderDispatch::counts. A launch's dispatches need no barrier between them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "abi/gpu_entry.h"
#include "abi/variant.h"

namespace tenon::abi {

// Every shader may use these features of Vulkan 1.2: bufferDeviceAddress, shaderInt8, shaderInt16,
// shaderInt64, storageBuffer8BitAccess, storageBuffer16BitAccess, vulkanMemoryModel and
// vulkanMemoryModelDeviceScope. What a device has beyond them, and has enabled, is a set of these.
namespace shader_feature {
inline constexpr uint32_t float16 = 1U << 0;          // shaderFloat16
inline constexpr uint32_t float64 = 1U << 1;          // shaderFloat64
inline constexpr uint32_t int64_atomics = 1U << 2;    // shader{Buffer,Shared}Int64Atomics
inline constexpr uint32_t float_atomic_add = 1U << 3; // shader{Buffer,Shared}Float32AtomicAdd
// workgroupMemoryExplicitLayout, with 8-bit and 16-bit access.
inline constexpr uint32_t explicit_layout = 1U << 4;
// The basic, vote, ballot, shuffle, arithmetic and clustered operations, and
// shaderSubgroupExtendedTypes.
inline constexpr uint32_t sub_groups = 1U << 5;
inline constexpr uint32_t uniform_control_flow = 1U << 6; // shaderSubgroupUniformControlFlow
// GLSL.std.450's Fma rounds once. Vulkan does not promise it, so this is known of the driver.
inline constexpr uint32_t fused_fma = 1U << 7;
// shaderDenormPreserveFloat16, 32 and 64, where denormBehaviorIndependence allows the mix.
inline constexpr uint32_t denormals16 = 1U << 8;
inline constexpr uint32_t denormals32 = 1U << 9;
inline constexpr uint32_t denormals64 = 1U << 10;
// shaderSignedZeroInfNanPreserveFloatN and shaderRoundingModeRTEFloatN, for all of its widths.
inline constexpr uint32_t special_values = 1U << 11;
inline constexpr uint32_t round_to_nearest = 1U << 12;
// These too are known of the driver. The first: division and Sqrt of doubles round correctly. The
// second: Sqrt and Exp2 of floats are within 2 ULP.
inline constexpr uint32_t exact_doubles = 1U << 13;
inline constexpr uint32_t accurate_estimates = 1U << 14;
// A fault of lavapipe: a load whose address is the same for all invocations is made even if none of
// them comes to it.
inline constexpr uint32_t unmasked_loads = 1U << 15;
} // namespace shader_feature

// What a dispatch knows of its launch. `range.block_count` counts the whole launch's groups.
struct ShaderRange {
  GpuRange range;
  Extent first_group{};
  std::array<uint32_t, 3> enqueued_size{1, 1, 1};
  uint32_t unused = 0;
  uint64_t constant_data = 0; // The address of ShaderAbi::constant_data.
};

// A run of the shader's parameters.
struct ShaderParameter {
  enum class Source : uint8_t { Block, Range }; // The argument block, or the ShaderRange.

  std::string name; // An argument's, a resource's, or a field's, such as "global_size.x".
  Source source = Source::Block;
  uint32_t from = 0;
  uint32_t to = 0;
  uint32_t size = 0;
};

// A resource that the shader reads through a descriptor. Its binding is its slot.
struct ShaderDescriptor {
  Resource resource = Resource::Metadata;
  uint32_t binding = 0;
};

// The ids of the 32-bit specialisation constants. A shader may lack any of them.
namespace shader_constant {
inline constexpr uint32_t workgroup_size = 0; // x, y and z, as Vulkan sees them.
inline constexpr uint32_t local_bytes = 3;    // The end of the last local argument.
inline constexpr uint32_t local_size = 4;     // x, y and z, for a shader with flat groups.
inline constexpr uint32_t count = 7;
} // namespace shader_constant

// One entry point of a module, as its reflection describes it (formats/shader.h).
struct ShaderAbi {
  std::string name; // The kernel's, and the entry point's.
  // It needs `shared_bytes` of workgroup memory beyond the launch's local memory.
  GpuFootprint footprint;
  bool uses_groups = true;
  // If not 0, the pipeline's subgroups must have this size, and workgroups are flat: they have one
  // dimension, so that subgroups are runs of linear local ids.
  uint32_t sub_group_size = 0;
  bool has_local_arguments = false;

  std::vector<ShaderParameter> parameters; // The copy plan.
  uint32_t parameter_bytes = 0;            // A multiple of 4; may be 0.
  // They do not fit the push constants, and go in a buffer, at a multiple of base_alignment.
  bool has_parameter_buffer = false;
  std::vector<ShaderDescriptor> descriptors;

  // If not empty: copy it to device memory once, at a multiple of base_alignment, after adding that
  // address to the 64-bit word at each of `constant_addresses`.
  Bytes constant_data;
  std::vector<uint64_t> constant_addresses;

  uint32_t push_constant_bytes() const { return has_parameter_buffer ? 8 : parameter_bytes; }
};

struct ShaderLaunch {
  Extent global_size{1, 1, 1};
  Extent global_offset{};
  uint32_t dimensions = 1;
  // The work-group or, if the kernel cannot observe groups, any tile. It need not divide the range,
  // and the footprint's block overrides it.
  Extent group{1, 1, 1};
  uint64_t local_bytes = 0;
  uint64_t constant_data = 0;
};

struct ShaderDispatch {
  std::array<uint32_t, shader_constant::count> constants{};
  std::array<uint32_t, 3> counts{};
  ShaderRange range;
};

// Smaller groups at the range's ends get dispatches of their own, as do groups beyond `max_counts`
// (maxComputeWorkGroupCount). Variant::plain_range promises that there is only one dispatch.
void for_each_dispatch(const ShaderAbi& shader, const ShaderLaunch& launch,
                       const Extent& max_counts,
                       const std::function<void(const ShaderDispatch&)>& start);

Bytes pack_parameters(const ShaderAbi& shader, const ShaderRange& range, ByteView argument_block);

} // namespace tenon::abi
