// The image functions. Unlike other built-ins they get their bodies after inlining, call by call,
// when it is known which image and sampler each one has.
#pragma once

#include <array>

#include <llvm/IR/Instructions.h>

#include "compiler/builtins/library.h"

namespace tenon::compiler::builtins {

// What a kernel knows of an image. The pitch of slices is an i64, and the other numbers are i32.
enum class ImageField : uint8_t {
  Pixels,
  Width,
  Height,
  Depth,      // Or the size of an array.
  RowPitch,   // In pixels.
  SlicePitch, // In bytes.
  Order,
  Type,
  PixelSize,
};
inline constexpr unsigned image_field_count = llvm::to_underlying(ImageField::PixelSize) + 1;

bool is_image_builtin(const llvm::Function& function);

// For a call that is undefined outside its image: the extent that limits each of its coordinates,
// which are integers. Empty for other calls.
llvm::SmallVector<ImageField, 3> limits_of_coordinates(const llvm::CallInst& call,
                                                       const llvm::Value* sampler);

class ImageFunctions {
public:
  ImageFunctions(llvm::Module& module, const LibraryMode& mode) : library_(module, mode) {}

  // Emits a call that stands for `call`. The sampler is its CLK_ bits, or null if there is none.
  // With a constant format and sampler the callee is plain code, to be inlined; else it is
  // outlined.
  llvm::Value* call_instead_of(llvm::CallInst& call, llvm::ArrayRef<llvm::Value*> image,
                               llvm::Value* sampler);

private:
  Library library_;
};

} // namespace tenon::compiler::builtins
