#include "compiler/targets/cpu/regions.h"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/primitives.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/cpu/slice.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// A block that only jumps to `after`, where the barrier was.
struct Cut {
  BasicBlock* barrier;
  BasicBlock* after;
  SmallVector<Instruction*> live;
};

struct Crossing {
  AllocaInst* variable = nullptr;
  GlobalVariable* slot = nullptr;
  Value* recipe = nullptr; // Instead of a slot, if the value is computed again.
};

class Splitter {
public:
  Splitter(Function& item, Optimizer& optimizer) : item_(item), optimizer_(optimizer) {}

  Regions split() {
    isolate_barriers();
    if (cuts_.empty()) {
      regions_.list.push_back({&item_, {0}});
      normalize_control_flow(item_, optimizer_);
      return std::move(regions_);
    }
    regions_.next = new_slot(Type::getInt32Ty(item_.getContext()));
    find_crossings();
    regions_.list.push_back(build_region(nullptr));
    for (const Cut& cut : cuts_)
      regions_.list.push_back(build_region(&cut));
    item_.eraseFromParent();
    return std::move(regions_);
  }

private:
  void isolate_barriers() {
    removeUnreachableBlocks(item_);
    SmallVector<Instruction*> calls;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&item_))
      for (Instruction& instruction : *block)
        if (is_barrier(instruction))
          calls.push_back(&instruction);
    for (Instruction* call : calls) {
      BasicBlock* barrier = call->getParent()->splitBasicBlock(call, "barrier");
      cut_at_[barrier] = cuts_.size();
      cuts_.push_back({barrier, barrier->splitBasicBlock(call->getNextNode(), "after_barrier")});
      call->eraseFromParent();
    }
  }

  GlobalVariable* new_slot(Type* type) {
    return new GlobalVariable(*item_.getParent(), type, false, GlobalValue::InternalLinkage,
                              PoisonValue::get(type), "tenon.slot");
  }

  // Walks back from the value's uses to its definition, noting the barriers on the way.
  bool mark_live(Instruction& value) {
    SmallPtrSet<BasicBlock*, 16> seen{value.getParent()};
    SmallVector<BasicBlock*> stack;
    for (const Use& use : value.uses()) {
      auto* phi = dyn_cast<PHINode>(use.getUser());
      stack.push_back(phi != nullptr ? phi->getIncomingBlock(use)
                                     : cast<Instruction>(use.getUser())->getParent());
    }
    bool crosses = false;
    while (!stack.empty()) {
      BasicBlock* block = stack.pop_back_val();
      if (!seen.insert(block).second)
        continue;
      if (const auto cut = cut_at_.find(block); cut != cut_at_.end()) {
        cuts_[cut->second].live.push_back(&value);
        crosses = true;
      }
      append_range(stack, predecessors(block));
    }
    return crosses;
  }

  // A loop's accumulator shares its slot with its next value, which saves a copy in each round.
  void assign_slot(Instruction& value, const DominatorTree& dominators) {
    Crossing& crossing = crossings_[&value];
    if (crossing.slot != nullptr)
      return;
    crossing.slot = regions_.slots.emplace_back(new_slot(value.getType()));
    for (Value* operand : value.operands()) {
      const auto next = crossings_.find(dyn_cast<Instruction>(operand));
      if (isa<PHINode>(value) && next != crossings_.end() && next->second.slot == nullptr &&
          dominators.dominates(&value, next->first) && none_of(cuts_, [&](const Cut& cut) {
            return is_contained(cut.live, &value) && is_contained(cut.live, operand);
          })) {
        next->second.slot = crossing.slot;
        return;
      }
    }
  }

  // Puts each crossing value in a variable, which every region can then set as it starts.
  void find_crossings() {
    for (Instruction& instruction : instructions(item_)) {
      if (mark_live(instruction))
        crossings_[&instruction] = {};
    }
    const DominatorTree dominators(item_);
    for (auto& [value, crossing] : crossings_)
      if (isa<PHINode>(value))
        assign_slot(*value, dominators);
    for (auto& [value, crossing] : crossings_)
      if (!is_short_slice(*value, is_cheap_arithmetic))
        assign_slot(*value, dominators);
    // Demotion replaces operands, so the recipes are copied out first.
    IRBuilder<> b(&item_.getEntryBlock(), item_.getEntryBlock().begin());
    DenseMap<Value*, Value*> copies;
    for (auto& [value, crossing] : crossings_)
      if (crossing.slot == nullptr)
        crossing.recipe = copy_slice(b, value, copies);
    for (auto& [value, crossing] : crossings_)
      crossing.variable = DemoteRegToStack(*value);
  }

  SetVector<BasicBlock*> blocks_from(BasicBlock& start) const {
    SetVector<BasicBlock*> blocks;
    blocks.insert(&start);
    for (size_t index = 0; index < blocks.size(); ++index)
      if (!cut_at_.contains(blocks[index]))
        blocks.insert_range(successors(blocks[index]));
    return blocks;
  }

  Region build_region(const Cut* from) {
    Function* function =
        Function::Create(item_.getFunctionType(), Function::InternalLinkage,
                         "tenon.region" + Twine(regions_.list.size() + 1), item_.getParent());
    function->setAttributes(item_.getAttributes());
    ValueToValueMapTy map;
    DenseMap<Value*, Value*> recomputed;
    for (const auto [old, argument] : zip_equal(item_.args(), function->args())) {
      map[&old] = recomputed[&old] = &argument;
      argument.setName(old.getName());
    }
    IRBuilder<> b(BasicBlock::Create(item_.getContext(), "start", function));
    const SetVector<BasicBlock*> blocks =
        blocks_from(from != nullptr ? *from->after : item_.getEntryBlock());
    const SmallVector<AllocaInst*> variables = copy_blocks(blocks, b, map);

    for (Instruction* value : from != nullptr ? ArrayRef(from->live) : ArrayRef<Instruction*>()) {
      const Crossing& crossing = crossings_[value];
      b.CreateStore(crossing.slot != nullptr ? b.CreateLoad(value->getType(), crossing.slot)
                                             : copy_slice(b, crossing.recipe, recomputed),
                    map[crossing.variable]);
    }
    b.CreateBr(cast<BasicBlock>(map[blocks.front()]));

    Region region{function, finish_exits(blocks, *function, map)};
    DominatorTree dominators(*function);
    PromoteMemToReg(variables, dominators);
    optimizer_.run(*function, "instsimplify");
    drop_idle_stores(*function);
    normalize_control_flow(*function, optimizer_);
    return region;
  }

  // Returns the copies of the variables, which are put at the builder.
  SmallVector<AllocaInst*> copy_blocks(const SetVector<BasicBlock*>& blocks, IRBuilder<>& b,
                                       ValueToValueMapTy& map) {
    SmallVector<BasicBlock*> copies;
    for (BasicBlock* block : blocks) {
      BasicBlock* copy = CloneBasicBlock(block, map, "", b.GetInsertBlock()->getParent());
      map[block] = copies.emplace_back(copy);
      for (PHINode& phi : copy->phis())
        phi.removeIncomingValueIf(
            [&](unsigned index) { return !blocks.contains(phi.getIncomingBlock(index)); }, false);
    }
    SmallVector<AllocaInst*> variables;
    for (const auto& [value, crossing] : crossings_) {
      if (auto* copied =
              cast_or_null<Instruction>(static_cast<Value*>(map.lookup(crossing.variable))))
        copied->eraseFromParent();
      map[crossing.variable] = variables.emplace_back(b.CreateAlloca(value->getType()));
    }
    remapInstructionsInBlocks(copies, map);
    return variables;
  }

  // Leads all ways out to one block, which records the successor.
  SmallVector<unsigned, 2> finish_exits(const SetVector<BasicBlock*>& blocks, Function& function,
                                        ValueToValueMapTy& map) {
    IRBuilder<> b(BasicBlock::Create(item_.getContext(), "done", &function));
    PHINode* next = b.CreatePHI(b.getInt32Ty(), 2, "next");
    b.CreateStore(next, regions_.next);
    b.CreateRetVoid();

    SmallSetVector<unsigned, 2> successors;
    for (BasicBlock* block : blocks) {
      const auto cut = cut_at_.find(block);
      if (cut == cut_at_.end() && !succ_empty(block))
        continue;
      auto* exit = cast<BasicBlock>(map[block]);
      exit->getTerminator()->eraseFromParent();
      b.SetInsertPoint(exit);
      const unsigned successor = cut != cut_at_.end() ? cut->second + 2 : 0;
      if (successor != 0)
        for (Instruction* value : cuts_[cut->second].live)
          if (const Crossing& crossing = crossings_[value]; crossing.slot != nullptr)
            b.CreateStore(b.CreateLoad(value->getType(), map[crossing.variable]), crossing.slot);
      b.CreateBr(next->getParent());
      next->addIncoming(b.getInt32(successor), exit);
      successors.insert(successor);
    }
    if (successors.empty())
      DeleteDeadBlock(next->getParent());
    return successors.takeVector();
  }

  // A value that only passes through a region stays in its slot.
  void drop_idle_stores(Function& function) const {
    for (Instruction& instruction : function.getEntryBlock()) {
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (load == nullptr)
        continue;
      for (User* user : make_early_inc_range(load->users()))
        if (isa<StoreInst>(user) && getLoadStorePointerOperand(user) == load->getPointerOperand())
          cast<StoreInst>(user)->eraseFromParent();
    }
  }

  Function& item_;
  Optimizer& optimizer_;
  Regions regions_;
  std::vector<Cut> cuts_;
  DenseMap<const BasicBlock*, unsigned> cut_at_;
  MapVector<Instruction*, Crossing> crossings_;
};

} // namespace

Regions split_at_barriers(Function& item, Optimizer& optimizer) {
  return Splitter(item, optimizer).split();
}

void normalize_control_flow(Function& function, Optimizer& optimizer) {
  // Lanes that share a vector with one that gets here must still finish.
  for (BasicBlock& block : function) {
    if (isa<UnreachableInst>(block.getTerminator())) {
      block.getTerminator()->eraseFromParent();
      ReturnInst::Create(function.getContext(), &block);
    }
  }
  optimizer.run(function, "dce,lower-switch,unreachableblockelim,mergereturn");
  make_reducible(function, optimizer);
  optimizer.run(function, "loop-simplify,lcssa");
}

} // namespace tenon::compiler::cpu
