#include "compiler/targets/common/gpu/memory.h"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/Utils/Local.h>

#include "compiler/ir.h"

namespace tenon::compiler::gpu {

using namespace llvm;

namespace {

constexpr unsigned widest_access_log2 = 4;
// Of the loads that move up into one block. They are all in registers at once.
constexpr uint64_t max_hoisted_bytes = 128;
constexpr unsigned max_hoisted_depth = 8;

// Whether the function only reads through the pointer, and keeps it to itself.
bool is_only_read(const Argument& parameter) {
  SetVector<const Value*> pointers;
  pointers.insert(&parameter);
  for (size_t index = 0; index < pointers.size(); ++index) {
    for (const Use& use : pointers[index]->uses()) {
      const User* user = use.getUser();
      const auto* copy = dyn_cast<MemTransferInst>(user);
      if (isa<GetElementPtrInst, PHINode, SelectInst, AddrSpaceCastInst>(user))
        pointers.insert(user);
      else if (!isa<LoadInst, ICmpInst>(user) &&
               (copy == nullptr || &use != &copy->getRawSourceUse()))
        return false;
    }
  }
  return true;
}

bool is_private(const Value& pointer) {
  return space_of(pointer) == abi::AddressSpace::Private;
}

// Adds the instructions that must move for the value to be there at `place`, operands first.
bool collect_to_hoist(Value* value, Instruction& place, const DominatorTree& dominators,
                      SetVector<Instruction*>& moving, unsigned depth = 0) {
  auto* step = dyn_cast<Instruction>(value);
  if (step == nullptr || moving.contains(step) || dominators.dominates(step, &place))
    return true;
  if (depth == max_hoisted_depth || isa<PHINode>(step) || step->mayReadFromMemory() ||
      !isSafeToSpeculativelyExecute(step) || !all_of(step->operands(), [&](Value* operand) {
        return collect_to_hoist(operand, place, dominators, moving, depth + 1);
      }))
    return false;
  return moving.insert(step);
}

} // namespace

void mark_invariant_loads(Function& function) {
  SmallPtrSet<const Value*, 8> unchanging;
  for (const Argument& parameter : function.args())
    if (is_distinct(&parameter) && space_of(parameter) == abi::AddressSpace::Global &&
        is_only_read(parameter))
      unchanging.insert(&parameter);

  for (LoadInst* load : all_of_kind<LoadInst>(function)) {
    SmallVector<const Value*, 2> objects;
    getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, /*MaxLookup=*/0);
    const bool is_invariant =
        space_of(*load->getPointerOperand()) == abi::AddressSpace::Constant ||
        all_of(objects, [&](const Value* object) { return unchanging.contains(object); });
    if (is_invariant && load->isSimple())
      load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(function.getContext(), {}));
  }
}

const SCEV* without_constant(const SCEV* sum, ScalarEvolution& evolution) {
  if (const auto* recurrence = dyn_cast<SCEVAddRecExpr>(sum)) {
    SmallVector<const SCEV*> operands(recurrence->operands());
    operands[0] = without_constant(operands[0], evolution);
    return evolution.getAddRecExpr(operands, recurrence->getLoop(), SCEV::FlagAnyWrap);
  }
  if (!isa<SCEVAddExpr>(sum))
    return isa<SCEVConstant>(sum) ? evolution.getZero(sum->getType()) : sum;
  SmallVector<const SCEV*> terms;
  for (const SCEV* term : sum->operands())
    terms.push_back(without_constant(term, evolution));
  return evolution.getAddExpr(terms);
}

void share_addresses(Function& function, Optimizer& optimizer) {
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  ScalarEvolution& evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  // Within a block only: a shared address must not have to live long.
  for (BasicBlock& block : function) {
    DenseMap<const SCEV*, Value*> firsts;
    for (Instruction& access : block) {
      Value* pointer = getLoadStorePointerOperand(&access);
      if (pointer == nullptr || is_private(*pointer))
        continue;
      const SCEV* address = evolution.getSCEV(pointer);
      Value* first =
          firsts.try_emplace(without_constant(address, evolution), pointer).first->second;
      const std::optional<APInt> distance =
          evolution.computeConstantDifference(address, evolution.getSCEV(first));
      if (first == pointer || !distance)
        continue;
      IRBuilder<> b(&access);
      access.setOperand(isa<LoadInst>(access) ? 0 : 1,
                        distance->isZero() ? first
                                           : b.CreateInBoundsPtrAdd(first, b.getInt(*distance)));
    }
  }
}

void hoist_invariant_loads(Function& function, Optimizer& optimizer) {
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  const DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  const PostDominatorTree& followers = analyses.getResult<PostDominatorTreeAnalysis>(function);
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  DenseMap<BasicBlock*, BasicBlock*> anchors; // The first block that runs exactly when this does.
  DenseMap<BasicBlock*, uint64_t> hoisted_bytes;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    const DomTreeNode* above = dominators[block]->getIDom();
    BasicBlock* before = above != nullptr ? above->getBlock() : nullptr;
    BasicBlock* anchor = block;
    if (before != nullptr && loops.getLoopFor(before) == loops.getLoopFor(block) &&
        followers.dominates(block, before) && hoisted_bytes[anchors[before]] < max_hoisted_bytes)
      anchor = anchors[before];
    anchors[block] = anchor;
    if (anchor == block)
      continue;
    for (Instruction& load : make_early_inc_range(*block)) {
      SetVector<Instruction*> moving;
      if (!load.hasMetadata(LLVMContext::MD_invariant_load) ||
          hoisted_bytes[anchor] >= max_hoisted_bytes ||
          !collect_to_hoist(load.getOperand(0), *anchor->getTerminator(), dominators, moving))
        continue;
      moving.insert(&load);
      for (Instruction* step : moving)
        step->moveBefore(anchor->getTerminator()->getIterator());
      hoisted_bytes[anchor] += function.getDataLayout().getTypeStoreSize(load.getType());
    }
  }
}

void raise_alignments(Function& function, Optimizer& optimizer) {
  ScalarEvolution& evolution =
      optimizer.fresh_analyses().getResult<ScalarEvolutionAnalysis>(function);
  for (Instruction& access : instructions(function)) {
    Value* pointer = getLoadStorePointerOperand(&access);
    if (pointer == nullptr || is_private(*pointer))
      continue;
    const unsigned zeros = evolution.getMinTrailingZeros(evolution.getSCEV(pointer));
    const Align known(uint64_t{1} << std::min(zeros, widest_access_log2));
    setLoadStoreAlignment(&access, std::max(known, getLoadStoreAlignment(&access)));
  }
}

void protect_mixed_indices(Function& function) {
  MapVector<const Value*, SmallVector<GetElementPtrInst*>> by_object;
  for (GetElementPtrInst* address : all_of_kind<GetElementPtrInst>(function)) {
    // All of local memory will be one array.
    const bool is_local = space_of(*address) == abi::AddressSpace::Local;
    if (!address->hasAllConstantIndices())
      by_object[is_local ? nullptr : getUnderlyingObject(address)].push_back(address);
  }
  for (const auto& addresses : make_second_range(by_object)) {
    if (all_equal(map_range(addresses, std::mem_fn(&GetElementPtrInst::getSourceElementType))))
      continue;
    for (GetElementPtrInst* address : addresses) {
      IRBuilder<> b(address);
      Value* offset = emitGEPOffset(&b, function.getDataLayout(), address);
      replace(*address,
              b.CreatePtrAdd(address->getPointerOperand(), offset, "", address->getNoWrapFlags()));
    }
  }
}

} // namespace tenon::compiler::gpu
