// What OpenCL C and SPIR-V have in common when they describe a kernel.
#pragma once

#include <array>
#include <optional>
#include <string>

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

// An image type, with the parameters of SPIR-V's OpTypeImage. Clang uses those too.
struct ImageShape {
  abi::ImageType type;
  llvm::StringLiteral name; // OpenCL C's, less `_t`.
  unsigned dimensionality;
  bool is_depth;
  bool is_array;
};

// Null if `type` is not an image, or is one that we lack.
const ImageShape* image_shape_of(const llvm::Type& type);
abi::ImageAccess image_access_of(const llvm::Type& image);

// Makes `argument` an image or a sampler, as its type says. False for any other type.
bool describe_handle(abi::Argument& argument, const llvm::Type& type);

// The attributes that only CL_KERNEL_ATTRIBUTES has a use for.
struct KernelHints {
  std::string vector_type;
  std::optional<abi::Extent> group_size;
};

// Adds the attributes' text and the bindings to the signature, and attaches it to the kernel.
// Returns the text of an error if the arguments cannot be passed.
[[nodiscard]] std::optional<std::string>
finish_signature(llvm::Function& kernel, abi::KernelAbi signature, const KernelHints& hints);

} // namespace tenon::compiler
