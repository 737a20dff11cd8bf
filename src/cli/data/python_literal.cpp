#include "cli/data/python_literal.h"

#include <charconv>

#include "abi/layout.h"
#include "cli/failure.h"

namespace tenon::cli {
namespace {

using Kind = PythonLiteral::Kind;

// Each level of a dtype is a list and a tuple.
constexpr unsigned max_depth = 2 * abi::max_type_depth;

class Parser {
public:
  explicit Parser(std::string_view text) : rest_(text) {}

  PythonLiteral parse_all() {
    PythonLiteral literal = parse(0);
    skip_spaces();
    expect(rest_.empty(), "the end");
    return literal;
  }

private:
  void expect(bool is_there, std::string_view what) const {
    if (!is_there)
      fail("its header is damaged: expected {}, {} bytes before its end", what, rest_.size());
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  PythonLiteral parse(unsigned depth) {
    expect(depth < max_depth, "less nesting");
    if (take("("))
      return parse_items(Kind::Tuple, ")", depth);
    if (take("["))
      return parse_items(Kind::List, "]", depth);
    if (take("{"))
      return parse_items(Kind::Dict, "}", depth);
    if (take("True"))
      return {.number = 1};
    if (take("False"))
      return {.number = 0};
    take("u"); // Python 2 marked its text.
    if (take("'"))
      return parse_text('\'');
    if (take("\""))
      return parse_text('"');
    return parse_number();
  }

  PythonLiteral parse_items(Kind kind, std::string_view closer, unsigned depth) {
    PythonLiteral literal{.kind = kind};
    while (!take(closer)) {
      literal.items.push_back(parse(depth + 1));
      if (kind == Kind::Dict) {
        expect(take(":"), "a colon");
        literal.items.push_back(parse(depth + 1));
      }
      if (!take(",")) {
        expect(take(closer), closer);
        break;
      }
    }
    return literal;
  }

  // Escapes stay as they are: a name that needs one matches no field in OpenCL C.
  PythonLiteral parse_text(char quote) {
    size_t end = 0;
    while (end < rest_.size() && rest_[end] != quote)
      end += rest_[end] == '\\' ? 2 : 1;
    expect(end < rest_.size(), "a closing quote");
    PythonLiteral literal{.kind = Kind::Text, .text = std::string(rest_.substr(0, end))};
    rest_.remove_prefix(end + 1);
    return literal;
  }

  PythonLiteral parse_number() {
    PythonLiteral literal;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), literal.number);
    expect(error == std::errc(), "a value");
    rest_.remove_prefix(end - rest_.data());
    take("L"); // And its long integers.
    return literal;
  }

  std::string_view rest_;
};

} // namespace

PythonLiteral parse_python_literal(std::string_view text) {
  return Parser(text).parse_all();
}

} // namespace tenon::cli
