#include "link/patch_plan.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <fmt/format.h>

namespace tenon::link {
namespace {

auto key_of(const Relocation& field) {
  return std::tie(field.segment, field.bit_offset, field.width, field.symbol, field.addend,
                  field.part, field.relative);
}

} // namespace

PatchPlan::PatchPlan(std::vector<std::string> symbol_names, std::vector<uint64_t> segment_sizes,
                     std::span<const Relocation> relocations)
    : names_(std::move(symbol_names)), by_name_(names_.size()),
      segment_sizes_(std::move(segment_sizes)), groups_(names_.size()) {
  std::iota(by_name_.begin(), by_name_.end(), 0);
  std::ranges::sort(by_name_, {}, [&](const SymbolId& id) { return std::tie(names_[id], id); });

  std::vector<Relocation> fields(relocations.begin(), relocations.end());
  for (const Relocation& field : fields)
    validate(field);

  // The result must not depend on the order of binding, so only a field's twin may overlap it.
  std::ranges::sort(fields, {}, key_of);
  fields.erase(std::ranges::unique(fields, {}, key_of).begin(), fields.end());
  const auto clash = std::ranges::adjacent_find(fields, [](const auto& field, const auto& next) {
    return field.segment == next.segment && next.bit_offset - field.bit_offset < field.width;
  });
  if (clash != fields.end())
    throw LinkError(fmt::format("the fields for '{}' at bit {} and '{}' at bit {} of segment {} "
                                "overlap",
                                names_[clash[0].symbol], clash[0].bit_offset,
                                names_[clash[1].symbol], clash[1].bit_offset, clash->segment));

  std::ranges::sort(fields, {}, [](const Relocation& field) {
    return std::tie(field.symbol, field.segment, field.bit_offset);
  });
  patches_.reserve(fields.size());
  for (const Relocation& field : fields)
    add(field);
}

void PatchPlan::validate(const Relocation& field) const {
  if (field.symbol >= names_.size())
    throw LinkError(fmt::format("a field refers to symbol number {}, but there are {} symbols",
                                field.symbol, names_.size()));
  const std::string& name = names_[field.symbol];
  if (field.segment >= segment_sizes_.size())
    throw LinkError(fmt::format("a field for '{}' lies in segment {}, but there are {} segments",
                                name, field.segment, segment_sizes_.size()));
  if (field.part == Part::Whole ? field.width < 1 || field.width > 64 : field.width != 32)
    throw LinkError(fmt::format("a field for '{}' is {} bits wide; a whole value takes 1 to 64, "
                                "and a half takes 32",
                                name, field.width));
  const uint64_t size = segment_sizes_[field.segment];
  const uint64_t last_byte = field.bit_offset / 8 + (field.bit_offset % 8 + field.width - 1) / 8;
  if (last_byte >= size)
    throw LinkError(fmt::format("the {}-bit field for '{}' at bit {} runs past the end of segment "
                                "{}, which has {} bytes",
                                field.width, name, field.bit_offset, field.segment, size));
}

void PatchPlan::add(const Relocation& field) {
  Group& group = groups_[field.symbol];
  if (group.count == 0)
    group.first = static_cast<uint32_t>(patches_.size());

  const uint64_t segment_size = segment_sizes_[field.segment];
  const auto size = static_cast<uint8_t>(std::min<uint64_t>(segment_size, 8));
  const bool checked = field.part == Part::Whole && field.width < 64;
  group.plain = group.plain && size == 8 && !checked;

  for (unsigned done = 0; done < field.width;) {
    const uint64_t bit = field.bit_offset + done;
    const uint64_t offset = std::min(bit / 8, segment_size - size);
    const auto shift = static_cast<unsigned>(bit - offset * 8);
    const unsigned bits = std::min(field.width - done, 64 - shift);
    const unsigned first_value_bit = done + (field.part == Part::High ? 32 : 0);
    patches_.push_back({
        .addend = static_cast<uint64_t>(field.addend) - (field.relative ? field.bit_offset / 8 : 0),
        .mask = ~uint64_t{0} >> (64 - bits) << shift,
        .offset = offset,
        .segment = field.segment,
        .rotation = static_cast<uint8_t>((shift - first_value_bit) % 64),
        .size = size,
        .must_fit = checked ? field.width : uint8_t{0},
        .relative = field.relative,
    });
    ++group.count;
    done += bits;
  }
}

std::optional<SymbolId> PatchPlan::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      by_name_, name, {}, [&](SymbolId id) -> std::string_view { return names_[id]; });
  if (found == by_name_.end() || names_[*found] != name)
    return std::nullopt;
  return *found;
}

SymbolId PatchPlan::id_of(std::string_view name) const {
  if (const auto id = find(name))
    return *id;
  throw LinkError(fmt::format("there is no symbol named '{}'", name));
}

bool PatchPlan::has_field_in(SymbolId symbol, uint32_t segment) const {
  return std::ranges::binary_search(patches_of(symbol), segment, {}, &Patch::segment);
}

} // namespace tenon::link
