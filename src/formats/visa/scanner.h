// The tokens of vISA's text. Its grammar is too uneven for a lexer of its own (V1.0, 1.0:f,
// gather.4, 16-full), so the parser asks for what it expects.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::visa {

// Everything first skips blanks and comments, though never the end of a line.
class Scanner {
public:
  explicit Scanner(std::string_view text);

  // What follows, to the end of the text.
  std::string_view rest();
  char peek() { return rest().empty() ? '\n' : rest().front(); }
  bool at_line_end() { return peek() == '\n'; }
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void advance(size_t size) { at_ += size; }

  // With any '%' or '.' that it starts with; empty if no name follows. Does not advance.
  std::string_view peek_word();
  std::string_view word(std::string_view expected);
  // In quotes with C's escapes, or else a word.
  std::string string(std::string_view expected);
  // Decimal or 0x hexadecimal.
  uint64_t number();
  uint32_t number32();
  int32_t signed_number();

  // Throws FormatError, quoting what follows.
  [[noreturn]] void fail_expecting(std::string_view expected);

  // Where the latest token starts, which is the place of an error.
  size_t mark() const { return mark_; }
  void set_mark(size_t mark) { mark_ = mark; }
  // "LINE:COLUMN"
  std::string place() const;

private:
  char escaped_character();

  std::string_view text_;
  size_t at_ = 0;
  size_t mark_ = 0;
};

} // namespace tenon::visa
