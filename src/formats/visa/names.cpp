#include <algorithm>
#include <unordered_set>

#include "formats/visa/structure.h"

namespace tenon::visa {
namespace {

// Hands out names. Those that can be kept are all claimed before any is made up.
class Namespace {
public:
  std::string keep(const std::string& name) {
    return is_identifier(name) && taken_.insert(name).second ? name : std::string();
  }

  void complete(std::vector<std::string>& names, std::string_view prefix, uint32_t first) {
    for (size_t row = 0; row < names.size(); ++row) {
      if (names[row].empty())
        names[row] = keep(fmt::format("{}{}", prefix, first + row));
      for (size_t attempt = 1; names[row].empty(); ++attempt)
        names[row] = keep(fmt::format("{}{}_{}", prefix, first + row, attempt));
    }
  }

private:
  std::unordered_set<std::string> taken_;
};

bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

} // namespace

bool is_identifier_character(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         is_digit(character) || character == '_' || character == '$' || character == '@' ||
         character == '?';
}

bool is_identifier(std::string_view text) {
  return !text.empty() && text.size() <= longest_string && !is_digit(text[0]) &&
         std::ranges::all_of(text, is_identifier_character);
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\')
      result += {'\\', character};
    else if (character < ' ' || character > '~')
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(character));
    else
      result += character;
  }
  return result + '"';
}

std::string describe(const Routine& routine, bool is_kernel) {
  return fmt::format("{} {}", is_kernel ? "kernel" : "function", visa::quoted(routine.name));
}

Names::Names(const Routine& routine) : routine_(routine) {
  Namespace variables;
  for (const Variable& surface : predefined(Table::Surface))
    variables.keep(surface.name);
  variables.keep(fmt::format("S{}", bindless_sampler));
  const auto complete = [&](bool numbered) {
    for (const Table table : all_tables)
      if (goes_by_number(table) == numbered)
        variables.complete(variables_[static_cast<size_t>(table)], info(table).prefix,
                           first_id(table));
  };
  for (const Table table : all_tables)
    variables_[static_cast<size_t>(table)].resize(routine.rows(table).size());
  complete(true);
  for (const Table table : all_tables)
    for (size_t row = 0; !goes_by_number(table) && row < routine.rows(table).size(); ++row)
      variables_[static_cast<size_t>(table)][row] = variables.keep(routine.rows(table)[row].name);
  complete(false);

  Namespace labels;
  for (const std::string& label : routine.labels)
    labels_.push_back(labels.keep(label));
  labels.complete(labels_, "L", 0);
}

const std::string& Names::of(Table table, uint32_t id) const {
  const auto& declared = variables_[static_cast<size_t>(table)];
  return id >= first_id(table) && id - first_id(table) < declared.size()
             ? declared[id - first_id(table)]
             : routine_.variable(id, table).name;
}

const std::string& Names::stored(Table table, uint32_t id) const {
  const std::string& given = routine_.variable(id, table).name;
  return goes_by_number(table) && is_identifier(given) ? given : of(table, id);
}

} // namespace tenon::visa
