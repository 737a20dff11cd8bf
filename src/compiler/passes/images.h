// Turns images into pointers and numbers, and samplers into their bits.
#pragma once

#include <llvm/IR/Function.h>

#include "abi/variant.h"
#include "compiler/builtins/link_builtins.h"

namespace tenon::compiler {

// Whether lower_images provides this function.
bool is_image_function(const llvm::Function& function);

// Replaces the image functions of a flattened kernel that has its binding parameters, folding the
// formats and samplers that the variant fixes. Returns whether that left calls to be inlined.
bool lower_images(llvm::Function& function, const abi::KernelAbi& kernel,
                  const abi::Variant& variant, const LibraryMode& mode, Diagnostics& diagnostics);

} // namespace tenon::compiler
