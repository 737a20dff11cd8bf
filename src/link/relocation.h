#pragma once

#include <cstdint>

namespace tenon::link {

enum class Part : uint8_t {
  Whole, // The value, which must fit the field.
  Low,   // Its low 32 bits.
  High,  // Its high 32 bits.
};

// A field that receives `symbol + addend`. Bit 0 is the least significant bit of byte 0.
struct Relocation {
  uint32_t symbol = 0;  // Index into the owner's symbols.
  uint32_t segment = 0; // Index of the segment that holds the field.
  int64_t addend = 0;
  uint64_t bit_offset = 0;
  uint8_t width = 64; // In bits, 1 to 64.
  Part part = Part::Whole;
  bool relative = false; // The field's own address is subtracted, and the result is signed.
};

} // namespace tenon::link
