// The Python literals that a .npy header is made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

struct PythonLiteral {
  enum class Kind : uint8_t { Number, Text, Tuple, List, Dict };

  Kind kind = Kind::Number;
  uint64_t number = 0; // True is 1 and False is 0.
  std::string text;
  std::vector<PythonLiteral> items; // A dict's keys and values alternate.
};

// Throws Failure.
PythonLiteral parse_python_literal(std::string_view text);

} // namespace tenon::cli
