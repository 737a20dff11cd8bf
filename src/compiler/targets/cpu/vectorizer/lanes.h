// Values and masks across lanes, and the builder that the vectoriser's parts share.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/targets/common/shape_analysis.h"

namespace tenon::compiler::cpu {

// What the processor's vector instructions do well.
struct VectorUnit {
  unsigned lanes = 4; // Of 32 bits, in one register.
  unsigned registers = 16;
  bool has_masked_memory = false;  // Masked loads and stores, and gathers, of 32 and 64 bits.
  bool has_mask_registers = false; // And with them cheap masked access at every size, and scatter.
  bool refines_roots = false;      // Fused multiplies on an estimate beat a root and a division.
  bool has_fast_gather = false;    // A gather beats loading each lane.
};

// Work-items run in `parts` vectors of `lanes` each. Several parts hide latency, and keeping them
// as separate values gives better code than leaving LLVM to split one long vector. With one lane, a
// part is a work-item's own value, whatever its type.
struct Width {
  unsigned lanes = 1;
  unsigned parts = 1;

  unsigned total() const { return lanes * parts; }
};

inline constexpr unsigned max_width = 64; // A mask fits an integer.

// One vector for each part. For a vector or a struct, the parts of each scalar in it, in turn.
using Parts = llvm::SmallVector<llvm::Value*, 4>;

// The active lanes; there is always one, except where a block is harmless without any.
struct Mask {
  Parts parts; // Empty if all lanes are active.

  bool is_full() const { return parts.empty(); }
  bool operator==(const Mask&) const = default;
};

// A source value in the vectorised function.
struct WideValue {
  // Lane 0 of an affine value. An integer with a stride has a 64-bit base.
  llvm::Value* base = nullptr;
  llvm::Value* guard = nullptr; // Whether it is affine this time; null if it always is.
  Parts parts;                  // Empty if it is always affine.
};

class LaneBuilder : public llvm::IRBuilder<> {
public:
  LaneBuilder(llvm::Function& target, const ShapeAnalysis& shapes, const VectorUnit& unit,
              Width width);

  const ShapeAnalysis& shapes() const { return shapes_; }
  const VectorUnit& unit() const { return unit_; }
  Width width() const { return width_; }
  const llvm::DataLayout& layout() const { return target_.getDataLayout(); }

  void define(const llvm::Value* source, WideValue wide) { values_[source] = std::move(wide); }
  WideValue lookup(const llvm::Value* source) const;
  // The base of an affine value, in the value's own type.
  llvm::Value* scalar(const llvm::Value* source);
  Parts parts(const llvm::Value* source);
  // The instruction on its operands' bases.
  llvm::Instruction* clone_on_scalars(const llvm::Instruction& source);

  llvm::Type* base_type(const llvm::Value* source);
  llvm::Type* vector_type(llvm::Type* element) const;
  // Of each of the value's parts, in order.
  llvm::SmallVector<llvm::Type*> part_types(llvm::Type* type) const;
  llvm::Value* splat(llvm::Value* scalar) {
    return width_.lanes == 1 ? scalar : CreateVectorSplat(width_.lanes, scalar);
  }
  // `stride` times the number of each lane of a part.
  llvm::Constant* ramp(llvm::Type* integer, int64_t stride, unsigned part) const;

  llvm::Value* mask_part(const Mask& mask, unsigned part) const;
  Mask restrict(const Mask& mask, const Parts& condition, bool wanted);
  llvm::Value* any(const Mask& mask);
  llvm::Value* all(const Mask& mask);
  llvm::Value* mask_bits(const Mask& mask); // As an i64.
  llvm::Value* both(llvm::Value* first_guard, llvm::Value* second_guard);

  llvm::BasicBlock* new_block(const llvm::Twine& name);
  llvm::AllocaInst* new_variable(llvm::Type* type);
  // Runs `likely` if the condition holds and `otherwise` if not, and merges their results.
  Parts choose(llvm::Value* condition, llvm::function_ref<Parts()> likely,
               llvm::function_ref<Parts()> otherwise);

  // Until it has had a side effect, a function may give up and leave the work to a more general
  // one. That keeps rare cases out of the fast code altogether.
  void allow_giving_up(bool allowed) { may_give_up_ = allowed; }
  bool may_give_up() const { return may_give_up_; }
  void give_up_unless(llvm::Value* condition);
  bool can_give_up() const { return give_up_block_ != nullptr; }

private:
  Parts affine_parts(const llvm::Value* source);
  void branch_on_hope(llvm::Value* condition, llvm::BasicBlock* likely, llvm::BasicBlock* rare);

  llvm::Function& target_;
  const ShapeAnalysis& shapes_;
  VectorUnit unit_;
  Width width_;
  llvm::DenseMap<const llvm::Value*, WideValue> values_;
  bool may_give_up_ = false;
  llvm::BasicBlock* give_up_block_ = nullptr;
};

// The scalars inside a vector, array or struct, in order; a scalar's is itself.
llvm::SmallVector<llvm::Type*> leaf_types(llvm::Type* type);
Parts split_leaves(llvm::IRBuilderBase& builder, llvm::Value* value);
llvm::Value* join_leaves(llvm::IRBuilderBase& builder, llvm::Type* type,
                         llvm::ArrayRef<llvm::Value*> leaves);

} // namespace tenon::compiler::cpu
