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
    : plan_(std::move(plan)), values_(plan_->symbol_count()) {
  if (!std::ranges::equal(segments, plan_->segment_sizes(), {}, &std::span<uint8_t>::size))
    throw LinkError("the segments do not have the sizes that the patch plan was made for");
  segments_.reserve(segments.size());
  for (const std::span<uint8_t> segment : segments)
    segments_.push_back(segment.data());
  for (const PatchPlan::Group& group : plan_->groups_)
    unbound_ += group.count != 0 ? 1 : 0;
}

void Linker::check_and_store(SymbolId symbol, std::span<const PatchPlan::Patch> patches,
                             uint64_t value) {
  const auto result_for = [&](const PatchPlan::Patch& patch) {
    return value + patch.addend -
           (patch.relative ? reinterpret_cast<uintptr_t>(segments_[patch.segment]) : 0);
  };
  for (const PatchPlan::Patch& patch : patches)
    if (patch.must_fit != 0 && !fits(result_for(patch), patch.must_fit, patch.relative))
      throw LinkError(
          fmt::format("'{}' at {:#x} is out of reach of a {}-bit {} field in segment {}",
                      plan_->name_of(symbol), value, patch.must_fit,
                      patch.relative ? "relative" : "absolute", patch.segment));
  for (const PatchPlan::Patch& patch : patches)
    store(patch, segments_[patch.segment], result_for(patch), patch.size);
}

void Linker::refuse_unknown(SymbolId symbol) const {
  throw LinkError(
      fmt::format("there is no symbol number {}; there are {} symbols", symbol, values_.size()));
}

void Linker::refuse_unbound() const {
  constexpr size_t most_names = 8;
  std::vector<std::string_view> names;
  for (SymbolId symbol = 0; symbol < values_.size() && names.size() < most_names; ++symbol)
    if (plan_->is_used(symbol) && !values_[symbol].bound)
      names.emplace_back(plan_->name_of(symbol));
  throw LinkError(
      fmt::format("nothing is bound to '{}'{}", fmt::join(names, "', '"),
                  unbound_ > most_names ? fmt::format(" and {} more", unbound_ - most_names) : ""));
}

} // namespace tenon::link
