// Immutable bytes, plus the relocations that make a copy of them runnable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "link/relocation.h"
#include "support/bytes.h"

namespace tenon::link {

enum class Access : uint8_t { Read, ReadWrite, ReadExecute };

struct Segment {
  Bytes bytes;
  uint32_t alignment = 1;
  Access access = Access::Read;
};

struct Symbol {
  std::string name;
  std::optional<uint32_t> segment; // Where the image defines it; without, the loader must bind it.
  uint64_t offset = 0;
  uint64_t size = 0;
};

// A CPU image's segments must be loaded within 2 GiB of each other; imports may lie anywhere.
struct Image {
  std::vector<Segment> segments;
  std::vector<Symbol> symbols;
  std::vector<Relocation> relocations;
};

} // namespace tenon::link
