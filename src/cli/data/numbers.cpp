#include "cli/data/numbers.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "abi/layout.h"
#include "cli/failure.h"

namespace tenon::cli {
namespace {

using abi::Scalar;

template <class Visit>
auto with_type(Scalar scalar, const Visit& visit) {
  switch (scalar) { // clang-format off
  case Scalar::I8:  return visit(int8_t{});
  case Scalar::Bool:
  case Scalar::U8:  return visit(uint8_t{});
  case Scalar::I16: return visit(int16_t{});
  case Scalar::U16: return visit(uint16_t{});
  case Scalar::I32: return visit(int32_t{});
  case Scalar::U32: return visit(uint32_t{});
  case Scalar::I64: return visit(int64_t{});
  case Scalar::F16: return visit(_Float16{});
  case Scalar::F32: return visit(float{});
  case Scalar::F64: return visit(double{});
  default:          return visit(uint64_t{});
  } // clang-format on
}

// The digits have no sign and no prefix. Gives false if the number is out of range.
template <class T, class Format>
bool read_digits(std::string_view digits, T& value, Format format, std::string_view whole) {
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, format);
  if (end != last || digits.empty() || digits.starts_with('-'))
    fail("'{}' is not {}", whole, std::is_integral_v<T> ? "an integer" : "a number");
  return error == std::errc();
}

template <class T>
bool read_number(std::string_view text, T& value) {
  const bool is_negative = text.starts_with('-');
  std::string_view digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(is_hex ? 2 : 0);
  if constexpr (std::is_integral_v<T>) {
    uint64_t magnitude = 0;
    return read_digits(digits, magnitude, is_hex ? 16 : 10, text) &&
           !__builtin_mul_overflow(magnitude, is_negative ? -1 : 1, &value);
  } else {
    if (!is_hex && digits.ends_with('f') && !digits.ends_with("inf")) // As in OpenCL C.
      digits.remove_suffix(1);
    std::conditional_t<sizeof(T) == 8, double, float> magnitude = 0;
    const auto format = is_hex ? std::chars_format::hex : std::chars_format::general;
    const bool fits = read_digits(digits, magnitude, format, text);
    value = static_cast<T>(is_negative ? -magnitude : magnitude);
    return fits && std::isinf(static_cast<double>(value)) == std::isinf(magnitude);
  }
}

} // namespace

void parse_number(std::string_view text, Scalar scalar, uint8_t* result) {
  with_type(scalar, [&](auto value) {
    if (!read_number(text, value) || (scalar == Scalar::Bool && value > 1))
      fail("{} is out of the range of {}", text, abi::name_of(scalar));
    std::memcpy(result, &value, sizeof value);
  });
}

uint64_t parse_unsigned(std::string_view text) {
  uint64_t value = 0;
  parse_number(text, Scalar::U64, reinterpret_cast<uint8_t*>(&value));
  return value;
}

double number_at(const uint8_t* bytes, Scalar scalar) {
  return with_type(scalar, [&](auto value) {
    std::memcpy(&value, bytes, sizeof value);
    return static_cast<double>(value);
  });
}

} // namespace tenon::cli
