// Applies a patch plan to one copy of its segments, any number of times.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "link/patch_plan.h"

namespace tenon::link {

static_assert(std::endian::native == std::endian::little);

// The caller owns the segments, and nobody may use them while a symbol is being bound.
class Linker {
public:
  // The segments have the sizes that the plan was made for. No symbol is bound yet.
  Linker(std::shared_ptr<const PatchPlan> plan, std::span<const std::span<uint8_t>> segments);

  // Patches the symbol's fields and nothing else, unless it has that value already. Allocates
  // nothing. If the value does not fit a field, throws LinkError and changes nothing.
  void bind(SymbolId symbol, uint64_t value) {
    if (symbol >= values_.size()) [[unlikely]]
      refuse_unknown(symbol);
    Value& current = values_[symbol];
    if (current.bound && current.value == value)
      return;
    const PatchPlan::Group group = plan_->groups_[symbol];
    const std::span patches(plan_->patches_.data() + group.first, group.count);
    if (group.plain) [[likely]] {
      uint8_t* const* segments = segments_.data();
      for (const PatchPlan::Patch& patch : patches)
        store(patch, segments[patch.segment], value + patch.addend, sizeof(uint64_t));
    } else {
      check_and_store(symbol, patches, value);
    }
    if (!current.bound && group.count != 0) [[unlikely]]
      --unbound_;
    current = {value, true};
  }

  bool is_bound(SymbolId symbol) const { return values_.at(symbol).bound; }

  std::optional<uint64_t> value_of(SymbolId symbol) const {
    return is_bound(symbol) ? std::optional(values_[symbol].value) : std::nullopt;
  }

  // Throws LinkError, with the names, if a symbol that has fields was never bound.
  void require_all_bound() const {
    if (unbound_ != 0) [[unlikely]]
      refuse_unbound();
  }

  const PatchPlan& plan() const { return *plan_; }

private:
  struct Value {
    uint64_t value = 0;
    bool bound = false;
  };

  static void store(const PatchPlan::Patch& patch, uint8_t* segment, uint64_t value, size_t size) {
    uint8_t* place = segment + patch.offset;
    uint64_t bits = 0;
    std::memcpy(&bits, place, size);
    bits ^= (bits ^ std::rotl(value, patch.rotation)) & patch.mask;
    std::memcpy(place, &bits, size);
  }

  void check_and_store(SymbolId symbol, std::span<const PatchPlan::Patch> patches, uint64_t value);
  [[noreturn]] void refuse_unknown(SymbolId symbol) const;
  [[noreturn]] void refuse_unbound() const;

  std::shared_ptr<const PatchPlan> plan_;
  std::vector<uint8_t*> segments_;
  std::vector<Value> values_;
  size_t unbound_ = 0;
};

} // namespace tenon::link
