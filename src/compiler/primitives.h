// The few functions that a lowered kernel may still call, and that each target implements.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/LLVMContext.h>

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

// In the order of Primitive.
inline constexpr auto primitive_names = std::to_array<llvm::StringLiteral>({
    "_Z12get_work_dimv",
    "_Z15get_global_sizej",
    "_Z13get_global_idj",
    "_Z17get_global_offsetj",
    "_Z14get_local_sizej",
    "_Z23get_enqueued_local_sizej",
    "_Z12get_local_idj",
    "_Z14get_num_groupsj",
    "_Z12get_group_idj",
    "_Z7barrierj",
});

inline llvm::StringRef mangled_name_of(Primitive primitive) {
  return primitive_names[llvm::to_underlying(primitive)];
}

inline std::optional<Primitive> primitive_named(llvm::StringRef mangled_name) {
  const auto* found = llvm::find(primitive_names, mangled_name);
  if (found == primitive_names.end())
    return std::nullopt;
  return static_cast<Primitive>(found - primitive_names.begin());
}

// The callee of a call, if it has no body and is not an intrinsic.
inline const llvm::Function* undefined_callee_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->isDeclaration() && !callee->isIntrinsic() ? callee : nullptr;
}

inline std::optional<Primitive> primitive_called_by(const llvm::Value& value) {
  const llvm::Function* callee = undefined_callee_of(value);
  return callee != nullptr ? primitive_named(callee->getName()) : std::nullopt;
}

inline bool is_barrier(const llvm::Instruction& instruction) {
  return primitive_called_by(instruction) == Primitive::Barrier;
}

// Operations on the active lanes of a sub-group, which is a run of KernelAbi::sub_group_size
// linear local ids. Each is named `tenon.sub_group.NAME`, with any suffix after a further dot to
// tell types apart. T is an integer of 8 to 64 bits, or a half, float or double. All but the first
// two are convergent, and touch inaccessible memory so that nothing merges or moves them.
enum class SubGroupPrimitive : uint8_t {
  Id,      // i32 id(): the linear local id over the sub-group size.
  Lane,    // i32 lane(): the remainder.
  Ballot,  // i64 ballot(i1): a bit for each active lane that passes true.
  Shuffle, // T shuffle(T, i32 lane), the lane modulo the size. An idle lane's value is arbitrary.
  Reduce,  // T reduce(T, i32 Combiner, i32 cluster): over each run of `cluster` lanes. The last two
           // are constants, and `cluster` is a power of two up to the size.
  Scan,    // T scan(T, i32 Combiner, i1 inclusive); the last two are constants.
  Barrier, // void barrier(): orders the sub-group's own accesses to memory.
};

// The first four also serve floating point, where Min and Max pass over a NaN.
enum class Combiner : uint8_t { Add, Multiply, Min, Max, UnsignedMin, UnsignedMax, And, Or, Xor };

inline constexpr llvm::StringLiteral sub_group_prefix = "tenon.sub_group.";

inline std::optional<SubGroupPrimitive> sub_group_primitive_named(llvm::StringRef name) {
  if (!name.consume_front(sub_group_prefix))
    return std::nullopt;
  return llvm::StringSwitch<std::optional<SubGroupPrimitive>>(name.split('.').first)
      .Case("id", SubGroupPrimitive::Id)
      .Case("lane", SubGroupPrimitive::Lane)
      .Case("ballot", SubGroupPrimitive::Ballot)
      .Case("shuffle", SubGroupPrimitive::Shuffle)
      .Case("reduce", SubGroupPrimitive::Reduce)
      .Case("scan", SubGroupPrimitive::Scan)
      .Case("barrier", SubGroupPrimitive::Barrier)
      .Default(std::nullopt);
}

inline std::optional<SubGroupPrimitive> sub_group_primitive_called_by(const llvm::Value& value) {
  const llvm::Function* callee = undefined_callee_of(value);
  return callee != nullptr ? sub_group_primitive_named(callee->getName()) : std::nullopt;
}

// Of an atomic operation or fence that orders only a work-group. Any other has the system's scope.
inline llvm::SyncScope::ID group_scope(llvm::LLVMContext& context) {
  return context.getOrInsertSyncScopeID("workgroup");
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
