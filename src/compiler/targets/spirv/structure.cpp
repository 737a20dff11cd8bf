// A block with one way in goes into an arm of that branch. Any other follows the construct of its
// dominator, or the loop that it leaves. A jump notes its target in a variable, and then breaks out
// of its loop or falls out of its arms. A block that other jumps fall past tests that variable.
#include "compiler/targets/spirv/structure.h"

#include <set>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/ir.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/spirv/parameters.h"

namespace tenon::compiler::spirv {

using namespace llvm;

namespace {

// Beyond this, blocks follow one another instead of nesting. SPIR-V allows 1,023 levels.
constexpr unsigned max_depth = 48;

// Blocks, by their numbers in reverse post-order.
using Targets = std::set<unsigned>;

// Where control has come to, and the blocks that it may be on its way to.
struct Flow {
  BasicBlock* end = nullptr; // It has no terminator yet. Null if nothing comes here.
  Targets targets;
};

// Whether it may be an attempt at a lock. Invocations that run in step never get that lock unless
// its holder releases it without leaving the loop first.
bool tries_lock(const Instruction& instruction) {
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  return (isa<AtomicCmpXchgInst>(instruction) ||
          (update != nullptr && update->getOperation() == AtomicRMWInst::Xchg)) &&
         isa<Constant>(instruction.getOperand(1));
}

bool takes_lock(const Loop& loop) {
  return any_of(loop.blocks(), [](const BasicBlock* block) { return any_of(*block, tries_lock); });
}

bool is_for_all(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return isa<ReturnInst>(instruction) || (call != nullptr && call->isConvergent());
}

bool needs_company(const BasicBlock* block) {
  return any_of(*block, is_for_all);
}

class Structurer {
public:
  explicit Structurer(Function& function) : function_(function), b_(function.getContext()) {}

  Constructs run() {
    plan();
    b_.SetInsertPoint(&function_.getEntryBlock().front());
    target_ = variables_.emplace_back(b_.CreateAlloca(b_.getInt32Ty()));
    for (PHINode* phi : all_of_kind<PHINode>(function_))
      demote(*phi);

    BasicBlock* entry = new_block();
    Flow flow{entry, {0}};
    add_sequence(flow, {0}, 0);
    if (flow.end != nullptr)
      ReturnInst::Create(function_.getContext(), flow.end);
    for (AllocaInst* variable : variables_)
      variable->moveBefore(*entry, entry->begin());
    restore_values();
    return std::move(constructs_);
  }

private:
  struct Node {
    BasicBlock* block = nullptr;
    // The header of the innermost loop that it is put in: itself, if it is one.
    Node* loop = nullptr;
    Node* outer = nullptr; // For a header, the same of its loop.
    bool has_one_way_in = false;
    bool takes_lock = false;     // For a header. Such a loop is only left at its end.
    Targets followers;           // What it dominates, in the same loop.
    Targets loop_followers;      // For a header, what comes after its loop.
    BasicBlock* start = nullptr; // For a header: its loop's new one, and the merge block.
    Flow exit;

    bool is_in(const Node* header) const {
      const Node* around = loop;
      while (around != nullptr && around != header)
        around = around->outer;
      return around != nullptr;
    }
    bool is_header() const { return loop == this; }
    Node* home() const { return is_header() ? outer : loop; }
  };

  unsigned number_of(const Node& node) const { return &node - nodes_.data(); }

  void plan() {
    const DominatorTree dominators(function_);
    const LoopInfo loops(dominators);
    const ReversePostOrderTraversal<Function*> order(&function_);
    nodes_.reserve(function_.size());
    for (BasicBlock* block : order)
      (node_of_[block] = &nodes_.emplace_back())->block = block;
    for (const Loop* loop : loops.getLoopsInPreorder())
      node_of_[loop->getHeader()]->takes_lock = takes_lock(*loop);

    for (Node& node : drop_begin(nodes_)) {
      Node& dominator = *node_of_[dominators[node.block]->getIDom()->getBlock()];
      Targets* list = &dominator.followers;
      node.loop = dominator.loop;
      const auto ways_in = filter_to_vector(predecessors(node.block), [&](BasicBlock* before) {
        return !dominators.dominates(node.block, before);
      });
      const auto may_stay = [&] {
        return node.loop->takes_lock &&
               none_of(loops.isLoopHeader(node.block) ? loops.getLoopFor(node.block)->getBlocks()
                                                      : ArrayRef(node.block),
                       needs_company) &&
               all_of(ways_in,
                      [&](BasicBlock* before) { return node_of_[before]->is_in(node.loop); });
      };
      while (node.loop != nullptr && !loops.getLoopFor(node.loop->block)->contains(node.block) &&
             !may_stay()) {
        list = &node.loop->loop_followers;
        node.loop = node.loop->outer;
      }
      list->insert(number_of(node));
      node.has_one_way_in = ways_in.size() == 1;
      if (loops.isLoopHeader(node.block))
        node.outer = std::exchange(node.loop, &node);
    }
  }

