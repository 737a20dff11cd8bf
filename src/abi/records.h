// The memory of the internal resources, as kernels and the driver both see it. This header is also
// compiled for the device, so it holds only plain structs of fixed-size fields.
#pragma once

// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-deprecated-headers): no C++ library on the device
#include <stdint.h>

namespace tenon::abi {

// ---- printf ----
// Resource::PrintfData is a PrintfHeader followed by records, and Resource::PrintfIndex is a
// PrintfHeader followed by PrintfEntries. Before a launch the driver sets both capacities and
// zeroes the rest of both headers; nothing else needs clearing.
//
// A record starts at a multiple of 8. Its fixed part holds the call's arguments in order, each in
// PrintfArgument::record_size() bytes with its lanes packed. A string's place holds its 64-bit
// length. After the fixed part come the strings' characters, in order, each string without a
// terminator and padded to a multiple of 8.

struct PrintfHeader {
  uint64_t capacity; // After the header: bytes (at most 2^32 - 1) of data, or entries of the index.
  uint64_t used;     // In the same unit. It passes the capacity when calls are lost.
  uint64_t lost;     // Calls that did not fit, counted in the data's header only.
};

// The first min(used, capacity) entries are complete. One work-item's entries are in the order of
// its calls, so a stable sort by work_item gives the order to print in.
struct PrintfEntry {
  uint64_t work_item; // get_global_linear_id()
  uint32_t offset;    // Of the record, from the end of the data's header.
  uint32_t call;      // Index into KernelAbi::printf_calls.
};

// ---- Allocation metadata ----
// Resource::Metadata is a MetadataHeader followed by one AllocationRecord for each of
// KernelAbi::allocations, in order. The driver may append records for other memory that the kernel
// may reach through stored pointers. Kernels only read the table.

struct MetadataHeader {
  uint64_t count;
};

// A null argument's record is all zeros.
struct AllocationRecord {
  uint64_t address; // 0 for a local argument.
  uint64_t bytes;
  uint64_t writable_bytes; // `bytes`, or 0 if kernels may only read it.
  uint64_t element_size;
  uint64_t shape[3]; // By default {bytes / element_size, 1, 1}.
};

// ---- Images ----
// Resource::Images is one ImageRecord for each image argument, in order. A kernel with an image
// argument has this resource and Resource::Metadata. An image's AllocationRecord has the pixel's
// size as its element size, and the shape {width, height, depth or array size}, with 1 for what the
// image lacks. So pixel (x, y, z) lies at x * element_size + y * row_pitch + z * slice_pitch, where
// z is the layer of any array, a one-dimensional one too.

// As in cl_image_format, whose values are also OpenCL C's.
struct ImageFormat {
  uint32_t channel_order;
  uint32_t channel_type;
};

struct ImageRecord {
  uint64_t row_pitch; // In bytes.
  uint64_t slice_pitch;
  ImageFormat format;
};

// ---- Checked mode ----
// Resource::FaultReport is a FaultReport. Before a launch the driver zeroes it; afterwards it need
// only look further, and zero it again, if `total` is not 0.

enum class FaultKind : uint32_t {
  OutOfBounds,      // `size` bytes at `offset` of `object`, which has `object_size` bytes.
  NullPointer,      // `offset` is the distance from null; `object` may name a null argument.
  ReadOnly,         // A write inside `object`, which may only be read.
  WildPointer,      // `offset` is an address that lies in no known object.
  DivergentBarrier, // Only `size` of the group's `object_size` work-items came to a barrier, or,
                    // if the two are equal, they came to different barriers.
  ReadWriteRace,    // With the work-item whose linear local id is `other_item`, at `offset` of
  WriteWriteRace,   // `object`.
  OutsideImage,     // Coordinate number `size` is `offset`, where `object` has `object_size` pixels
                    // or layers.
};

enum class AccessKind : uint32_t { None, Read, Write, Atomic };

// The first fault at one place in the code, and how often that place failed.
struct Fault {
  uint32_t site; // Not 0 if this record is in use; sorting by it gives the order of the code.
  FaultKind kind;
  uint64_t count;
  uint64_t work_item[3]; // Its global id.
  int64_t offset;
  uint64_t size;
  uint64_t object_size;
  AccessKind access;
  uint32_t space; // An AddressSpace.
  uint32_t other_item;
  uint32_t is_argument; // Whether `object` names an argument or a variable.
  uint32_t line;        // 0 if unknown.
  uint32_t column;
  char object[64]; // Terminated, and empty if unknown.
  char file[128];  // Terminated; the end of the name, if it is longer.
};

struct FaultReport {
  static constexpr uint32_t capacity = 32;

  uint64_t total; // All faults, also those at places that found no free record.
  Fault faults[capacity];
};

} // namespace tenon::abi
// NOLINTEND(modernize-avoid-c-arrays, modernize-deprecated-headers)
