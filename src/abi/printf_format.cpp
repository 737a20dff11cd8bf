#include "abi/printf_format.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include <fmt/format.h>

namespace tenon::abi {
namespace {

using Kind = PrintfArgument::Kind;

struct Length {
  std::string_view letters;
  uint8_t size;
  bool for_vectors;
};

// Longest first; the last one always matches.
constexpr std::array<Length, 9> lengths = {{{"hh", 1, true},
                                            {"hl", 4, true},
                                            {"ll", 8, false},
                                            {"h", 2, true},
                                            {"l", 8, true},
                                            {"z", 8, false},
                                            {"t", 8, false},
                                            {"j", 8, false},
                                            {"", 4, false}}};

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// One conversion as it is written: %[flags][width][.precision][vN][length]letter.
class Specification {
public:
  Specification(std::string_view format, uint32_t position) : text_(format.substr(position)) {
    for (; is_one_of(peek(), "-+ #0"); ++end_)
      if (!is_one_of(peek(), conversion.flags))
        conversion.flags += peek();
    conversion.width_is_argument = take('*');
    if (!conversion.width_is_argument)
      conversion.width = take_number();
    if (take('.')) {
      conversion.precision_is_argument = take('*');
      if (!conversion.precision_is_argument)
        conversion.precision = take_number().value_or(0);
    }
    if (take('v'))
      lanes = take_number().value_or(0);
    length = *std::ranges::find_if(lengths, [&](const Length& known) {
      return text_.substr(end_).starts_with(known.letters);
    });
    end_ += length.letters.size();
    conversion.integer_size = length.size;
    conversion.letter = peek();
    conversion.text = text_.substr(0, end_ + 1);
    conversion.position = position;
  }

  bool is_integer() const { return is_one_of(conversion.letter, "diouxX"); }
  bool is_float() const { return is_one_of(conversion.letter, "fFeEgGaA"); }

  // Why it cannot be printed; empty if it can.
  std::string fault() const {
    if (conversion.letter == '\0')
      return "is incomplete";
    if (conversion.letter == 'n')
      return "is not supported in OpenCL C";
    if (!is_integer() && !is_float() && !is_one_of(conversion.letter, "csp"))
      return "is not a conversion; write %% for a percent sign";
    if (std::max(conversion.width, conversion.precision) > max_printf_width)
      return fmt::format("has a width or precision above the limit of {}", max_printf_width);
    if (!is_integer() && !is_float())
      return lanes || !length.letters.empty() ? "cannot have a vector size or a length" : "";
    if (!lanes)
      return "";
    if (*lanes != 2 && *lanes != 3 && *lanes != 4 && *lanes != 8 && *lanes != 16)
      return "needs a vector size of 2, 3, 4, 8 or 16";
    return is_float() && length.size == 1 ? "has the length hh, which is for integers" : "";
  }

  // Why it is not OpenCL C, although its meaning is clear; empty if it is.
  std::string_view liberty() const {
    if (conversion.width_is_argument || conversion.precision_is_argument)
      return "uses `*`, which OpenCL C does not have";
    if (lanes)
      return length.for_vectors ? "" : "prints a vector, and so needs the length hh, h, hl or l";
    if (length.letters == "hl")
      return "has the length hl, which is only for vectors";
    if (length.letters == "ll" || length.letters == "j")
      return "has a length that OpenCL C does not have; use l";
    if (is_float() && !length.letters.empty() && length.letters != "l")
      return "has a length that does not apply to a floating-point scalar";
    return "";
  }

  PrintfArgument argument() const {
    if (conversion.letter == 's')
      return {.kind = Kind::String, .element_size = 8};
    if (conversion.letter == 'p')
      return {.kind = Kind::Pointer, .element_size = 8};
    const uint8_t scalar_size = is_float() ? 8 : std::max<uint8_t>(length.size, 4);
    return {.kind = is_float() ? Kind::Float : Kind::Integer,
            .element_size = lanes ? length.size : scalar_size,
            .lanes = static_cast<uint8_t>(lanes.value_or(1))};
  }