  BasicBlock* new_block() { return BasicBlock::Create(function_.getContext(), "", &function_); }

  // Blocks end up in the order in which they are entered here.
  void enter(BasicBlock* block) { block->moveAfter(&function_.back()); }

  void connect(Flow& flow, BasicBlock* next) {
    BranchInst::Create(next, flow.end);
    enter(flow.end = next);
  }

  // Adds these blocks, and all that they dominate.
  void add_sequence(Flow& flow, Targets waiting, unsigned depth) {
    while (!waiting.empty()) {
      const unsigned number = waiting.extract(waiting.begin()).value();
      flow.targets.erase(number);
      if (flow.targets.empty()) {
        waiting.merge(add_node(flow, nodes_[number], depth));
        continue;
      }
      b_.SetInsertPoint(flow.end);
      add_selection(flow, is_target(number), [&](Flow& arm, unsigned way) {
        if (way == 1)
          arm.targets = std::move(flow.targets);
        else if (Targets followers = add_node(arm, nodes_[number], depth + 1); depth < max_depth)
          add_sequence(arm, std::move(followers), depth + 1);
        else
          waiting.merge(followers);
      });
    }
  }

  // A driver that could tell the answer would move the lock's release out of its loop again.
  Value* is_target(unsigned number) {
    Value* target = b_.CreateLoad(b_.getInt32Ty(), target_);
    if (nodes_[number].takes_lock)
      target = b_.CreateXor(target, read_zero(b_));
    return b_.CreateICmpEQ(target, b_.getInt32(number));
  }

  void add_selection(Flow& flow, Value* condition, function_ref<void(Flow&, unsigned)> add_arm) {
    BasicBlock* merge = new_block();
    const std::array starts{new_block(), new_block()};
    BranchInst::Create(starts[0], starts[1], condition, flow.end);
    constructs_[flow.end] = {merge};
    Flow after;
    for (const auto [way, start] : enumerate(starts)) {
      enter(start);
      Flow arm{start};
      add_arm(arm, way);
      join(arm, merge, after);
    }
    flow = close(merge, std::move(after));
  }

  static void join(Flow& flow, BasicBlock* merge, Flow& after) {
    if (flow.end == nullptr)
      return;
    BranchInst::Create(merge, flow.end);
    after.end = merge;
    if (after.targets.size() < flow.targets.size())
      std::swap(after.targets, flow.targets);
    after.targets.merge(flow.targets);
    flow = {};
  }

  Flow close(BasicBlock* merge, Flow after) {
    enter(merge);
    if (after.end == nullptr)
      new UnreachableInst(function_.getContext(), merge);
    return after;
  }

  // Returns the blocks that are to follow.
  Targets add_node(Flow& flow, Node& node, unsigned depth) {
    if (!node.is_header())
      return add_block(flow, node, depth);
    const Construct construct{new_block(), new_block()};
    connect(flow, node.start = new_block());
    constructs_[node.start] = construct;
    add_sequence(flow, add_block(flow, node, depth + 1), depth + 1);

    connect(flow, construct.latch);
    flow.targets.erase(number_of(node));
    b_.SetInsertPoint(flow.end);
    if (flow.targets.empty()) {
      b_.CreateBr(node.start);
    } else {
      b_.CreateCondBr(is_target(number_of(node)), node.start, construct.merge);
      node.exit.end = construct.merge;
      node.exit.targets.merge(flow.targets);
    }
    flow = close(construct.merge, std::move(node.exit));
    return std::move(node.loop_followers);
  }

