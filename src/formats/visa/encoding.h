// Codes of the binary that both the reader and the writer need.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "formats/visa/kernel.h"

namespace tenon::visa::encoding {

inline constexpr std::string_view magic = "CISA";

// A vector operand starts with one of these, and a modifier above it.
enum Tag : uint8_t { general, address, predicate, indirect, immediate = 5, state };
inline constexpr int modifier_shift = 3;
inline constexpr uint8_t saturate_modifier = 4;

inline constexpr uint8_t no_mask = 0x80;
inline constexpr uint16_t inverted = 0x8000;
inline constexpr int combine_shift = 13;
inline constexpr int implicit_kind_shift = 3;

// In each of these a value's code is its position.
inline constexpr std::array<uint8_t, 3> short_execution_sizes = {8, 16, 1};
inline constexpr std::array state_tables = {Table::Surface, Table::Sampler};
inline constexpr std::array input_tables = {Table::General, Table::Sampler, Table::Surface};

// Before version 4, a 3D sampler's operation has 5 bits and its flags follow at once.
constexpr uint8_t pack_sampler_bits(uint16_t bits) {
  return (bits & 0x1f) | (bits >> 8) << 5;
}
constexpr uint16_t unpack_sampler_bits(uint8_t bits) {
  return (bits & 0x1f) | (bits >> 5) << 8;
}

} // namespace tenon::visa::encoding
