// Control flow. Blocks are emitted along the dominator tree, each under the mask of the lanes
// that reach it, and skipped if there are none. Uniform branches stay branches; a divergent branch
// only splits the mask, and both sides run. A loop is one node of the tree, with its exits as
// children. Phis and masks travel in variables, which are promoted to registers at the end.
#include "compiler/targets/cpu/vectorizer/vectorize.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/primitives.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// A harmless block of up to this many instructions is cheaper to run than to test for.
constexpr size_t max_untested_size = 8;

constexpr StringLiteral insist_name = "tenon.insist";

bool is_insistence(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == insist_name;
}

using Variables = SmallVector<AllocaInst*, 4>;

struct PhiVariables {
  AllocaInst* base = nullptr;
  AllocaInst* guard = nullptr;
  Variables parts;
};

// What the edges into a block have left for it.
struct Arrival {
  Mask parent_mask; // Of the tree node that the block hangs from.
  unsigned edges = 0;
  bool is_partial = false; // Some edge carries only a part of the parent's lanes.
  AllocaInst* reached = nullptr;
  Variables lanes;
};

struct LoopJumps {
  BasicBlock* top = nullptr;
  BasicBlock* after = nullptr;
};

class Linearizer {
public:
  Linearizer(Function& target, const ShapeAnalysis& shapes, const VectorUnit& unit,
             const VectorizeOptions& options)
      : target_(target), shapes_(shapes), loops_(shapes.loops()), options_(options),
        b_(target, shapes, unit, options.width) {
    build_tree();
  }

  VectorFunction emit_function() {
    for (const auto [source, argument] : zip(shapes_.function().args(), target_.args()))
      b_.define(&source, {b_.CreateSExtOrBitCast(&argument, b_.base_type(&source))});
    Mask mask;
    if (options_.is_masked)
      for (const unsigned part : seq(options_.width.parts))
        mask.parts.push_back(b_.CreateICmpSLT(b_.ramp(b_.getInt32Ty(), 1, part),
                                              b_.splat(target_.getArg(target_.arg_size() - 1))));
    b_.allow_giving_up(options_.may_give_up);
    emit_node(*shapes_.blocks().front(), mask);
    b_.CreateRet(b_.getTrue());

    EliminateUnreachableBlocks(target_);
    DominatorTree dominators(target_);
    PromoteMemToReg(variables_, dominators);
    return insists_too_late_ ? VectorFunction() : VectorFunction{&target_, b_.can_give_up()};
  }

private:
  void build_tree() {
    for (const BasicBlock* block : shapes_.blocks().drop_front()) {
      const BasicBlock* parent = shapes_.dominators()[block]->getIDom()->getBlock();
      const Loop* left = nullptr; // The outermost loop that lies between the two.
      for (const Loop* loop = loops_.getLoopFor(parent); loop != nullptr && !loop->contains(block);
           loop = loop->getParentLoop())
        left = loop;
      (left != nullptr ? exits_[left] : children_[parent]).push_back(block);
    }
    for (const BasicBlock* block : reverse(shapes_.blocks())) {
      size_t& weight = subtree_weight_[block];
      weight += block->size() << (3 * std::min(loops_.getLoopDepth(block), 4U));
      if (const DomTreeNode* parent = shapes_.dominators()[block]->getIDom())
        subtree_weight_[parent->getBlock()] += size_t{weight};
    }
  }

  AllocaInst* new_variable(Type* type) { return variables_.emplace_back(b_.new_variable(type)); }
  Value* read(AllocaInst* variable) {
    return b_.CreateLoad(variable->getAllocatedType(), variable);
  }
  Parts read(const Variables& variables) {
    return map_to_vector<4>(variables, [this](AllocaInst* variable) { return read(variable); });
  }
  // Forgetting the value keeps it from being carried round a loop.
  Value* take(AllocaInst* variable) {
    if (variable == nullptr)
      return nullptr;
    Value* value = read(variable);
    b_.CreateStore(PoisonValue::get(value->getType()), variable);
    return value;
  }
  void write(const Variables& variables, const Parts& parts) {
    for (const auto [variable, part] : zip_equal(variables, parts))
      b_.CreateStore(part, variable);
  }
  Parts parts_of(const Mask& mask) const {
    return mask.is_full() ? Parts(options_.width.parts, b_.mask_part(mask, 0)) : mask.parts;
  }

