// Small helpers for spir64 modules, which all parts of the compiler share.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

constexpr unsigned number_of(abi::AddressSpace space) {
  return static_cast<unsigned>(space);
}

inline abi::AddressSpace space_of(const llvm::Value& pointer) {
  return static_cast<abi::AddressSpace>(pointer.getType()->getPointerAddressSpace());
}

// 1 for a scalar.
inline unsigned lanes_of(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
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

inline void replace(llvm::Instruction& old, llvm::Value* value) {
  old.replaceAllUsesWith(value);
  old.eraseFromParent();
}

// The argument must be a constant integer of up to 32 bits.
inline uint32_t constant_argument(const llvm::Instruction& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getOperand(index))->getZExtValue();
}

// Computes a value only where `condition` holds; elsewhere the result is `otherwise`. The builder
// ends up where the two ways meet.
inline llvm::Value* value_if(llvm::IRBuilder<>& builder, llvm::Value* condition,
                             llvm::function_ref<llvm::Value*()> compute, llvm::Value* otherwise,
                             llvm::MDNode* weights = nullptr) {
  llvm::Instruction& next = *builder.GetInsertPoint();
  llvm::BasicBlock* before = next.getParent();
  builder.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(condition, next.getIterator(), false, weights));
  llvm::Value* computed = compute();
  llvm::BasicBlock* computing = builder.GetInsertBlock();
  builder.SetInsertPoint(&next);
  llvm::PHINode* result = builder.CreatePHI(otherwise->getType(), 2);
  result->addIncoming(computed, computing);
  result->addIncoming(otherwise, before);
  return result;
}

// CLK_LOCAL_MEM_FENCE and CLK_GLOBAL_MEM_FENCE.
inline constexpr uint32_t local_fence = 1;
inline constexpr uint32_t global_fence = 2;

// Clang moves a kernel's body to a function of this name, which other kernels can call.
inline constexpr llvm::StringLiteral kernel_body_prefix = "__clang_ocl_kern_imp_";

// A module flag: 1 if every part of the program was compiled with relaxed maths.
inline constexpr llvm::StringLiteral relaxed_math_flag = "tenon.relaxed-math";

inline bool has_relaxed_math(const llvm::Module& module) {
  const auto* flag =
      llvm::mdconst::extract_or_null<llvm::ConstantInt>(module.getModuleFlag(relaxed_math_flag));
  return flag != nullptr && flag->isOne();
}

} // namespace tenon::compiler
