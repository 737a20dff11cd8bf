// Small questions about a spir64 module that several passes ask.
#pragma once

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

constexpr unsigned number_of(abi::AddressSpace space) {
  return static_cast<unsigned>(space);
}

inline abi::AddressSpace space_of(const llvm::Value& pointer) {
  return static_cast<abi::AddressSpace>(pointer.getType()->getPointerAddressSpace());
}

inline bool is_kernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL && !function.isDeclaration();
}

inline uint64_t size_of(const llvm::GlobalVariable& global) {
  llvm::Type* type = global.getValueType();
  return type->isSized() ? global.getDataLayout().getTypeAllocSize(type).getFixedValue() : 0;
}

inline uint64_t size_of(const llvm::AllocaInst& variable) {
  const auto size = variable.getAllocationSize(variable.getDataLayout());
  return size ? size->getFixedValue() : 0;
}

inline llvm::Align alignment_of(const llvm::GlobalVariable& global) {
  return global.getAlign().value_or(
      global.getValueType()->isSized()
          ? global.getDataLayout().getABITypeAlign(global.getValueType())
          : llvm::Align(1));
}

// A copy of the list, so that the caller may change the function while it walks.
template <class Kind>
llvm::SmallVector<Kind*> all_of_kind(llvm::Function& function) {
  llvm::SmallVector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* match = llvm::dyn_cast<Kind>(&instruction))
      found.push_back(match);
  return found;
}

// A module flag: 1 if every part of the program was compiled with relaxed maths.
inline constexpr llvm::StringLiteral relaxed_math_flag = "tenon.relaxed-math";

} // namespace tenon::compiler
