// Arrays as a kernel sees them, from and to NumPy's.
#pragma once

#include "abi/layout.h"
#include "cli/data/npy.h"
#include "cli/failure.h"

namespace tenon::cli {

struct Array {
  abi::LayoutRef element; // In OpenCL C's layout.
  Shape shape;
  Bytes data;
  bool is_flat = false; // Its file had its vectors' lanes end to end, in one dimension.
};

abi::LayoutRef scalar_layout(abi::Scalar scalar);
Dtype scalar_dtype(abi::Scalar scalar);

// Byte order and the places of fields may differ from the kernel's, but no number's type may: a
// Failure then says which. Without `element`, as for a void pointer, the file's type is taken.
Array from_npy(NpyArray file, abi::LayoutRef element);

// Lanes and array elements become further dimensions, and a union its largest member.
NpyArray to_npy(const Array& array);

} // namespace tenon::cli
