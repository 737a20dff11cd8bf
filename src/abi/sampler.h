// A sampler as a kernel holds it: OpenCL C's CLK_ flags.
#pragma once

#include <cstdint>

namespace tenon::abi {

// In the order of both OpenCL's and SPIR-V's constants.
enum class Addressing : uint8_t { None, ClampToEdge, Clamp, Repeat, MirroredRepeat };

inline constexpr uint32_t sampler_normalized = 1;
inline constexpr uint32_t sampler_addressing_mask = 0xE;
inline constexpr uint32_t sampler_nearest = 0x10;
inline constexpr uint32_t sampler_linear = 0x20;

constexpr uint32_t sampler_bits(Addressing addressing) {
  return static_cast<uint32_t>(addressing) << 1;
}

constexpr uint32_t sampler_bits(Addressing addressing, bool is_normalized, bool is_linear) {
  return sampler_bits(addressing) | (is_normalized ? sampler_normalized : 0) |
         (is_linear ? sampler_linear : sampler_nearest);
}

} // namespace tenon::abi
