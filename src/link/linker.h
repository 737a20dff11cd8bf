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
    if (symbol >= states_.size()) [[unlikely]]
      refuse_unknown(symbol);
    update(states_[symbol], places_.data(), value);
  }

  // The same for consecutive symbols, one after the other.
  void bind(SymbolId first, std::span<const uint64_t> values) {
    if (first + values.size() > states_.size()) [[unlikely]]
      refuse_unknown(first + values.size() - 1);
    // Read once: as far as the compiler knows, any store to a segment may change these.
    State* state = states_.data() + first;
    const Place* const places = places_.data();
    for (const uint64_t value : values)
      update(*state++, places, value);
  }

  bool is_bound(SymbolId symbol) const { return states_.at(symbol).is_bound; }

  std::optional<uint64_t> value_of(SymbolId symbol) const {
    return is_bound(symbol) ? std::optional(states_[symbol].value) : std::nullopt;
  }

  // Throws LinkError, with the names, if a symbol that has fields was never bound.
  void require_all_bound() const {
    if (unbound_ != 0) [[unlikely]]
      refuse_unbound();
  }

  const PatchPlan& plan() const { return *plan_; }

private:
  // A patch of the plan, with this copy's addresses worked in.
  struct Place {
    uint8_t* address;
    uint64_t addend;
    uint64_t mask;
    int rotation;

    void store(uint64_t value, size_t size) const {
      uint64_t bits = 0;
      std::memcpy(&bits, address, size);
      bits ^= (bits ^ std::rotl(value + addend, rotation)) & mask;
      std::memcpy(address, &bits, size);
    }
  };

  struct State {
    uint64_t value = 0;
    uint32_t first = 0;
    uint32_t count = 0;
    bool is_bound = false;
    bool is_quick = false; // Bound, and all of its places take any value and have their 8 bytes.
  };

  void update(State& state, const Place* places, uint64_t value) {
    if (!state.is_quick) [[unlikely]] {
      bind_with_checks(static_cast<SymbolId>(&state - states_.data()), value);
    } else if (state.value != value) {
      state.value = value;
      for (const Place& place : std::span(places + state.first, state.count))
        place.store(value, sizeof(uint64_t));
    }
  }

  void bind_with_checks(SymbolId symbol, uint64_t value);
  [[noreturn]] void refuse_unknown(size_t symbol) const;
  [[noreturn]] void refuse_unbound() const;

  std::shared_ptr<const PatchPlan> plan_;
  std::vector<Place> places_;
  std::vector<State> states_;
  size_t unbound_ = 0;
};

} // namespace tenon::link
