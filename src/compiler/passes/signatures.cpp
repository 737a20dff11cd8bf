#include "compiler/passes/signatures.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Metadata.h>

#include "abi/layout.h"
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
