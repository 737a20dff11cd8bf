// Pixels in memory, and the colours that kernels see. A colour is four floats or four ints.
#pragma once

#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {

// Three i32 values. Constants give a few instructions; others, a switch over all formats.
struct PixelFormat {
  llvm::Value* order; // As in cl_image_format.
  llvm::Value* type;
  llvm::Value* size; // In bytes.
};

// 0 for a format that the library does not know.
unsigned pixel_size(uint32_t order, uint32_t type);

// The pixel is read in any case; where `is_inside` fails, the result is the border colour.
llvm::Value* load_pixel(Body& b, const PixelFormat& format, llvm::Value* address,
                        llvm::Value* is_inside, Scalar colour);
void store_pixel(Body& b, const PixelFormat& format, llvm::Value* address, llvm::Value* colour,
                 Scalar scalar);

} // namespace tenon::compiler::builtins
