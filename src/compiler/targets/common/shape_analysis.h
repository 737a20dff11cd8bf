// Finds every value's shape, and the loops that lanes leave at different times. It needs reducible
// control flow without switches, in loop-simplify and LCSSA form, and changes nothing.
#pragma once

#include <optional>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/targets/common/accesses.h"
#include "compiler/targets/common/shape.h"

namespace tenon::compiler {

// The shapes that cannot be derived. Arguments that it does not name are uniform.
using ShapeSeeds = std::function<std::optional<Shape>(const llvm::Value&)>;

class ShapeAnalysis {
public:
  ShapeAnalysis(llvm::Function& function, ShapeSeeds seeds, unsigned lanes);

  Shape shape(const llvm::Value* value) const;
  Derivation derivation(const llvm::Instruction& instruction) const;
  bool is_seed(const llvm::Value& value) const { return seeds_(value).has_value(); }

  // Whether this guarded value makes an address affine, or keeps lanes together inside a loop. Any
  // other only decides a single branch.
  bool is_worth_insisting_on(const llvm::Value* value) const {
    return valuable_guards_.contains(value);
  }
  // The most consecutive lanes for which every such guard can hold; 0 for no limit.
  uint64_t guard_period() const;

  bool is_divergent(const llvm::Loop* loop) const { return divergent_loops_.contains(loop); }

  // True of a grid-stride loop, whose lanes part only in its last round.
  bool leaves_together(const llvm::Loop& loop) const;

  llvm::Function& function() const { return function_; }
  const llvm::DominatorTree& dominators() const { return dominators_; }
  const llvm::LoopInfo& loops() const { return loops_; }
  llvm::ArrayRef<llvm::BasicBlock*> blocks() const { return order_; } // In reverse post-order.

private:
  void visit(const llvm::Instruction& instruction);
  void settle();
  Shape phi_shape(const llvm::PHINode& phi) const;
  void revisit_users(const llvm::Value& value);
  void split_lanes(llvm::ArrayRef<const llvm::BasicBlock*> targets, const llvm::Loop* scope);
  void mark_join(const llvm::BasicBlock& block);
  void mark_divergent(const llvm::Loop& loop);
  void drop_idle_guards();

  llvm::Function& function_;
  ShapeSeeds seeds_;
  unsigned lanes_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<llvm::BasicBlock*> order_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> position_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
  llvm::DenseSet<const llvm::BasicBlock*> divergent_branches_;
  llvm::DenseSet<const llvm::BasicBlock*> divergent_joins_;
  llvm::DenseSet<const llvm::Loop*> divergent_loops_;
  llvm::DenseSet<const llvm::Value*> valuable_guards_;
  std::vector<const llvm::Instruction*> pending_;
};

} // namespace tenon::compiler
