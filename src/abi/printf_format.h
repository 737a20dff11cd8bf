// OpenCL C's printf formats: parsed by the compiler for warnings and for the layout of a call's
// arguments, and by the driver to print them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::abi {

enum class PrintfValue : uint8_t {
  Integer, // For c, d, i, o, u, x, X and `*`. A scalar has 4 bytes, or 8 after l, z or t.
  Float,   // A scalar is a double. A vector's elements are halves, floats or doubles.
  String,  // 4 bytes: an index into the kernel's strings.
  Pointer, // 8 bytes.
};

// What one of a call's arguments is converted to, and where it is stored.
struct PrintfArgument {
  PrintfValue value = PrintfValue::Integer;
  uint8_t element_size = 4;
  uint8_t lanes = 1;     // The elements lie side by side: a 3-vector has 3.
  uint32_t offset = 0;   // From the start of the call's arguments; a multiple of 4.
  uint32_t position = 0; // Of its '%' in the format.
};

struct PrintfConversion {
  char letter = 'd';
  std::string flags; // Each of "-+ #0" at most once.
  std::optional<uint32_t> width;
  std::optional<uint32_t> precision;
  bool width_is_argument = false; // `*`: these come before the value's argument.
  bool precision_is_argument = false;
  uint8_t integer_size = 4; // An integer is cut to this many bytes before it is printed.
};

struct PrintfPiece {
  std::string text; // Printed as it is, before the conversion.
  std::optional<PrintfConversion> conversion;
};

struct PrintfWarning {
  uint32_t position = 0; // Of the '%' in the format.
  std::string message;
};

struct PrintfFormat {
  std::vector<PrintfPiece> pieces;
  std::vector<PrintfArgument> arguments; // In the call's order.
  uint32_t arguments_size = 0;           // In bytes; a multiple of 4.
  std::vector<PrintfWarning> warnings;
};

inline constexpr uint32_t max_printf_width = 65535; // Of a precision too.

// Accepts any text, up to its first NUL. What C allows and OpenCL C does not (`*`, `ll`) works,
// with a warning. A conversion that makes no sense gets one too: it takes no argument, and is
// printed as it stands.
PrintfFormat parse_printf_format(std::string_view format);

// The type that a conversion expects, for messages: "int", "float4", "string".
std::string spelling(const PrintfArgument& argument);

} // namespace tenon::abi
