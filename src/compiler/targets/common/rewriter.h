// The frame of a pass that replaces all values of some type with values of another.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler {

class Rewriter {
public:
  using Parts = llvm::SmallVector<llvm::Value*, 2>;

  explicit Rewriter(llvm::Function& function);
  virtual ~Rewriter() = default;

  // Visits each instruction that makes or uses such a value, definitions first.
  void run();

protected:
  // The types of the values that stand for one of `type`; none if it stays.
  virtual llvm::SmallVector<llvm::Type*, 2> part_types(llvm::Type* type) = 0;
  // Returns what stands for the result, or just the new result if its type stays. With nothing,
  // the instruction is kept, and is bridged to the rest. Phis, selects and freezes never come here.
  virtual Parts rewrite(llvm::Instruction& instruction) = 0;
  // The bridges. Constants and parameters are also taken apart, and the former must fold.
  virtual Parts take_apart(llvm::Value& whole) = 0;
  virtual llvm::Value* put_together(const Parts& parts, llvm::Type* type) = 0;

  Parts parts_of(llvm::Value* value);
  llvm::IRBuilderBase& builder() { return builder_; }

private:
  bool is_replaced(const llvm::Value* value) { return !part_types(value->getType()).empty(); }
  Parts replacement_for(llvm::Instruction& instruction);
  void bridge(llvm::Instruction& instruction);

  llvm::Function& function_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<llvm::Value*, llvm::SmallVector<llvm::WeakTrackingVH, 2>> parts_;
};

} // namespace tenon::compiler
