// Relocations, validated once and grouped by symbol, so that linking is only loads and stores.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "link/relocation.h"

namespace tenon::link {

// The message names the symbol.
class LinkError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

// An index into the names that a plan was made with.
using SymbolId = uint32_t;

// Immutable, so any number of threads and Linkers may share one.
class PatchPlan {
public:
  // Throws LinkError for a field that is malformed, lies outside its segment or overlaps another.
  PatchPlan(std::vector<std::string> symbol_names, std::vector<uint64_t> segment_sizes,
            std::span<const Relocation> relocations);

  // Look a name up once, and keep the id. Of equal names, the first wins.
  std::optional<SymbolId> find(std::string_view name) const;
  SymbolId id_of(std::string_view name) const; // Throws LinkError for an unknown name.

  const std::string& name_of(SymbolId symbol) const { return names_.at(symbol); }
  size_t symbol_count() const { return names_.size(); }
  bool is_used(SymbolId symbol) const { return !patches_of(symbol).empty(); }
  bool has_field_in(SymbolId symbol, uint32_t segment) const;
  std::span<const uint64_t> segment_sizes() const { return segment_sizes_; }

private:
  friend class Linker;

  // Replaces the bits under `mask` in the 8 bytes at `offset`, or in all of a shorter segment. A
  // field that spans 9 bytes takes two patches.
  struct Patch {
    uint64_t addend; // Less the field's offset, if it is relative.
    uint64_t mask;
    uint64_t offset;
    uint32_t segment;
    uint8_t rotation; // To the left: brings the value's wanted bits under the mask.
    uint8_t size;
    uint8_t must_fit; // In this many bits; 0 if any value will do.
    bool relative;
  };

  struct Group {
    uint32_t first = 0;
    uint32_t count = 0;
    bool plain = true; // All take any value and have their 8 bytes.
  };

  void validate(const Relocation& field) const;
  void add(const Relocation& field);

  std::span<const Patch> patches_of(SymbolId symbol) const {
    return std::span(patches_).subspan(groups_.at(symbol).first, groups_[symbol].count);
  }

  std::vector<std::string> names_;
  std::vector<SymbolId> by_name_;
  std::vector<uint64_t> segment_sizes_;
  std::vector<Group> groups_;
  std::vector<Patch> patches_;
};

} // namespace tenon::link
