// The memory that a work-group's messages can reach.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/function_ref.h"

namespace tenon::devices::visa {

using ByteSpan = std::span<uint8_t>;

struct GroupMemory {
  ByteSpan local;
  std::vector<ByteSpan> surfaces; // By binding-table index; empty where nothing is bound.
  // The allocation that holds an address or, failing that, ends shortly before it; else empty.
  runtime::FunctionRef<ByteSpan(uint64_t)> allocation_at;
};

} // namespace tenon::devices::visa
