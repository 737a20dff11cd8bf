#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "support/bytes.h"

namespace tenon::formats {

// XXH3's 128 bits: it finds damage and tells inputs apart, but does not withstand a forger.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  std::string hex() const;
  bool operator==(const Digest&) const = default;
};

// Of the parts, one after the other.
Digest digest_of(std::initializer_list<ByteView> parts);

} // namespace tenon::formats
