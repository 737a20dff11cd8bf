#include "compiler/targets/common/gpu/spread.h"

#include "compiler/primitives.h"

namespace tenon::compiler::gpu {

using namespace llvm;

namespace {

SetVector<BasicBlock*> blocks_before(const BasicBlock* exit, ArrayRef<BasicBlock*> starts) {
  SetVector<BasicBlock*> blocks;
  const auto add = [&](BasicBlock* block) { return block != exit && blocks.insert(block); };
  for_each(starts, add);
  for (size_t index = 0; index < blocks.size(); ++index)
    for_each(successors(blocks[index]), add);
  return blocks;
}

// The blocks outside the region that lead into it, other than its head.
SmallVector<BasicBlock*> side_entries(const Region& region, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> entries;
  for (BasicBlock* block : region.blocks)
    for (BasicBlock* before : predecessors(block))
      if (before != region.head && !region.blocks.contains(before) &&
          dominators.isReachableFromEntry(before))
        entries.push_back(before);
  return entries;
}

} // namespace

bool is_meeting(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return (call != nullptr && call->isConvergent()) ||
         primitive_called_by(instruction) == Primitive::Barrier;
}

SetVector<BasicBlock*> Region::blocks_on(unsigned way) const {
  return blocks_before(exit, branch->getSuccessor(way));
}

Spread::Spread(Function& function, const Seeds& seeds)
    : dominators_(function), post_dominators_(function) {
  for (const auto& [seed, axes] : seeds)
    add(*seed, axes);
  for (Instruction& instruction : instructions(function))
    if (isa<AllocaInst>(instruction) || instruction.isAtomic() || instruction.isVolatile())
      add(instruction, all_axes);

  while (!changed_.empty()) {
    Instruction& instruction = *changed_.pop_back_val();
    const Axes axes = of(&instruction);
    for (User* user : instruction.users())
      add(*cast<Instruction>(user), axes);
    if (instruction.isTerminator())
      add_results(region_of(instruction), axes);
  }
}

void Spread::add(Instruction& instruction, Axes axes) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if ((call != nullptr && call->hasFnAttr(uniform_attribute)) || (axes & ~of(&instruction)) == 0)
    return;
  axes_[&instruction] |= axes;
  changed_.push_back(&instruction);
}

// What leaves a region depends on the way taken through it.
void Spread::add_results(const Region& region, Axes axes) {
  if (region.exit != nullptr)
    for (PHINode& phi : region.exit->phis())
      add(phi, axes);
  for (BasicBlock* block : region.blocks)
    for (Instruction& instruction : *block)
      for (User* user : instruction.users())
        if (auto* outside = cast<Instruction>(user); !region.blocks.contains(outside->getParent()))
          add(*outside, axes);
}

// The head moves up the dominator tree, and the exit down the other, until nothing else leads in.
// The entry block always does as a head, with no exit.
const Region& Spread::region_of(Instruction& branch) {
  const auto [number, is_new] = region_numbers_.try_emplace(&branch, regions_.size());
  if (!is_new)
    return regions_[number->second];
  Region& region = regions_.emplace_back(Region{&branch, branch.getParent()});
  const DomTreeNode* exit = post_dominators_[region.head]->getIDom();
  for (;;) {
    while (!post_dominators_.properlyDominates(exit, post_dominators_[region.head]))
      exit = exit->getIDom();
    region.exit = exit->getBlock();
    region.blocks = blocks_before(region.exit, to_vector(successors(region.head)));
    const bool has_branch =
        region.head == branch.getParent() || region.blocks.contains(branch.getParent());
    const SmallVector<BasicBlock*> entries = side_entries(region, dominators_);
    const bool is_in_loop = region.blocks.contains(region.head);
    if (has_branch && !is_in_loop && entries.empty())
      return region;
    const auto comes_later = [&](BasicBlock* entry) {
      return dominators_.dominates(region.head, entry);
    };
    if (!is_in_loop && all_of(entries, comes_later))
      exit = exit->getIDom();
    else
      region.head = dominators_[region.head]->getIDom()->getBlock();
  }
}

} // namespace tenon::compiler::gpu
