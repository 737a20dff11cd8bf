#include "link/linker.h"

#include <algorithm>

#include <fmt/format.h>

namespace tenon::link {
namespace {

bool fits(uint64_t value, unsigned bits, bool is_signed) {
  return (value + (is_signed ? uint64_t{1} << (bits - 1) : 0)) >> bits == 0;
}

} // namespace

Linker::Linker(std::shared_ptr<const PatchPlan> plan, std::span<const std::span<uint8_t>> segments)
    : plan_(std::move(plan)) {
  if (!std::ranges::equal(segments, plan_->segment_sizes(), {}, &std::span<uint8_t>::size))
    throw LinkError("the segments do not have the sizes that the patch plan was made for");
  places_.reserve(plan_->patches_.size());
  for (const PatchPlan::Patch& patch : plan_->patches_) {
    uint8_t* segment = segments[patch.segment].data();
    const uint64_t origin = patch.relative ? reinterpret_cast<uintptr_t>(segment) : 0;
    places_.push_back({segment + patch.offset, patch.addend - origin, patch.mask, patch.rotation});
  }
  states_.reserve(plan_->groups_.size());
  for (const PatchPlan::Group& group : plan_->groups_) {
    states_.push_back({.first = group.first, .count = group.count});
    unbound_ += group.count != 0 ? 1 : 0;
  }
}

void Linker::bind_with_checks(SymbolId symbol, uint64_t value) {
  State& state = states_[symbol];
  if (state.is_bound && state.value == value)
    return;
  const uint32_t end = state.first + state.count;
  for (uint32_t index = state.first; index < end; ++index) {
    const PatchPlan::Patch& patch = plan_->patches_[index];
    if (patch.must_fit != 0 && !fits(value + places_[index].addend, patch.must_fit, patch.relative))
      throw LinkError(
          fmt::format("'{}' at {:#x} is out of reach of a {}-bit {} field in segment {}",
                      plan_->name_of(symbol), value, patch.must_fit,
                      patch.relative ? "relative" : "absolute", patch.segment));
  }
  for (uint32_t index = state.first; index < end; ++index)
    places_[index].store(value, plan_->patches_[index].size);

  unbound_ -= !state.is_bound && state.count != 0 ? 1 : 0;
  state.value = value;
  state.is_bound = true;
  state.is_quick = plan_->groups_[symbol].plain;
}

void Linker::refuse_unknown(size_t symbol) const {
  throw LinkError(
      fmt::format("there is no symbol number {}; there are {} symbols", symbol, states_.size()));
}

void Linker::refuse_unbound() const {
  constexpr size_t most_names = 8;
  std::vector<std::string_view> names;
  for (SymbolId symbol = 0; symbol < states_.size() && names.size() < most_names; ++symbol)
    if (plan_->is_used(symbol) && !states_[symbol].is_bound)
      names.emplace_back(plan_->name_of(symbol));
  throw LinkError(
      fmt::format("nothing is bound to '{}'{}", fmt::join(names, "', '"),
                  unbound_ > most_names ? fmt::format(" and {} more", unbound_ - most_names) : ""));
}

} // namespace tenon::link
