#include "compiler/targets/visa/flow.h"

#include "compiler/ir.h"
#include "compiler/targets/common/shape_analysis.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

using namespace llvm;
using namespace PatternMatch;

namespace {

// Returns the block, which has no predecessor if the kernel never ends.
BasicBlock& make_one_exit(Function& function) {
  BasicBlock* exit = BasicBlock::Create(function.getContext());
  for (BasicBlock& block : function)
    if (isa<ReturnInst, UnreachableInst>(block.getTerminator()))
      ReplaceInstWithInst(block.getTerminator(), BranchInst::Create(exit));
  exit->insertInto(&function);
  ReturnInst::Create(function.getContext(), exit);
  return *exit;
}

std::optional<Shape> seed(const Value& value) {
  // The finaliser expands the last two into code with branches of its own.
  if (operation_of(value) == Operation::LaneInput || match(&value, m_FDiv(m_Value(), m_Value())) ||
      match(&value, m_Sqrt(m_Value())))
    return Shape::varying();
  return std::nullopt;
}

const Value* viewed(const Value* value) {
  while (is_view(*value))
    value = cast<Instruction>(value)->getOperand(0);
  return value;
}

// Whether `value` is needed after `writer`, which is in the latch of its loop, in the same turn.
bool is_used_after(const Value& value, const Instruction& writer) {
  return any_of(value.uses(), [&](const Use& use) {
    const auto& user = *cast<Instruction>(use.getUser());
    if (const auto* phi = dyn_cast<PHINode>(&user))
      return phi->getIncomingBlock(use) == writer.getParent();
    return (user.getParent() == writer.getParent() && writer.comesBefore(&user)) ||
           (is_view(user) && is_used_after(user, writer));
  });
}

} // namespace

bool is_view(const Value& value) {
  const std::optional<Operation> operation = operation_of(value);
  const bool extends_mask = isa<SExtInst>(value) && !value.getType()->isIntegerTy(64) &&
                            cast<SExtInst>(value).getSrcTy()->isIntegerTy(1);
  return (isa<TruncInst, BitCastInst, FreezeInst>(value) || extends_mask ||
          operation == Operation::Upper || operation == Operation::Part) &&
         !isa<Constant>(cast<Instruction>(value).getOperand(0));
}

Flow::Flow(Function& function, Optimizer& optimizer, unsigned lanes) {
  removeUnreachableBlocks(function);
  BasicBlock& exit = make_one_exit(function);
  make_reducible(function, optimizer);
  optimizer.run(function, "loop-simplify,lcssa");
  // All lanes load at the same time, so they get one value from one address.
  for (CallInst* call : all_of_kind<CallInst>(function))
    if (operation_of(*call) == Operation::Load)
      call->setDoesNotAccessMemory();

  const ShapeAnalysis shapes(function, seed, lanes);
  for (const Instruction& instruction : instructions(function))
    if (!shapes.shape(&instruction).is_uniform())
      varying_.insert(&instruction);
  add_blocks(nullptr, function.getEntryBlock(), shapes.loops());
  erase(order_, &exit);
  order_.push_back(&exit);
  number_blocks();
  drop_exit_phis();
  bypass_empty_blocks();
}

// Adds the blocks of `scope` in reverse post-order, with each inner loop as one node.
void Flow::add_blocks(const Loop* scope, BasicBlock& first, const LoopInfo& loops) {
  const auto inner_loop_at = [&](const BasicBlock* block) {
    const Loop* loop = loops.getLoopFor(block);
    return loop != scope ? loop : nullptr;
  };
  SmallVector<BasicBlock*> post_order;
  SmallPtrSet<BasicBlock*, 16> seen;
  SmallVector<std::pair<BasicBlock*, bool>> stack{{&first, false}};
  while (!stack.empty()) {
    const auto [block, is_finished] = stack.pop_back_val();
    if (is_finished)
      post_order.push_back(block);
    if (is_finished || (scope != nullptr && !scope->contains(block)) || !seen.insert(block).second)
      continue;
    stack.emplace_back(block, true);
    SmallVector<BasicBlock*> next;
    if (const Loop* inner = inner_loop_at(block)) {
      // The first comes first in the order, and the latch's own exit should follow the loop.
      inner->getUniqueExitBlocks(next);
      partition(next, [&](BasicBlock* exit) {
        return is_contained(successors(inner->getLoopLatch()), exit);
      });
    } else {
      append_range(next, successors(block));
    }
    for (BasicBlock* successor : next)
      stack.emplace_back(successor, false);
  }
  for (BasicBlock* block : reverse(post_order)) {
    if (const Loop* inner = inner_loop_at(block)) {
      headers_.insert(block);
      add_blocks(inner, *block, loops);
    } else {
      order_.push_back(block);
    }
  }
}

void Flow::number_blocks() {
  for (const auto [position, block] : enumerate(order_))
    position_[block] = position;
}

// A lane that has left a loop keeps its part of every varying value. So only a uniform value that
// lanes leave with at different times needs a copy, and a phi that the latch overwrites first.
void Flow::drop_exit_phis() {
  for (BasicBlock* block : order_) {
    const BasicBlock* before = block->getSinglePredecessor();
    if (before == nullptr)
      continue;
    for (PHINode& phi : make_early_inc_range(block->phis())) {
      Value* value = phi.getIncomingValue(0);
      const auto* source = dyn_cast<PHINode>(viewed(value));
      if (is_uniform(&phi) == is_uniform(value) &&
          (source == nullptr || !is_contained(successors(before), source->getParent())))
        replace(phi, value);
    }
  }
}

void Flow::bypass_empty_blocks() {
  erase_if(order_, [&](BasicBlock* block) {
    BasicBlock* before = block->getSinglePredecessor();
    BasicBlock* after = block->getSingleSuccessor();
    if (before == nullptr || after == nullptr || !block->front().isTerminator() ||
        headers_.contains(after) || is_contained(successors(before), after))
      return false;
    before->getTerminator()->replaceSuccessorWith(block, after);
    after->replacePhiUsesWith(block, before);
    block->eraseFromParent();
    return true;
  });
  number_blocks();
}

const PHINode* Flow::phi_to_write(const Instruction& instruction) const {
  // These write their result in several steps, or only into whole registers.
  if (isa<PHINode>(instruction) || (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction)))
    return nullptr;
  const BasicBlock* block = instruction.getParent();
  for (const Use& use : instruction.uses()) {
    const auto* phi = dyn_cast<PHINode>(use.getUser());
    if (phi != nullptr && phi->getIncomingBlock(use) == block &&
        is_uniform(phi) == is_uniform(&instruction) &&
        (is_backward(block, phi->getParent()) ? !is_used_after(*phi, instruction)
                                              : instruction.hasOneUse()))
      return phi;
  }
  return nullptr;
}

} // namespace tenon::compiler::visa
