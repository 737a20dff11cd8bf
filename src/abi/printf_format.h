// OpenCL C's printf formats: parsed by the compiler for warnings and to tell strings from other
// pointers, and by the driver to print them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/kernel_abi.h"

namespace tenon::abi {

struct PrintfConversion {
  std::string text;      // As it is written: "%-8.2f".
  uint32_t position = 0; // Of its '%' in the format.
  char letter = 'd';
  std::string flags; // Each of "-+ #0" at most once.
  std::optional<uint32_t> width;
  std::optional<uint32_t> precision;
  bool width_is_argument = false; // `*`: these come before the value's argument.
  bool precision_is_argument = false;
  uint8_t integer_size = 4; // An integer is cut to this many bytes before it is printed.

  size_t argument_count() const {
    return 1 + (width_is_argument ? 1 : 0) + (precision_is_argument ? 1 : 0);
  }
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
  std::vector<PrintfArgument> arguments; // What the format expects, after C's promotions.
  std::vector<PrintfWarning> warnings;
};

inline constexpr uint32_t max_printf_width = 65535; // Of a precision too.

// Accepts any text, up to its first NUL. What C allows and OpenCL C does not (`*`, `ll`) works,
// with a warning. A conversion that makes no sense gets one too: it takes no argument, and is
// printed as it stands.
PrintfFormat parse_printf_format(std::string_view format);

// The format's own warnings, and one for each argument that is missing, extra or of the wrong type.
std::vector<PrintfWarning> check_printf_call(const PrintfCall& call);

// "int", "float4", "string"
std::string spelling(const PrintfArgument& argument);

} // namespace tenon::abi
