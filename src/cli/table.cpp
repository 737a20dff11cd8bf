#include "cli/table.h"

#include <algorithm>

#include <fmt/format.h>

namespace tenon::cli {

void Table::print(int indent, std::FILE* stream) const {
  constexpr size_t widest_column = 60; // A longer cell pushes only its own row along.
  std::vector<size_t> widths(alignments_.size());
  for (const auto& cells : rows_)
    for (size_t column = 0; column < cells.size(); ++column)
      widths.at(column) =
          std::max(widths.at(column), std::min(cells[column].size(), widest_column));

  for (const auto& cells : rows_) {
    std::string line(indent, ' ');
    for (size_t column = 0; column < cells.size(); ++column)
      line += alignments_[column] == 'l' ? fmt::format("{:<{}}  ", cells[column], widths[column])
                                         : fmt::format("{:>{}}  ", cells[column], widths[column]);
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print(stream, "{}\n", line);
  }
}

} // namespace tenon::cli
