#include "compiler/targets/common/rewriter.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/Local.h>

namespace tenon::compiler {

using namespace llvm;

Rewriter::Rewriter(Function& function) : function_(function), builder_(function.getContext()) {}

Rewriter::Parts Rewriter::parts_of(Value* value) {
  const auto found = parts_.find(value);
  return found != parts_.end() ? to_vector_of<Value*, 2>(found->second) : take_apart(*value);
}

Rewriter::Parts Rewriter::replacement_for(Instruction& instruction) {
  Parts parts;
  if (auto* phi = dyn_cast<PHINode>(&instruction)) {
    for (Type* type : part_types(phi->getType()))
      parts.push_back(builder_.CreatePHI(type, phi->getNumIncomingValues()));
  } else if (auto* select = dyn_cast<SelectInst>(&instruction)) {
    const Parts if_true = parts_of(select->getTrueValue());
    for (const auto [first, second] : zip(if_true, parts_of(select->getFalseValue())))
      parts.push_back(builder_.CreateSelect(select->getCondition(), first, second));
  } else if (isa<FreezeInst>(instruction)) {
    for (Value* part : parts_of(instruction.getOperand(0)))
      parts.push_back(builder_.CreateFreeze(part));
  } else {
    parts = rewrite(instruction);
  }
  return parts;
}

void Rewriter::bridge(Instruction& instruction) {
  for (Use& operand : instruction.operands())
    if (isa<Instruction>(operand) && is_replaced(operand))
      operand = put_together(parts_of(operand), operand->getType());
  if (is_replaced(&instruction)) {
    builder_.SetInsertPoint(instruction.getNextNode());
    const Parts parts = take_apart(instruction);
    parts_[&instruction].assign(parts.begin(), parts.end());
  }
}

void Rewriter::run() {
  removeUnreachableBlocks(function_);
  SmallVector<Instruction*> affected;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_))
    for (Instruction& instruction : *block)
      if (is_replaced(&instruction) ||
          any_of(instruction.operands(), [&](const Value* used) { return is_replaced(used); }))
        affected.push_back(&instruction);

  SmallVector<Instruction*> replaced;
  SmallVector<PHINode*> phis;
  for (Instruction* instruction : affected) {
    builder_.SetInsertPoint(instruction);
    const Parts parts = replacement_for(*instruction);
    if (parts.empty()) {
      bridge(*instruction);
      continue;
    }
    replaced.push_back(instruction);
    if (is_replaced(instruction))
      parts_[instruction].assign(parts.begin(), parts.end());
    else if (!instruction->use_empty())
      instruction->replaceAllUsesWith(parts.front());
    if (auto* phi = dyn_cast<PHINode>(instruction))
      phis.push_back(phi);
  }

  for (PHINode* phi : phis) {
    SmallDenseMap<BasicBlock*, Parts> by_block; // A switch may lead here twice.
    for (const auto [value, block] : zip(phi->incoming_values(), phi->blocks())) {
      builder_.SetInsertPoint(block->getTerminator());
      if (!by_block.contains(block))
        by_block[block] = parts_of(value);
    }
    for (BasicBlock* block : phi->blocks())
      for (const auto [part, incoming] : zip(parts_of(phi), by_block[block]))
        cast<PHINode>(part)->addIncoming(incoming, block);
  }
  for (Instruction* instruction : replaced)
    instruction->dropAllReferences();
  for (Instruction* instruction : replaced)
    instruction->eraseFromParent();
}

} // namespace tenon::compiler
