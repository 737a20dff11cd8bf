// Turns a function of one work-item into a function of several, in SIMD lanes.
#pragma once

#include "compiler/targets/cpu/vectorizer/lanes.h"

namespace tenon::compiler::cpu {

// On a conditional branch: lanes nearly always go the same way, though that cannot be proved.
inline constexpr llvm::StringLiteral coherent_metadata = "tenon.coherent";

// Makes the vectorised function give up unless the condition holds in every active lane.
void insist_on(llvm::IRBuilderBase& builder, llvm::Value* condition);

struct VectorizeOptions {
  Width width;
  bool is_masked = false;   // Only the first so many lanes are active.
  bool may_give_up = false; // It may return false, having had no effect, rather than be slow.
};

struct VectorFunction {
  // Takes lane 0's arguments and then the number of active lanes, and returns whether it ran.
  llvm::Function* function = nullptr;
  bool can_give_up = false;
};

// The analysed function returns void, has no allocas and is left unchanged. There is no result if
// it insists on something when it is too late to give up.
VectorFunction vectorize(const ShapeAnalysis& shapes, const VectorUnit& unit,
                         const VectorizeOptions& options);

} // namespace tenon::compiler::cpu