  PrintfConversion conversion;
  std::optional<uint32_t> lanes;
  Length length{};

private:
  char peek() const { return end_ < text_.size() ? text_[end_] : '\0'; }

  bool take(char letter) {
    const bool found = peek() == letter;
    end_ += found ? 1 : 0;
    return found;
  }

  // Saturates just above the limit.
  std::optional<uint32_t> take_number() {
    std::optional<uint32_t> number;
    for (; peek() >= '0' && peek() <= '9'; ++end_)
      number = std::min(number.value_or(0) * 10 + (peek() - '0'), max_printf_width + 1);
    return number;
  }

  std::string_view text_;
  size_t end_ = 1;
};

PrintfWarning warning_about(const PrintfConversion& conversion, std::string_view problem) {
  // A newline or a part of a character would not show well.
  const std::string& text = conversion.text;
  const auto end = std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; });
  return {conversion.position, fmt::format("'{}' {}", std::string(text.begin(), end), problem)};
}

bool suits(const PrintfArgument& given, const PrintfArgument& expected) {
  if (expected.kind == Kind::Pointer)
    return given.kind == Kind::Pointer || given.kind == Kind::String;
  if (given.kind != expected.kind || given.lanes != expected.lanes)
    return false;
  // A device without doubles does not promote a float.
  return given.element_size == expected.element_size ||
         (given.lanes == 1 && (given.kind == Kind::Float || given.element_size < 4));
}

} // namespace

PrintfFormat parse_printf_format(std::string_view format) {
  format = format.substr(0, format.find('\0'));
  PrintfFormat parsed;
  std::string text;
  for (uint32_t position = 0; position < format.size();) {
    const std::string_view rest = format.substr(position);
    if (rest[0] != '%' || rest.starts_with("%%")) {
      text += rest[0];
      position += rest[0] == '%' ? 2 : 1;
      continue;
    }

    const Specification specification(format, position);
    const PrintfConversion& conversion = specification.conversion;
    position += conversion.text.size();
    if (const std::string fault = specification.fault(); !fault.empty()) {
      parsed.warnings.push_back(warning_about(conversion, fault));
      text += conversion.text;
      continue;
    }
    if (!specification.liberty().empty())
      parsed.warnings.push_back(warning_about(conversion, specification.liberty()));
    parsed.arguments.resize(parsed.arguments.size() + conversion.argument_count() - 1); // Ints.
    parsed.arguments.push_back(specification.argument());
    parsed.pieces.push_back({std::exchange(text, {}), conversion});
  }
  if (!text.empty())
    parsed.pieces.push_back({std::move(text), std::nullopt});
  return parsed;
}

std::vector<PrintfWarning> check_printf_call(const PrintfCall& call) {
  PrintfFormat format = parse_printf_format(call.format);
  size_t next = 0;
  for (const PrintfPiece& piece : format.pieces) {
    const size_t end = next + (piece.conversion ? piece.conversion->argument_count() : 0);
    for (; next < end; ++next) {
      const bool missing = next >= call.arguments.size();
      if (missing || !suits(call.arguments[next], format.arguments[next]))
        format.warnings.push_back(warning_about(
            *piece.conversion,
            fmt::format("expects {}, but argument {} is {}", spelling(format.arguments[next]),
                        next + 1, missing ? "missing" : spelling(call.arguments[next]))));
    }
  }
  if (next < call.arguments.size())
    format.warnings.push_back({0, fmt::format("the format uses only {} of the {} arguments", next,
                                              call.arguments.size())});
  return std::move(format.warnings);
}

std::string spelling(const PrintfArgument& argument) {
  if (argument.kind == Kind::String || argument.kind == Kind::Pointer)
    return argument.kind == Kind::String ? "string" : "pointer";
  constexpr std::array integers = {"char", "short", "int", "long"};
  constexpr std::array floats = {"", "half", "float", "double"};
  const char* element = (argument.kind == Kind::Float ? floats : integers)
                            .at(std::countr_zero(argument.element_size));
  return argument.lanes == 1 ? element : fmt::format("{}{}", element, argument.lanes);
}

} // namespace tenon::abi
