// A table of a type's members, and a drawing of its bytes with one letter for each member.
#include <algorithm>
#include <set>

#include "cli/reports.h"
#include "cli/table.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

constexpr uint64_t row_bytes = 16;
constexpr uint64_t largest_drawn_whole = 512; // Of larger types, only where members start and end.
constexpr size_t most_nested_members = 400;
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr char padding = '.';

// Where a member lies under one rule set.
struct Place {
  uint64_t offset;
  const abi::Layout* layout;

  uint64_t end() const { return offset + layout->size; }
};

// It has a letter, or else members of its own: for an array, those of its first element.
struct Member {
  char letter = ' ';
  std::vector<Member> members;
};

const abi::Layout* innermost(const abi::Layout* layout) {
  return layout->element ? innermost(layout->element.get()) : layout;
}

char owner_of(const Member& member, const abi::Layout& layout, uint64_t offset) {
  if (offset >= layout.size)
    return padding;
  if (layout.element)
    return owner_of(member, *layout.element, offset % layout.stride);
  if (layout.type->kind == abi::TypeKind::Vector && offset >= layout.stride * layout.type->count)
    return padding;
  if (member.members.empty())
    return member.letter;

  // The members that start last before the byte: one of a struct, or all of a union.
  const auto& fields = layout.fields;
  const auto last = std::ranges::upper_bound(fields, offset, {}, &abi::FieldLayout::offset) - 1;
  for (const abi::FieldLayout& field :
       std::ranges::equal_range(fields, last->offset, {}, &abi::FieldLayout::offset)) {
    const size_t index = &field - fields.data();
    const char owner = owner_of(member.members[index], *field.layout, offset - field.offset);
    if (owner != padding)
      return owner;
  }
  return padding;
}

class ByteMap {
public:
  explicit ByteMap(std::span<const NamedLayout> layouts)
      : layouts_(layouts), table_("ll" + std::string(2 * layouts.size(), 'r') + "l") {
    std::vector<std::string> titles = {"", ""};
    std::vector<std::string> headings = {"", "field"};
    std::vector<Place> places;
    for (const NamedLayout& named : layouts) {
      titles.insert(titles.end(), {std::string(name_of(named.rules)), ""});
      headings.insert(headings.end(), {"offset", "size"});
      places.push_back({0, named.layout.get()});
    }
    if (layouts.size() > 1)
      table_.add(titles);
    table_.add(headings);
    root_ = places[0].layout->fields.empty() ? list("", places, 0)
                                             : Member{' ', list_members(places, 0)};
  }

  void print() const {
    for (const NamedLayout& named : layouts_)
      fmt::print("{} under {} rules: {} bytes, aligned to {}\n", printable(named.name),
                 name_of(named.rules), named.layout->size, named.layout->align);
    fmt::print("\n");
    table_.print(2);
    fmt::print("\n");
    drawing().print(2);
    fmt::print("\n  {} is padding{}\n", padding,
               layouts_.size() > 1 ? "; * marks a difference" : "");
  }

private:
  Member list(const std::string& name, const std::vector<Place>& places, int depth) {
    const abi::Layout& layout = *places[0].layout;
    const bool opens = !innermost(&layout)->fields.empty() && table_.size() < most_nested_members;
    const char letter = opens ? ' ' : letters[letters_used_++ % letters.size()];
    std::vector<std::string> cells = {
        std::string(1, letter), fmt::format("{:{}}{} {}", "", 2 * depth,
                                            printable(spelling(*layout.type)), printable(name))};
    bool differs = false;
    for (const Place& place : places) {
      cells.insert(cells.end(), {std::to_string(place.offset), std::to_string(place.layout->size)});
      differs |= place.offset != places[0].offset || place.end() != places[0].end();
      rows_.insert(
          {place.offset / row_bytes, (std::max<uint64_t>(place.end(), 1) - 1) / row_bytes});
    }
    cells.emplace_back(differs ? "*" : "");
    table_.add(cells);
    return {letter, opens ? list_members(places, depth + 1) : std::vector<Member>()};
  }

  std::vector<Member> list_members(std::vector<Place> records, int depth) {
    std::vector<uint64_t> filled;
    for (Place& record : records) {
      record.layout = innermost(record.layout);
      filled.push_back(record.offset);
    }
    const std::vector<abi::Field>& fields = records[0].layout->type->fields;
    std::vector<Member> members;
    for (size_t index = 0; index < fields.size(); ++index) {
      std::vector<Place> places;
      std::vector<uint64_t> starts;
      for (const Place& record : records) {
        const abi::FieldLayout& field = record.layout->fields[index];
        places.push_back({record.offset + field.offset, field.layout.get()});
        starts.push_back(places.back().offset);
      }
      list_padding(filled, starts, depth);
      members.push_back(list(fields[index].name, places, depth));
      for (size_t side = 0; side < places.size(); ++side)
        filled[side] = std::max(filled[side], places[side].end());
    }
    std::vector<uint64_t> ends(records.size());
    std::ranges::transform(records, ends.begin(), &Place::end);
    list_padding(filled, ends, depth);
    return members;
  }

  void list_padding(const std::vector<uint64_t>& starts, const std::vector<uint64_t>& ends,
                    int depth) {
    std::vector<std::string> cells = {std::string(1, padding),
                                      fmt::format("{:{}}(padding)", "", 2 * depth)};
    bool any = false;
    for (size_t side = 0; side < starts.size(); ++side) {
      const bool has_gap = starts[side] < ends[side];
      cells.push_back(has_gap ? std::to_string(starts[side]) : "");
      cells.push_back(has_gap ? std::to_string(ends[side] - starts[side]) : "");
      any |= has_gap;
    }
    if (any)
      table_.add(cells);
  }

  std::string draw_row(const abi::Layout& layout, uint64_t row) const {
    std::string text;
    for (uint64_t byte = row * row_bytes; byte < std::min((row + 1) * row_bytes, layout.size);
         ++byte) {
      if (byte % 4 == 0 && !text.empty())
        text += ' ';
      text += owner_of(root_, layout, byte);
    }
    return text;
  }

  Table drawing() const {
    Table table("r" + std::string(layouts_.size() + 1, 'l'));
    std::vector<std::string> headings = {"byte"};
    std::set<uint64_t> rows = rows_;
    for (const NamedLayout& named : layouts_) {
      headings.emplace_back(name_of(named.rules));
      const uint64_t size = named.layout->size;
      for (uint64_t byte = 0; size <= largest_drawn_whole && byte < size; byte += row_bytes)
        rows.insert(byte / row_bytes);
    }
    table.add(headings);

    uint64_t next = 0;
    for (const uint64_t row : rows) {
      if (row != next)
        table.row(":");
      next = row + 1;
      std::vector<std::string> cells = {std::to_string(row * row_bytes)};
      for (const NamedLayout& named : layouts_)
        cells.push_back(draw_row(*named.layout, row));
      const bool differs = std::ranges::adjacent_find(cells.begin() + 1, cells.end(),
                                                      std::not_equal_to()) != cells.end();
      cells.emplace_back(differs ? "*" : "");
      table.add(cells);
    }
    return table;
  }

  std::span<const NamedLayout> layouts_;
  Table table_;
  std::set<uint64_t> rows_; // Those in which a member starts or ends.
  size_t letters_used_ = 0;
  Member root_;
};

} // namespace

void print_byte_map(std::span<const NamedLayout> layouts) {
  ByteMap(layouts).print();
}

} // namespace tenon::cli
