// An image copied into pages of one mapping, linked and protected.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "link/image.h"
#include "link/linker.h"

namespace tenon::link {

// The address for a symbol that the image does not define, or nothing if there is none.
using Resolver = std::function<std::optional<uint64_t>(std::string_view name)>;

// No page is ever writable and executable at once. Moving it keeps every address.
class LoadedImage {
public:
  // Asks `resolve` for each import that has fields. Throws LinkError for a malformed image, an
  // import that is missing or out of reach, or pages that the system refuses.
  explicit LoadedImage(const Image& image, const Resolver& resolve = {});

  // Where a symbol that the image defines lies. Throws LinkError for any other name.
  void* address_of(std::string_view name) const;

  std::span<uint8_t> segment(uint32_t index) const { return segments_.at(index); }

  // Gives an import another address. Throws LinkError unless all of its fields lie in
  // Access::ReadWrite segments: code and constants may be in use, and are never patched again.
  void rebind(SymbolId import, uint64_t address);

  // Leaves the pages to the process, so that nothing else ever gets their addresses.
  void keep_mapped() { std::ignore = mapping_.release(); }

  const PatchPlan& plan() const { return linker_.plan(); }

private:
  struct Unmap {
    size_t size;
    void operator()(uint8_t* start) const;
  };

  // The pages that hold all segments of one kind of access.
  struct Region {
    Access access;
    uint8_t* start;
    size_t size;
  };

  std::vector<std::span<uint8_t>> copy_segments(const Image& image);
  void bind_symbols(const Image& image, const Resolver& resolve);
  void protect() const;

  std::unique_ptr<uint8_t, Unmap> mapping_{nullptr, Unmap{0}};
  std::vector<Region> regions_;
  std::vector<uint32_t> protected_segments_;
  std::vector<std::span<uint8_t>> segments_;
  Linker linker_;
  std::vector<void*> definitions_; // By symbol; null for an import.
};

} // namespace tenon::link
