#include "compiler/targets/common/shape_analysis.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tenon::compiler {

using namespace llvm;

ShapeAnalysis::ShapeAnalysis(Function& function, ShapeSeeds seeds, unsigned lanes)
    : function_(function), seeds_(std::move(seeds)), lanes_(lanes), dominators_(function),
      loops_(dominators_) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    position_[block] = order_.size();
    order_.push_back(block);
  }
  for (const Argument& argument : function.args())
    shapes_[&argument] = seeds_(argument).value_or(Shape::uniform());

  // Shapes start unknown and only grow worse, so that a loop's counter can stay affine.
  for (const BasicBlock* block : order_)
    for (const Instruction& instruction : *block)
      visit(instruction);
  settle();
  // What is still unknown is made from undefined values alone.
  for (const BasicBlock* block : order_) {
    for (const PHINode& phi : block->phis()) {
      if (!shape(&phi).is_known()) {
        shapes_[&phi] = Shape::uniform();
        revisit_users(phi);
        settle();
      }
    }
  }
  drop_idle_guards();
}

void ShapeAnalysis::settle() {
  while (!pending_.empty())
    for (const Instruction* instruction : std::exchange(pending_, {}))
      visit(*instruction);
}

Shape ShapeAnalysis::shape(const Value* value) const {
  return isa<Instruction, Argument>(value) ? shapes_.lookup(value) : Shape::uniform();
}

Derivation ShapeAnalysis::derivation(const Instruction& instruction) const {
  return derive_shape(instruction, [this](const Value* value) { return shape(value); }, lanes_);
}

bool ShapeAnalysis::leaves_together(const Loop& loop) const {
  const BasicBlock* exiting = loop.getExitingBlock();
  return exiting != nullptr &&
         shape(cast<BranchInst>(exiting->getTerminator())->getCondition()).is_flat();
}

uint64_t ShapeAnalysis::guard_period() const {
  uint64_t least = 0;
  for (const Value* value : valuable_guards_) {
    const uint64_t period = isa<PHINode>(value) ? 0 : derivation(*cast<Instruction>(value)).period;
    if (period != 0 && (least == 0 || period < least))
      least = period;
  }
  return least;
}

void ShapeAnalysis::visit(const Instruction& instruction) {
  const auto is_unknown = [this](const Value* value) { return !shape(value).is_known(); };
  const auto* phi = dyn_cast<PHINode>(&instruction);
  if (phi == nullptr && any_of(instruction.operands(), is_unknown))
    return;

  if (const auto* branch = dyn_cast<BranchInst>(&instruction)) {
    const BasicBlock* block = branch->getParent();
    if (branch->isConditional() && !shape(branch->getCondition()).is_uniform() &&
        divergent_branches_.insert(block).second)
      split_lanes({branch->getSuccessor(0), branch->getSuccessor(1)}, loops_.getLoopFor(block));
    return;
  }

  const Shape before = shape(&instruction);
  if (instruction.getType()->isVoidTy() || before.is_varying())
    return;
  std::optional<Shape> found = seeds_(instruction);
  if (!found)
    found = phi != nullptr ? phi_shape(*phi) : derivation(instruction).shape;
  const Shape after = before.join(*found);
  if (after != before) {
    shapes_[&instruction] = after;
    revisit_users(instruction);
  }
}

Shape ShapeAnalysis::phi_shape(const PHINode& phi) const {
  if (divergent_joins_.contains(phi.getParent()))
    return Shape::varying();
  Shape result;
  for (const Value* incoming : phi.incoming_values())
    if (!isa<UndefValue>(incoming))
      result = result.join(shape(incoming));
  return result;
}

void ShapeAnalysis::revisit_users(const Value& value) {
  for (const User* user : value.users())
    pending_.push_back(cast<Instruction>(user));
}

// Lanes part ways to `targets`. Follows each way through one iteration of `scope`, with inner
// loops as single nodes, until one way is left. Where two ways meet, lanes arrive by different
// edges; if a way leaves the loop first, lanes leave it at different times.
void ShapeAnalysis::split_lanes(ArrayRef<const BasicBlock*> targets, const Loop* scope) {
  std::map<unsigned, unsigned> way_at; // By position in reverse post-order.
  unsigned ways = 0;
  bool escaped = false;
  const auto reach = [&](const BasicBlock* block, unsigned way) {
    if (scope != nullptr && (block == scope->getHeader() || !scope->contains(block))) {
      escaped = true;
      return;
    }
    const auto [place, is_first] = way_at.emplace(position_.lookup(block), way);
    if (!is_first && place->second != way) {
      place->second = ways++;
      mark_join(*block);
    }
  };

  for (const BasicBlock* target : targets)
    reach(target, ways++);
  while (way_at.size() > 1) {
    const auto [position, way] = *way_at.begin();
    way_at.erase(way_at.begin());
    const BasicBlock* block = order_[position];
    SmallVector<BasicBlock*> next;
    if (loops_.isLoopHeader(block))
      loops_.getLoopFor(block)->getUniqueExitBlocks(next);
    else
      append_range(next, successors(order_[position]));
    for (const BasicBlock* successor : next)
      reach(successor, way);
  }
  if (escaped)
    mark_divergent(*scope);
}

void ShapeAnalysis::mark_join(const BasicBlock& block) {
  if (divergent_joins_.insert(&block).second)
    for (const PHINode& phi : block.phis())
      pending_.push_back(&phi);
}

void ShapeAnalysis::mark_divergent(const Loop& loop) {
  if (!divergent_loops_.insert(&loop).second)
    return;
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  for (const BasicBlock* exit : exits)
    mark_join(*exit);
  split_lanes(to_vector_of<const BasicBlock*>(exits), loop.getParentLoop());
}

// A guard is worth computing only if an access or a branch can use it.
void ShapeAnalysis::drop_idle_guards() {
  const auto collect = [this](const Value* root, DenseSet<const Value*>& found) {
    SmallVector<const Value*> stack{root};
    while (!stack.empty()) {
      const Value* value = stack.pop_back_val();
      if (shape(value).guarded && found.insert(value).second)
        append_range(stack, cast<Instruction>(value)->operand_values());
    }
  };
  DenseSet<const Value*> minor_guards;
  for (const Instruction& instruction : instructions(function_)) {
    const auto* branch = dyn_cast<BranchInst>(&instruction);
    if (const Value* pointer = getLoadStorePointerOperand(&instruction)) {
      collect(pointer, valuable_guards_);
    } else if (is_prefetch(instruction)) {
      collect(instruction.getOperand(0), minor_guards);
    } else if (branch != nullptr && branch->isConditional()) {
      // An equality singles out one work-item, and so splits some vector of every group.
      const auto* test = dyn_cast<ICmpInst>(branch->getCondition());
      const bool is_repeated = loops_.getLoopFor(branch->getParent()) != nullptr &&
                               (test == nullptr || !test->isEquality());
      collect(branch->getCondition(), is_repeated ? valuable_guards_ : minor_guards);
    }
  }
  for (auto& [value, shape] : shapes_)
    if (shape.guarded && !valuable_guards_.contains(value) && !minor_guards.contains(value))
      shape = Shape::varying();
}

} // namespace tenon::compiler
