// The few functions that a lowered kernel may still call, and that each target implements.
#pragma once

#include <cstdint>
#include <optional>

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstrTypes.h>

namespace tenon::compiler {

// All are OpenCL C's own functions, under their mangled names. The library builds the other
// work-item functions and barriers from these.
enum class Primitive : uint8_t {
  WorkDim,
  GlobalSize,
  GlobalId,
  GlobalOffset,
  LocalSize,
  EnqueuedLocalSize,
  LocalId,
  NumGroups,
  GroupId,
  Barrier,
};

inline std::optional<Primitive> primitive_named(llvm::StringRef mangled_name) {
  return llvm::StringSwitch<std::optional<Primitive>>(mangled_name)
      .Case("_Z12get_work_dimv", Primitive::WorkDim)
      .Case("_Z15get_global_sizej", Primitive::GlobalSize)
      .Case("_Z13get_global_idj", Primitive::GlobalId)
      .Case("_Z17get_global_offsetj", Primitive::GlobalOffset)
      .Case("_Z14get_local_sizej", Primitive::LocalSize)
      .Case("_Z23get_enqueued_local_sizej", Primitive::EnqueuedLocalSize)
      .Case("_Z12get_local_idj", Primitive::LocalId)
      .Case("_Z14get_num_groupsj", Primitive::NumGroups)
      .Case("_Z12get_group_idj", Primitive::GroupId)
      .Case("_Z7barrierj", Primitive::Barrier)
      .Default(std::nullopt);
}

inline std::optional<Primitive> primitive_called_by(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || !callee->isDeclaration() || callee->isIntrinsic())
    return std::nullopt;
  return primitive_named(callee->getName());
}

// A function with this attribute is not inlined: a rare, bulky path that SIMD targets call once
// for each active lane. It calls no primitive, and takes no pointer to a private variable that
// matters for speed.
inline constexpr llvm::StringLiteral outlined_attribute = "tenon.outlined";

// Whether only a faulty kernel runs this block: the failing side of one of checked mode's branches.
// It calls an outlined function that is also `cold`.
inline bool reports_fault(const llvm::BasicBlock& block) {
  return block.getSinglePredecessor() != nullptr && block.getSingleSuccessor() != nullptr &&
         llvm::any_of(block, [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return call != nullptr && call->hasFnAttr(llvm::Attribute::Cold) &&
                  call->hasFnAttr(outlined_attribute);
         });
}

} // namespace tenon::compiler
