// The order of a kernel's blocks, and which of its values are the same in all lanes.
//
// `goto` parks lanes at their label, and the thread always runs the earliest block that has any.
// So blocks are ordered such that only a loop's one latch branches backwards, and each loop is in
// one piece. Lanes then meet again wherever the shape analysis expects them to, and no block runs
// without an active lane. That is what lets a uniform value live in one scalar, written whatever
// the mask.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::visa {

class Flow {
public:
  // Brings the function into the form that this needs. Nothing may optimise it afterwards.
  Flow(llvm::Function& function, Optimizer& optimizer, unsigned lanes);

  llvm::ArrayRef<llvm::BasicBlock*> blocks() const { return order_; }
  bool is_uniform(const llvm::Value* value) const { return !varying_.contains(value); }
  bool is_backward(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const {
    return position_.lookup(to) <= position_.lookup(from);
  }

  // The phi whose variable may take this result at once, which saves a copy; or null.
  const llvm::PHINode* phi_to_write(const llvm::Instruction& instruction) const;

private:
  void add_blocks(const llvm::Loop* scope, llvm::BasicBlock& first, const llvm::LoopInfo& loops);
  void drop_exit_phis();
  void bypass_empty_blocks();
  void number_blocks();

  std::vector<llvm::BasicBlock*> order_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> position_;
  llvm::DenseSet<const llvm::Value*> varying_;
  llvm::DenseSet<const llvm::BasicBlock*> headers_;
};

// Whether its result is just some of the bytes of its first operand, and so needs no code.
bool is_view(const llvm::Value& value);

} // namespace tenon::compiler::visa
