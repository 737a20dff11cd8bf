// What the source says about kernels and variables and the IR has lost. It travels in the module,
// as metadata that holds the tables of formats/abi.fbs, so stored modules keep it for good.
#pragma once

#include <optional>
#include <string>

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

// A signature is the name, attributes, arguments and required group size of a KernelAbi.
void attach_signature(llvm::Function& kernel, const abi::KernelAbi& signature);
std::optional<abi::KernelAbi> signature_of(const llvm::Function& kernel);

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

// The type of a variable's elements; null if it has none attached.
void attach_element_type(llvm::GlobalVariable& variable, abi::TypeRef type);
abi::TypeRef element_type_of(const llvm::GlobalVariable& variable);

// 1 for no type, and for an empty one.
uint64_t element_size_of(const abi::TypeRef& type);

} // namespace tenon::compiler
