#include "compiler/targets/cpu/vectorizer/stretch_masks.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

bool is_mask(const Value* value) {
  return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1);
}

bool is_logic(const Instruction& instruction) {
  return isa<PHINode, SelectInst, FreezeInst>(instruction) || instruction.isBitwiseLogicOp();
}

class MaskStretcher {
public:
  explicit MaskStretcher(Function& function) : function_(function), b_(function.getContext()) {}

  void run() {
    // Logic stays in wide lanes if its result travels, or one of its operands is wide already.
    std::vector<Instruction*> masks;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_))
      for (Instruction& instruction : *block)
        if (is_mask(&instruction))
          masks.push_back(&instruction);
    const auto is_wide = [this](const Value* value) { return wide_.contains(value); };
    for (Instruction* mask : masks)
      if (travels(*mask) || (is_logic(*mask) && any_of(mask->operands(), is_wide)))
        stretch(mask);

    for (Instruction* mask : masks)
      if (auto* phi = dyn_cast<PHINode>(mask))
        for (const auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
          cast<PHINode>(wide_[phi])->addIncoming(stretch(value), block);
    for (Instruction* mask : masks)
      if (is_wide(mask))
        redirect_users(*mask);
    for (Instruction* mask : masks) {
      if (is_wide(mask) && is_logic(*mask))
        replace(*mask, PoisonValue::get(mask->getType()));
    }
  }

private:
  static bool travels(const Instruction& mask) {
    return isa<PHINode>(mask) || any_of(mask.users(), [&](const User* user) {
             return isa<PHINode>(user) || cast<Instruction>(user)->getParent() != mask.getParent();
           });
  }

  Value* stretch(Value* mask) {
    Type* type = mask->getType()->getWithNewType(b_.getInt32Ty());
    auto* instruction = dyn_cast<Instruction>(mask);
    if (instruction == nullptr)
      return b_.CreateSExt(mask, type);
    if (Value* known = wide_.lookup(mask))
      return known;
    Value* result = build(*instruction, type);
    return wide_[mask] = result;
  }

  Value* build(Instruction& mask, Type* type) {
    using namespace PatternMatch;
    if (auto* phi = dyn_cast<PHINode>(&mask))
      return PHINode::Create(type, phi->getNumIncomingValues(), "", phi->getIterator());
    if (!is_logic(mask)) {
      b_.SetInsertPoint(mask.getNextNode());
      return b_.CreateSExt(&mask, type);
    }
    SmallVector<Value*, 3> operands;
    for (Value* operand : mask.operands())
      operands.push_back(is_mask(operand) ? stretch(operand) : operand);
    b_.SetInsertPoint(&mask);
    if (isa<FreezeInst>(mask))
      return b_.CreateFreeze(operands[0]);
    if (!isa<SelectInst>(mask))
      return b_.CreateBinOp(cast<BinaryOperator>(mask).getOpcode(), operands[0], operands[1]);
    if (!is_mask(mask.getOperand(0)))
      return b_.CreateSelect(operands[0], operands[1], operands[2]);
    // No pass after this one reasons about poison in single lanes.
    if (match(&mask, m_LogicalAnd()))
      return b_.CreateAnd(operands[0], operands[1]);
    if (match(&mask, m_LogicalOr()))
      return b_.CreateOr(operands[0], operands[2]);
    return b_.CreateSelect(b_.CreateIsNeg(operands[0]), operands[1], operands[2]);
  }

  void redirect_users(Instruction& mask) {
    Value* wide = wide_[&mask];
    for (Use& use : make_early_inc_range(mask.uses())) {
      auto* user = cast<Instruction>(use.getUser());
      const bool is_replaced = wide_.contains(user) && is_logic(*user);
      if (is_replaced || (!is_logic(mask) && user->getParent() == mask.getParent()))
        continue;
      b_.SetInsertPoint(user);
      use.set(b_.CreateIsNeg(wide));
    }
  }

  Function& function_;
  IRBuilder<> b_;
  DenseMap<const Value*, Value*> wide_;
};

} // namespace

void stretch_masks(Function& function) {
  MaskStretcher(function).run();
}

} // namespace tenon::compiler::cpu
