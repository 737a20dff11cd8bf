#include "formats/visa/scanner.h"

#include <algorithm>
#include <charconv>

#include "formats/visa/structure.h"

namespace tenon::visa {

Scanner::Scanner(std::string_view text) : text_(text) {
  if (constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
      text.starts_with(byte_order_mark))
    text_.remove_prefix(byte_order_mark.size());
}

std::string_view Scanner::rest() {
  for (;;) {
    mark_ = at_ = std::min(text_.find_first_not_of(" \t\r\f\v", at_), text_.size());
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("//")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos)
        refuse("the comment does not end");
      at_ += end + 2;
    } else {
      return rest;
    }
  }
}

bool Scanner::accept(std::string_view token) {
  const bool found = rest().starts_with(token);
  at_ += found ? token.size() : 0;
  return found;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token))
    fail_expecting(fmt::format("'{}'", token));
}

std::string_view Scanner::peek_word() {
  const std::string_view text = rest();
  const size_t start = text.starts_with('%') || text.starts_with('.') ? 1 : 0;
  size_t end = start;
  while (end < text.size() && is_identifier_character(text[end]))
    ++end;
  if (end > longest_string)
    refuse("a name has at most {} characters", longest_string);
  return is_identifier(text.substr(start, end - start)) ? text.substr(0, end) : std::string_view();
}

std::string_view Scanner::word(std::string_view expected) {
  const std::string_view found = peek_word();
  if (found.empty())
    fail_expecting(expected);
  at_ += found.size();
  return found;
}

char Scanner::escaped_character() {
  constexpr std::string_view letters = "abefnrtv'\"\\?";
  constexpr std::string_view meanings = "\a\b\x1b\f\n\r\t\v'\"\\?";
  const std::string_view text = text_.substr(at_, 3);
  if (const size_t found = text.empty() ? letters.npos : letters.find(text[0]);
      found != letters.npos) {
    ++at_;
    return meanings[found];
  }
  const bool is_hexadecimal = text.starts_with('x');
  uint8_t value = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (is_hexadecimal ? 1 : 0), text.data() + text.size(), value,
                      is_hexadecimal ? 16 : 8);
  if (error != std::errc())
    refuse("the string has an unknown escape");
  at_ += end - text.data();
  return static_cast<char>(value);
}

std::string Scanner::string(std::string_view expected) {
  if (!accept("\""))
    return std::string(word(expected));
  std::string result;
  while (at_ < text_.size() && text_[at_] != '\n') {
    const char character = text_[at_++];
    if (character == '"')
      return result;
    result += character == '\\' ? escaped_character() : character;
  }
  refuse("the string does not end");
}

uint64_t Scanner::number() {
  const std::string_view text = rest();
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (is_hexadecimal ? 2 : 0), text.data() + text.size(), value,
                      is_hexadecimal ? 16 : 10);
  if (error == std::errc::result_out_of_range)
    refuse("the number has more than 64 bits");
  if (error != std::errc())
    fail_expecting("a number");
  at_ += end - text.data();
  return value;
}

uint32_t Scanner::number32() {
  const uint64_t value = number();
  if (value > UINT32_MAX)
    refuse("{} has more than 32 bits", value);
  return static_cast<uint32_t>(value);
}

int32_t Scanner::signed_number() {
  const bool is_negative = accept("-");
  const int64_t magnitude = number32();
  const int64_t value = is_negative ? -magnitude : magnitude;
  if (value < INT32_MIN || value > INT32_MAX)
    refuse("{} is outside the range of a signed 32-bit integer", value);
  return static_cast<int32_t>(value);
}

void Scanner::fail_expecting(std::string_view expected) {
  if (at_line_end())
    refuse("expected {} before the end of the line", expected);
  const std::string_view found = rest().substr(0, 24);
  refuse("expected {}, not {}", expected,
         visa::quoted(found.substr(0, found.find_first_of(" \t\r\n"))));
}

std::string Scanner::place() const {
  const std::string_view before = text_.substr(0, mark_);
  return fmt::format("{}:{}", std::ranges::count(before, '\n') + 1,
                     mark_ - (before.rfind('\n') + 1) + 1);
}

} // namespace tenon::visa
