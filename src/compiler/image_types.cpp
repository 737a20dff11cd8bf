#include "compiler/image_types.h"

#include <llvm/IR/DerivedTypes.h>

namespace tenon::compiler {
namespace {

using namespace llvm;
using enum abi::ImageType;

constexpr auto image_shapes = std::to_array<ImageShape>({
    {Image1D, "image1d", 1, false, false},
    {Image1DArray, "image1d_array", 1, false, true},
    {Image1DBuffer, "image1d_buffer", 1, false, false},
    {Image2D, "image2d", 2, false, false},
    {Image2DArray, "image2d_array", 2, false, true},
    {Image2DDepth, "image2d_depth", 2, true, false},
    {Image2DArrayDepth, "image2d_array_depth", 2, true, true},
    {Image3D, "image3d", 3, false, false},
});

enum ImageParameter : uint8_t { Dimensionality, Depth, Arrayed, Multisampled, Access = 6 };

// As SPIR-V numbers it.
unsigned dimensionality_of(const ImageShape& shape) {
  return shape.type == Image1DBuffer ? 5 : shape.axes - 1;
}

bool is_target_type(const Type* type, StringRef name) {
  return type->isTargetExtTy() && type->getTargetExtName() == name;
}

} // namespace

bool is_image_type(const Type* type) {
  return is_target_type(type, image_type_name);
}

bool is_sampler_type(const Type* type) {
  return is_target_type(type, sampler_type_name);
}

const ImageShape* image_shape_of(const Type& type) {
  if (!is_image_type(&type))
    return nullptr;
  const ArrayRef<unsigned> parameters = cast<TargetExtType>(type).int_params();
  const auto* found = find_if(image_shapes, [&](const ImageShape& shape) {
    return dimensionality_of(shape) == parameters[Dimensionality] &&
           shape.is_depth == (parameters[Depth] == 1) &&
           shape.is_array == (parameters[Arrayed] == 1);
  });
  return found != image_shapes.end() && parameters[Multisampled] == 0 ? found : nullptr;
}

abi::ImageAccess image_access_of(const Type& image) {
  using enum abi::ImageAccess;
  return std::array{ReadOnly, WriteOnly, ReadWrite}.at(
      cast<TargetExtType>(image).getIntParameter(Access));
}

} // namespace tenon::compiler
