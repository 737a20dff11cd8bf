#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tenon {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A value as it lies in memory.
template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
ByteView object_bytes(const Plain& value) {
  return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

template <class Plain>
void append_object(Bytes& bytes, const Plain& value) {
  const ByteView more = object_bytes(value);
  bytes.insert(bytes.end(), more.begin(), more.end());
}

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

} // namespace tenon