  // Without fresh values here, the variables would carry stale ones round an enclosing loop.
  void expect(const BasicBlock& block, const Mask& parent_mask) {
    Arrival& arrival = arrivals_[&block] = {parent_mask};
    arrival.reached = new_variable(b_.getInt1Ty());
    b_.CreateStore(b_.getFalse(), arrival.reached);
    Type* mask_type = b_.vector_type(b_.getInt1Ty());
    for ([[maybe_unused]] const unsigned part : seq(options_.width.parts))
      b_.CreateStore(Constant::getNullValue(mask_type),
                     arrival.lanes.emplace_back(new_variable(mask_type)));

    const auto fresh = [this](Type* type) {
      AllocaInst* variable = new_variable(type);
      b_.CreateStore(PoisonValue::get(type), variable);
      return variable;
    };
    for (const PHINode& phi : block.phis()) {
      if (phis_.contains(&phi))
        continue;
      const Shape shape = shapes_.shape(&phi);
      PhiVariables& variables = phis_[&phi];
      if (shape.is_affine())
        variables.base = fresh(b_.base_type(&phi));
      if (shape.guarded)
        variables.guard = fresh(b_.getInt1Ty());
      if (!shape.is_affine() || shape.guarded)
        for (Type* part : b_.part_types(phi.getType()))
          variables.parts.push_back(fresh(part));
    }
  }

  void emit_node(const BasicBlock& block, const Mask& mask) {
    if (loops_.isLoopHeader(&block))
      emit_loop(*loops_.getLoopFor(&block), mask);
    else
      emit_block(block, mask);
  }

  void emit_loop(const Loop& loop, const Mask& mask) {
    const auto exits = exits_.lookup(&loop);
    for (const BasicBlock* exit : exits)
      expect(*exit, mask);
    if (any_of(loop.blocks(), [this](const BasicBlock* block) {
          return !is_failure(block) && any_of(*block, has_side_effect);
        }))
      b_.allow_giving_up(false);
    const unsigned open_before = open_edges_;

    BasicBlock* after = b_.new_block("loop_done");
    if (shapes_.is_divergent(&loop)) {
      emit_divergent_loop(loop, mask, after);
    } else {
      jumps_[&loop] = {start_rounds(loop), after};
      emit_round(loop, mask);
      b_.CreateBr(after);
    }
    b_.SetInsertPoint(after);
    emit_children(exits, mask, open_before);
  }

  void emit_divergent_loop(const Loop& loop, const Mask& mask, BasicBlock* after) {
    const Variables live = arrivals_.at(loop.getHeader()).lanes;
    write(live, parts_of(mask));
    // A grid-stride loop gets a copy without masks for all but its last round.
    if (options_.may_give_up && mask.is_full() && loop.isInnermost() &&
        shapes_.leaves_together(loop)) {
      BasicBlock* top = start_rounds(loop);
      const Mask staying = emit_round(loop, {});
      write(live, staying.parts);
      BasicBlock* parted = b_.new_block("parted");
      BasicBlock* stragglers = b_.new_block("stragglers");
      b_.CreateCondBr(b_.all(staying), top, parted);
      b_.SetInsertPoint(parted);
      b_.CreateCondBr(b_.any(staying), stragglers, after);
      b_.SetInsertPoint(stragglers);
      for (const BasicBlock* block : loop.blocks())
        emitted_.erase(block);
    }
    BasicBlock* top = start_rounds(loop);
    const Mask staying = emit_round(loop, {read(live)});
    write(live, staying.parts);
    b_.CreateCondBr(b_.any(staying), top, after);
  }