  static bool leaves_loop(const Node& from, const Node& to) {
    return &to != from.loop && to.home() != from.loop;
  }

  Targets add_block(Flow& flow, Node& node, unsigned depth) {
    connect(flow, node.block);
    auto* branch = dyn_cast<BranchInst>(node.block->getTerminator());
    if (branch == nullptr) {
      flow = {};
      return {};
    }
    SmallVector<Node*, 2> targets;
    for (const unsigned way : seq(branch->getNumSuccessors()))
      targets.push_back(node_of_[branch->getSuccessor(way)]);
    Value* condition = branch->isConditional() ? branch->getCondition() : nullptr;
    branch->eraseFromParent();
    if (condition == nullptr) {
      jump(flow, node, *targets[0]);
      return std::move(node.followers);
    }
    // What comes after a `break` needs no arm.
    const bool nests =
        depth < max_depth && none_of(targets, [&](Node* to) { return leaves_loop(node, *to); });
    add_selection(flow, condition, [&](Flow& arm, unsigned way) {
      const unsigned number = number_of(*targets[way]);
      if (nests && targets[way]->has_one_way_in && node.followers.erase(number) != 0)
        add_sequence(arm, {number}, depth + 1);
      else
        jump(arm, node, *targets[way]);
    });
    return std::move(node.followers);
  }

  void jump(Flow& flow, const Node& from, const Node& to) {
    b_.SetInsertPoint(flow.end);
    b_.CreateStore(b_.getInt32(number_of(to)), target_);
    flow.targets = {number_of(to)};
    if (leaves_loop(from, to) && !from.loop->takes_lock)
      join(flow, constructs_[from.loop->start].merge, from.loop->exit);
  }

  void demote(PHINode& phi) {
    BasicBlock* block = phi.getParent();
    if (AllocaInst* variable = DemotePHIToStack(&phi)) {
      variables_.push_back(variable);
      read_in_[variable] = block;
    }
  }

  // Tests of the target make ways that are never taken, on which a value may be missing.
  void restore_values() {
    DominatorTree dominators(function_);
    for (Instruction* value : all_of_kind<Instruction>(function_))
      if (any_of(value->uses(), [&](const Use& use) { return !dominators.dominates(value, use); }))
        variables_.push_back(DemoteRegToStack(*value));

    // No variable but a header's own is carried round a loop that sets it.
    for (AllocaInst* variable : drop_begin(variables_)) {
      SmallSetVector<Node*, 4> loops;
      for (User* user : variable->users())
        if (const auto* store = dyn_cast<StoreInst>(user))
          for (Node* loop = node_of_[store->getParent()]->loop; loop != nullptr; loop = loop->outer)
            loops.insert(loop);
      for (Node* loop : loops) {
        b_.SetInsertPoint(loop->start->getTerminator());
        if (loop->block != read_in_.lookup(variable))
          b_.CreateStore(PoisonValue::get(variable->getAllocatedType()), variable);
      }
    }
    PromoteMemToReg(variables_, dominators);
  }

  Function& function_;
  IRBuilder<> b_;
  std::vector<Node> nodes_;
  DenseMap<const BasicBlock*, Node*> node_of_;
  Constructs constructs_;
  AllocaInst* target_ = nullptr;
  std::vector<AllocaInst*> variables_;         // The target is the first.
  DenseMap<AllocaInst*, BasicBlock*> read_in_; // Of those that were phis.
};

} // namespace

Constructs structure(Function& function, Optimizer& optimizer) {
  removeUnreachableBlocks(function);
  make_reducible(function, optimizer);
  for (UnreachableInst* end : all_of_kind<UnreachableInst>(function))
    ReplaceInstWithInst(end, ReturnInst::Create(function.getContext()));
  optimizer.run(function, "mergereturn");
  // What comes before these in their block may be the release of a lock.
  if (any_of(instructions(function), tries_lock))
    for (Instruction* instruction : all_of_kind<Instruction>(function))
      if (is_for_all(*instruction))
        SplitBlock(instruction->getParent(), instruction);
  return Structurer(function).run();
}

} // namespace tenon::compiler::spirv
