// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/bytes.h"

namespace tenon::cli {

using Shape = std::vector<uint64_t>; // As in NumPy: the last dimension runs fastest.

// Both throw Failure past abi::max_type_size.
uint64_t element_count(const Shape& shape);
uint64_t checked_product(uint64_t left, uint64_t right);

// As NumPy prints it: "(3,)", "(480, 640)".
std::string shape_text(const Shape& shape);

struct DtypeField;

struct Dtype {
  char kind = 'V'; // NumPy's: b, i, u, f or c; V for a record or raw bytes; others are opaque.
  uint64_t size = 0;
  bool is_big_endian = false;
  std::vector<DtypeField> fields; // Of a record, in the order of their offsets.
};

struct DtypeField {
  std::string name;
  uint64_t offset = 0;
  Dtype dtype;
  Shape shape;
};

// "float32", "records".
std::string dtype_name(const Dtype& dtype);

struct NpyArray {
  Dtype dtype;
  Shape shape;
  Bytes data; // In C order, whatever the file's.
};

// Throws Failure.
NpyArray decode_npy(Bytes file);
Bytes encode_npy(const NpyArray& array);

} // namespace tenon::cli
