#include "compiler/passes/kernel_signature.h"

#include <fmt/format.h>

#include "abi/bindings.h"
#include "compiler/passes/signatures.h"

namespace tenon::compiler {
namespace {

using namespace llvm;
using enum abi::ImageType;

constexpr auto image_shapes = std::to_array<ImageShape>({
    {Image1D, "image1d", 0, false, false},
    {Image1DArray, "image1d_array", 0, false, true},
    {Image1DBuffer, "image1d_buffer", 5, false, false},
    {Image2D, "image2d", 1, false, false},
    {Image2DArray, "image2d_array", 1, false, true},
    {Image2DDepth, "image2d_depth", 1, true, false},
    {Image2DArrayDepth, "image2d_array_depth", 1, true, true},
    {Image3D, "image3d", 2, false, false},
});

enum ImageParameter : uint8_t { Dimensionality, Depth, Arrayed, Multisampled, Access = 6 };

bool is_named(const Type& type, StringRef name) {
  return type.isTargetExtTy() && type.getTargetExtName() == name;
}

} // namespace

const ImageShape* image_shape_of(const Type& type) {
  if (!is_named(type, "spirv.Image"))
    return nullptr;
  const ArrayRef<unsigned> parameters = cast<TargetExtType>(type).int_params();
  const auto* found = find_if(image_shapes, [&](const ImageShape& shape) {
    return shape.dimensionality == parameters[Dimensionality] &&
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

bool describe_handle(abi::Argument& argument, const Type& type) {
  if (const ImageShape* shape = image_shape_of(type)) {
    argument.kind = abi::ArgumentKind::Image;
    argument.space = abi::AddressSpace::Global;
    argument.image_type = shape->type;
    argument.access = image_access_of(type);
    argument.type_name = (shape->name + "_t").str();
  } else if (is_named(type, "spirv.Sampler")) {
    argument.kind = abi::ArgumentKind::Sampler;
    argument.type_name = "sampler_t";
  }
  return argument.kind == abi::ArgumentKind::Image || argument.kind == abi::ArgumentKind::Sampler;
}

std::optional<std::string> finish_signature(Function& kernel, abi::KernelAbi signature,
                                            const KernelHints& hints) {
  std::vector<std::string> attributes;
  if (!hints.vector_type.empty())
    attributes.push_back(fmt::format("vec_type_hint({})", hints.vector_type));
  if (hints.group_size)
    attributes.push_back(
        fmt::format("work_group_size_hint({})", fmt::join(*hints.group_size, ",")));
  if (signature.required_group_size)
    attributes.push_back(
        fmt::format("reqd_work_group_size({})", fmt::join(*signature.required_group_size, ",")));
  if (signature.required_sub_group_size != 0)
    attributes.push_back(
        fmt::format("intel_reqd_sub_group_size({})", signature.required_sub_group_size));
  signature.attributes = fmt::to_string(fmt::join(attributes, " "));
  signature.name = kernel.getName();

  std::optional<std::string> problem = abi::assign_bindings(signature, {});
  if (!problem)
    attach_signature(kernel, signature);
  return problem;
}

} // namespace tenon::compiler