  BasicBlock* start_rounds(const Loop& loop) {
    BasicBlock* top = b_.new_block(loop.getHeader()->getName());
    b_.CreateBr(top);
    b_.SetInsertPoint(top);
    return top;
  }

  // Returns the lanes that go round again.
  Mask emit_round(const Loop& loop, const Mask& mask) {
    const BasicBlock& header = *loop.getHeader();
    expect(header, mask);
    emit_block(header, mask);
    const Arrival& again = arrivals_.at(&header);
    open_edges_ -= again.edges;
    return {read(again.lanes)};
  }

  void emit_block(const BasicBlock& block, const Mask& mask) {
    emitted_.insert(&block);
    for (const Instruction& instruction : block) {
      b_.SetCurrentDebugLocation(instruction.getDebugLoc());
      if (!instruction.isTerminator())
        b_.define(&instruction, emit_instruction(instruction, mask));
      if (has_side_effect(instruction))
        b_.allow_giving_up(false);
    }
    const auto children = children_.lookup(&block);
    for (const BasicBlock* child : children)
      expect(*child, mask);
    const unsigned open_before = open_edges_;
    emit_terminator(block, mask);
    emit_children(children, mask, open_before);
  }

  WideValue emit_instruction(const Instruction& source, const Mask& mask) {
    if (const auto* phi = dyn_cast<PHINode>(&source)) {
      const PhiVariables& variables = phis_.at(phi);
      return {take(variables.base), take(variables.guard),
              map_to_vector<4>(variables.parts, [this](AllocaInst* part) { return take(part); })};
    }
    if (is_prefetch(source)) {
      widen_prefetch(b_, source);
      return {};
    }
    if (is_insistence(source)) {
      insists_too_late_ |= !b_.may_give_up();
      b_.give_up_unless(all_lanes_give(*source.getOperand(0), true, mask));
      return {};
    }
    if (isa<FenceInst>(source))
      return {b_.clone_on_scalars(source)};
    if (std::optional<WideValue> result = widen_sub_group(b_, source, mask))
      return std::move(*result);

    WideValue result;
    if (shapes_.shape(&source).is_affine()) {
      if (shapes_.is_seed(source))
        return widen_seed(b_, source, mask);
      result = widen_affine(b_, source, loops_.getLoopFor(source.getParent()) != nullptr);
      if (result.guard == nullptr)
        return result;
    }
    std::optional<Parts> parts =
        options_.width.lanes == 1 ? replicate(b_, source, mask) : widen_arithmetic(b_, source);
    if (!parts)
      parts = widen_access(b_, source, mask);
    if (!parts)
      parts = combine_atomic(b_, source, mask);
    result.parts = parts ? std::move(*parts) : serialize(b_, source, mask);
    return result;
  }

