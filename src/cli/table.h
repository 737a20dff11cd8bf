// Text in columns.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

class Table {
public:
  // One letter for each column: 'l' aligns it on the left, and 'r' on the right.
  explicit Table(std::string alignments) : alignments_(std::move(alignments)) {}

  // A row may be short.
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

  // The same, from values of any kinds.
  template <class... Cells>
  void row(const Cells&... cells) {
    add({text_of(cells)...});
  }

  size_t size() const { return rows_.size(); }
  void print(int indent, std::FILE* stream = stdout) const;

private:
  static std::string text_of(std::string_view text) { return std::string(text); }
  static std::string text_of(uint64_t number) { return std::to_string(number); }

  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

} // namespace tenon::cli
