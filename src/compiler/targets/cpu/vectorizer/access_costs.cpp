#include "compiler/targets/cpu/vectorizer/access_costs.h"

#include "compiler/ir.h"

namespace tenon::compiler::cpu {

using namespace llvm;

bool is_seen_by_other_threads(const Value& pointer) {
  const abi::AddressSpace space = space_of(pointer);
  return space == abi::AddressSpace::Global || space == abi::AddressSpace::Generic;
}

bool is_spread(const Instruction& instruction, const ShapeAnalysis& shapes) {
  const Value* pointer = getLoadStorePointerOperand(&instruction);
  if (pointer == nullptr)
    return false;
  const Shape shape = shapes.shape(pointer);
  return shape.is_varying() ||
         std::abs(shape.stride) > std::max(accessed_bytes(instruction), max_spanned_stride);
}

} // namespace tenon::compiler::cpu