  void emit_terminator(const BasicBlock& block, const Mask& mask) {
    const auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr) {
      ++open_edges_; // These lanes never come back.
    } else if (branch->isUnconditional() || branch->getSuccessor(0) == branch->getSuccessor(1)) {
      emit_edge(block, *branch->getSuccessor(0), mask);
    } else if (is_failure(branch->getSuccessor(0)) != is_failure(branch->getSuccessor(1))) {
      emit_check(*branch, mask);
    } else if (Value* condition = uniform_condition(*branch, mask)) {
      emit_uniform_branch(*branch, condition, mask);
    } else {
      emit_divergent_branch(*branch, mask);
    }
  }

  void emit_divergent_branch(const BranchInst& branch, const Mask& mask) {
    const Parts holds = b_.parts(branch.getCondition());
    for (const unsigned side : {0U, 1U})
      emit_edge(*branch.getParent(), *branch.getSuccessor(side),
                b_.restrict(mask, holds, side == 0));
  }

  // The failing side of a check, where both sides are single blocks that meet again.
  bool is_failure(const BasicBlock* block) const {
    if (!reports_fault(*block))
      return false;
    const auto* check = cast<BranchInst>(block->getSinglePredecessor()->getTerminator());
    const BasicBlock* passing =
        check->getSuccessor(check->isConditional() && check->getSuccessor(0) == block ? 1 : 0);
    const BasicBlock* join = block->getSingleSuccessor();
    return passing != block && (passing == join || (passing->getSingleSuccessor() == join &&
                                                    passing->getSinglePredecessor() != nullptr &&
                                                    !reports_fault(*passing)));
  }

  // While every active lane passes a check, the mask stays as it is.
  void emit_check(const BranchInst& branch, const Mask& mask) {
    const BasicBlock& block = *branch.getParent();
    const bool passes_on = is_failure(branch.getSuccessor(1));
    const BasicBlock* passing = branch.getSuccessor(passes_on ? 0 : 1);
    const BasicBlock* failing = branch.getSuccessor(passes_on ? 1 : 0);
    const bool is_diamond = passing != failing->getSingleSuccessor();
    const auto emit_passing = [&] {
      emit_edge(block, *passing, mask);
      if (is_diamond) {
        --open_edges_;
        emit_node(*passing, mask);
      }
    };

    if (b_.may_give_up()) {
      b_.give_up_unless(all_lanes_give(*branch.getCondition(), passes_on, mask));
      emitted_.insert(failing);
      return emit_passing();
    }
    if (shapes_.shape(branch.getCondition()).is_uniform())
      return emit_uniform_branch(branch, b_.lookup(branch.getCondition()).base, mask);
    const auto emit_both = [&] {
      SmallVector<const BasicBlock*, 2> sides{failing};
      if (is_diamond) {
        sides.push_back(passing);
        emitted_.erase(passing);
        expect(*passing, mask);
      }
      emit_divergent_branch(branch, mask);
      emit_children(sides, mask, UINT_MAX);
      return Parts();
    };
    b_.choose(
        all_lanes_give(*branch.getCondition(), passes_on, mask),
        [&] {
          emit_passing();
          return Parts();
        },
        emit_both);
  }

  Value* all_lanes_give(const Value& source, bool wanted, const Mask& mask) {
    const WideValue condition = b_.lookup(&source);
    const auto by_lanes = [&] {
      return Parts{b_.CreateNot(b_.any(b_.restrict(mask, b_.parts(&source), !wanted)))};
    };
    if (condition.base == nullptr)
      return by_lanes().front();
    Value* agrees = b_.CreateICmpEQ(b_.CreateFreeze(condition.base), b_.getInt1(wanted));
    if (condition.guard == nullptr)
      return agrees;
    return b_
        .choose(
            b_.both(condition.guard, agrees), [&] { return Parts{b_.getTrue()}; }, by_lanes)
        .front();
  }

  // The scalar that decides the branch for all lanes, if there is one or it pays to insist on one.
  Value* uniform_condition(const BranchInst& branch, const Mask& mask) {
    const WideValue condition = b_.lookup(branch.getCondition());
    if (shapes_.shape(branch.getCondition()).is_uniform())
      return condition.base;
    if (condition.parts.empty())
      return b_.CreateFreeze(condition.base);
    if (!b_.may_give_up() || loops_.getLoopFor(branch.getParent()) != nullptr || !mask.is_full())
      return nullptr;
    if (branch.hasMetadata(coherent_metadata)) {
      Value* all_taken = b_.all({condition.parts});
      b_.give_up_unless(b_.CreateICmpEQ(all_taken, b_.any({condition.parts})));
      return all_taken;
    }
    if (condition.guard == nullptr || !guards_most_work(*branch.getParent()))
      return nullptr;
    b_.give_up_unless(condition.guard);
    return b_.CreateFreeze(condition.base);
  }

  // True of a leading `if (i < n)`, and not of an `if (id == 0)` before the real work.
  bool guards_most_work(const BasicBlock& block) const {
    size_t inside = 0;
    for (const BasicBlock* successor : successors(&block))
      if (successor->getSinglePredecessor() != nullptr)
        inside += subtree_weight_.lookup(successor);
    return 2 * inside >= subtree_weight_.lookup(&block) - block.size();
  }

  void emit_uniform_branch(const BranchInst& branch, Value* condition, const Mask& mask) {
    const BasicBlock& block = *branch.getParent();
    const std::array sides{b_.new_block("then"), b_.new_block("else")};
    BasicBlock* after = b_.new_block("end_if");
    b_.CreateCondBr(condition, sides[0], sides[1], getBranchWeightMDNode(branch));

    const bool could_give_up = b_.may_give_up();
    bool can_still_give_up = could_give_up;
    for (const unsigned side : {0U, 1U}) {
      const BasicBlock& successor = *branch.getSuccessor(side);
      b_.SetInsertPoint(sides[side]);
      b_.allow_giving_up(could_give_up);
      emit_edge(block, successor, mask);
      if (successor.getSinglePredecessor() != nullptr &&
          is_contained(children_.lookup(&block), &successor)) {
        --open_edges_;
        emit_node(successor, mask);
      }
      can_still_give_up &= b_.may_give_up();
      b_.CreateBr(after);
    }
    b_.allow_giving_up(can_still_give_up);
    b_.SetInsertPoint(after);
  }

  void emit_edge(const BasicBlock& from, const BasicBlock& to, const Mask& mask) {
    Arrival& arrival = arrivals_.find(&to)->second;
    const bool is_partial = mask != arrival.parent_mask;
    ++open_edges_;
    ++arrival.edges;
    arrival.is_partial |= is_partial;
    b_.CreateStore(b_.getTrue(), arrival.reached);
    Parts lanes = parts_of(mask);
    if (is_partial)
      for (const auto [part, earlier] : zip_equal(lanes, read(arrival.lanes)))
        part = b_.CreateOr(earlier, part);
    write(arrival.lanes, lanes);

    // Lanes that miss a loop's back edge have left it, and their values do not matter any more.
    const bool blends = is_partial && !mask.is_full() && !loops_.isLoopHeader(&to);
    for (const PHINode& phi : to.phis())
      assign(phis_.at(&phi), *phi.getIncomingValueForBlock(&from), blends ? mask : Mask{});

    // All lanes leave a uniform loop's round together, so nothing in it is left to run.
    const Loop* loop = loops_.getLoopFor(&from);
    const auto jumps = jumps_.find(loop);
    if (jumps != jumps_.end() && (&to == loop->getHeader() || !loop->contains(&to))) {
      b_.CreateBr(&to == loop->getHeader() ? jumps->second.top : jumps->second.after);
      b_.SetInsertPoint(b_.new_block("unreached"));
    }
  }

  void assign(const PhiVariables& variables, const Value& incoming, const Mask& mask) {
    if (variables.base != nullptr) {
      const WideValue wide = b_.lookup(&incoming);
      b_.CreateStore(b_.CreateSExtOrBitCast(wide.base, variables.base->getAllocatedType()),
                     variables.base);
      if (variables.guard != nullptr)
        b_.CreateStore(wide.guard != nullptr ? wide.guard : b_.getTrue(), variables.guard);
    }
    if (variables.parts.empty())
      return;
    Parts parts = b_.parts(&incoming);
    if (!mask.is_full())
      for (const auto [index, part] : enumerate(parts))
        part = b_.CreateSelect(mask.parts[index % mask.parts.size()], part,
                               read(variables.parts[index]));
    write(variables.parts, parts);
  }

  void emit_children(ArrayRef<const BasicBlock*> children, const Mask& mask, unsigned open_before) {
    for (const BasicBlock* child : children) {
      if (emitted_.contains(child))
        continue;
      const Arrival arrival = arrivals_.at(child);
      open_edges_ -= arrival.edges;
      if (open_edges_ == open_before) { // No lane has gone anywhere else.
        emit_node(*child, mask);
      } else if (!arrival.is_partial) {
        emit_if(read(arrival.reached), *child, mask);
      } else if (const Mask lanes{read(arrival.lanes)}; is_harmless(*child)) {
        const bool could_give_up = b_.may_give_up();
        b_.allow_giving_up(false);
        emit_node(*child, lanes);
        b_.allow_giving_up(could_give_up);
      } else {
        emit_if(b_.any(lanes), *child, lanes);
      }
    }
  }

  bool is_harmless(const BasicBlock& block) const {
    const auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    const auto is_cheap = [](const Instruction& each) {
      return each.isTerminator() || isa<PHINode>(each) ||
             (!each.mayReadOrWriteMemory() && !each.isIntDivRem() &&
              (isa<IntrinsicInst>(each) || !isa<CallInst>(each)) &&
              isSafeToSpeculativelyExecute(&each));
    };
    // Only after a divergent branch do the shapes allow for an edge that no lane takes.
    const BasicBlock* from = block.getSinglePredecessor();
    const auto* split = from != nullptr ? cast<BranchInst>(from->getTerminator()) : nullptr;
    return split != nullptr && split->isConditional() &&
           !shapes_.shape(split->getCondition()).is_uniform() && !children_.contains(&block) &&
           (branch == nullptr || branch->isUnconditional()) && block.size() <= max_untested_size &&
           all_of(block, is_cheap);
  }

  void emit_if(Value* condition, const BasicBlock& block, const Mask& mask) {
    BasicBlock* body = b_.new_block(block.getName());
    BasicBlock* after = b_.new_block("skipped");
    b_.CreateCondBr(condition, body, after, weights_of_entering(block));
    b_.SetInsertPoint(body);
    emit_node(block, mask);
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

  MDNode* weights_of_entering(const BasicBlock& block) const {
    const BasicBlock* from = block.getSinglePredecessor();
    SmallVector<uint32_t> weights;
    if (from == nullptr || !extractBranchWeights(*from->getTerminator(), weights))
      return nullptr;
    const bool is_first = from->getTerminator()->getSuccessor(0) == &block;
    return MDBuilder(block.getContext())
        .createBranchWeights(weights[is_first ? 0 : 1], weights[is_first ? 1 : 0]);
  }

  Function& target_;
  const ShapeAnalysis& shapes_;
  const LoopInfo& loops_;
  VectorizeOptions options_;
  LaneBuilder b_;
  DenseMap<const BasicBlock*, SmallVector<const BasicBlock*, 2>> children_;
  DenseMap<const Loop*, SmallVector<const BasicBlock*, 2>> exits_;
  DenseMap<const Loop*, LoopJumps> jumps_;
  DenseMap<const BasicBlock*, size_t> subtree_weight_;
  DenseMap<const BasicBlock*, Arrival> arrivals_;
  DenseMap<const PHINode*, PhiVariables> phis_;
  DenseSet<const BasicBlock*> emitted_;
  SmallVector<AllocaInst*> variables_;
  bool insists_too_late_ = false;
  unsigned open_edges_ = 0; // Emitted edges whose targets are still to come.
};

} // namespace

void insist_on(IRBuilderBase& builder, Value* condition) {
  Module& module = *builder.GetInsertBlock()->getModule();
  builder
      .CreateCall(module.getOrInsertFunction(insist_name, builder.getVoidTy(), builder.getInt1Ty()),
                  condition)
      ->setDoesNotAccessMemory();
}

VectorFunction vectorize(const ShapeAnalysis& shapes, const VectorUnit& unit,
                         const VectorizeOptions& options) {
  Function& source = shapes.function();
  LLVMContext& context = source.getContext();
  SmallVector<Type*> parameters(source.getFunctionType()->params());
  parameters.push_back(Type::getInt32Ty(context));
  Function* target = Function::Create(
      FunctionType::get(Type::getInt1Ty(context), parameters, false), Function::InternalLinkage,
      source.getName() + ".x" + Twine(options.width.total()), source.getParent());
  target->setAttributes(source.getAttributes());
  return Linearizer(*target, shapes, unit, options).emit_function();
}

} // namespace tenon::compiler::cpu
