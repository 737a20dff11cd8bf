#include "compiler/passes/signatures.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Metadata.h>

#include "abi/bindings.h"
#include "abi/layout.h"
#include "compiler/image_types.h"
#include "formats/abi_bytes.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral metadata_kind = "tenon.abi";

void attach(GlobalObject& object, const abi::ProgramAbi& part) {
  LLVMContext& context = object.getContext();
  object.setMetadata(
      metadata_kind,
      MDNode::get(context, MDString::get(context, toStringRef(formats::encode_abi(part)))));
}

abi::ProgramAbi attached_to(const GlobalObject& object) {
  const MDNode* node = object.getMetadata(metadata_kind);
  if (node == nullptr || node->getNumOperands() != 1 || !isa<MDString>(node->getOperand(0)))
    return {};
  try {
    return formats::decode_abi(
        arrayRefFromStringRef(cast<MDString>(node->getOperand(0))->getString()));
  } catch (const formats::FormatError&) {
    return {};
  }
}

} // namespace

void attach_signature(Function& kernel, const abi::KernelAbi& signature) {
  attach(kernel, {.kernels = {signature}});
}

std::optional<abi::KernelAbi> signature_of(const Function& kernel) {
  abi::ProgramAbi part = attached_to(kernel);
  if (part.kernels.size() != 1 || part.kernels[0].arguments.size() != kernel.arg_size())
    return std::nullopt;
  return std::move(part.kernels[0]);
}

bool describe_handle(abi::Argument& argument, const Type& type) {
  if (const ImageShape* shape = image_shape_of(type)) {
    argument.kind = abi::ArgumentKind::Image;
    argument.space = abi::AddressSpace::Global;
    argument.image_type = shape->type;
    argument.access = image_access_of(type);
    argument.type_name = (shape->name + "_t").str();
  } else if (is_sampler_type(&type)) {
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

void attach_element_type(GlobalVariable& variable, abi::TypeRef type) {
  attach(variable, {.variables = {{.type = std::move(type)}}});
}

abi::TypeRef element_type_of(const GlobalVariable& variable) {
  const abi::ProgramAbi part = attached_to(variable);
  return part.variables.size() == 1 ? part.variables[0].type : nullptr;
}

uint64_t element_size_of(const abi::TypeRef& type) {
  try {
    return type ? std::max<uint64_t>(abi::lay_out(type)->size, 1) : 1;
  } catch (const abi::LayoutError&) {
    return 1; // Larger than any buffer.
  }
}

} // namespace tenon::compiler
