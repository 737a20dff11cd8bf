// What the checking passes share with device_support.clcpp. None of it reaches the driver.
#pragma once

#include "abi/records.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): no C++ library on the device
namespace tenon::compiler {

// Once a launch has had this many faults, its work-items give up loops that might never end.
enum : uint32_t { endless_loop_faults = 1 << 22 }; // NOLINT(*-enum-*): has no address space

// An address below this is a null pointer plus an offset.
enum : uint32_t { near_null = 1 << 16 }; // NOLINT(*-enum-*): likewise

struct FaultSite {
  uint32_t number;
  abi::AccessKind access;
  uint32_t line;
  uint32_t column;
};

struct FaultObject {
  uint32_t space;
  uint32_t is_argument;
  char name[sizeof(abi::Fault::object)];
};

// Two counters, since not every device has 64-bit atomics on local memory.
struct BarrierSum {
  uint32_t arrivals;
  uint32_t numbers;
};

// In local memory, one for a group.
struct BarrierSums {
  BarrierSum sum[2];
};

// In private memory.
struct BarrierTurn {
  BarrierSum last; // What the sum whose turn it is was when it was last read.
  BarrierSum last_other;
  uint32_t which;
};

enum class AccessManner : uint32_t {
  Plain,
  KnownValue,    // A plain write of at most 8 bytes.
  Synchronizing, // An atomic access, a volatile read, or one that a lock may protect.
};

// Who has touched one byte of local memory since the last barrier.
struct ShadowByte {
  struct Items {
    uint16_t first; // Two are enough to tell any work-item from some other.
    uint16_t second;
  };

  uint32_t epoch; // Barriers that fence local memory count up from 1. The rest is of this epoch.
  Items readers;
  Items writers;
  bool has_plain_read;
  bool has_plain_write;
  bool knows_value;
  uint8_t value; // The last that was written.
};

} // namespace tenon::compiler
// NOLINTEND(modernize-avoid-c-arrays)
