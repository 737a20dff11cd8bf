// Images and samplers in a spir64 module, as both Clang and the SPIR-V reader make them.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Type.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

// The names of their target types. An image's parameters are those of SPIR-V's OpTypeImage.
inline constexpr llvm::StringLiteral image_type_name = "spirv.Image";
inline constexpr llvm::StringLiteral sampler_type_name = "spirv.Sampler";

// The function that makes a sampler which the program defines, from its bits (abi/sampler.h).
inline constexpr llvm::StringLiteral sampler_from_bits = "__translate_sampler_initializer";

bool is_image_type(const llvm::Type* type);
bool is_sampler_type(const llvm::Type* type);

struct ImageShape {
  abi::ImageType type;
  llvm::StringLiteral name; // OpenCL C's, less `_t`.
  unsigned axes;            // Not counting an array's layers.
  bool is_depth;
  bool is_array;

  unsigned coordinates() const { return axes + (is_array ? 1 : 0); }
};

// Null if `type` is not an image, or is one that we lack.
const ImageShape* image_shape_of(const llvm::Type& type);
abi::ImageAccess image_access_of(const llvm::Type& image);

} // namespace tenon::compiler
