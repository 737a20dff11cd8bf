// Each region whose branch differs between the copies becomes a call of a function. What remains
// has one control flow for all, so each instruction that differs is simply repeated, and the calls
// are inlined again. A guard's region also stays in place, for when all take the usual way.
#include "compiler/targets/common/gpu/jam.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/ir.h"
#include "compiler/primitives.h"

namespace tenon::compiler::gpu {

using namespace llvm;
using namespace PatternMatch;

namespace {

constexpr StringLiteral copy_marker = "tenon.copy";
constexpr StringLiteral all_marker = "tenon.all"; // Whether a condition holds in all copies.

// The analysis is repeated for each region.
constexpr size_t max_regions = 64;
// Each doubles the code inside it.
constexpr unsigned max_guards = 4;

CallInst* call_marker(IRBuilderBase& b, StringRef name, Value* argument) {
  Type* type = argument->getType();
  CallInst* call = b.CreateCall(
      b.GetInsertBlock()->getModule()->getOrInsertFunction(name, type, type), argument);
  call->setDoesNotAccessMemory();
  if (name != copy_marker)
    call->addFnAttr(Attribute::get(b.getContext(), uniform_attribute));
  return call;
}

SmallVector<CallInst*> calls_of(Function& function, StringRef marker) {
  SmallVector<CallInst*> calls = all_of_kind<CallInst>(function);
  erase_if(calls, [&](CallInst* call) { return call->getCalledOperand()->getName() != marker; });
  return calls;
}

unsigned dimension_of(const CallInst& copy) {
  return constant_argument(copy, 0);
}

Spread::Seeds seeds_of(Function& function) {
  Spread::Seeds seeds;
  for (CallInst* call : calls_of(function, copy_marker))
    seeds.emplace_back(call, 1U << dimension_of(*call));
  return seeds;
}

bool has_barrier(const Region& region) {
  return any_of(region.blocks, [](const BasicBlock* block) { return any_of(*block, is_meeting); });
}

bool depends_on_data(const Instruction& condition, const Spread& spread) {
  SetVector<const Instruction*> slice;
  slice.insert(&condition);
  for (size_t index = 0; index < slice.size(); ++index) {
    const Instruction* step = slice[index];
    if (step->mayReadFromMemory() || step->getType()->isFPOrFPVectorTy())
      return true;
    for (const Value* operand : step->operands())
      if (spread.of(operand) != 0)
        slice.insert(cast<Instruction>(operand));
  }
  return false;
}

void inline_call(CallInst& call) {
  InlineFunctionInfo info;
  InlineFunction(call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
}

CallInst& outline(const Region& region) {
  Function& function = *region.head->getParent();
  SmallVector<BasicBlock*> blocks{SplitBlock(region.head, region.head->getTerminator())};
  append_range(blocks, region.blocks);
  Function* outlined =
      CodeExtractor(blocks).extractCodeRegion(CodeExtractorAnalysisCache(function));
  for (LifetimeIntrinsic* marker : all_of_kind<LifetimeIntrinsic>(function))
    marker->eraseFromParent();
  return *cast<CallInst>(outlined->user_back());
}

// The call is left for when some copy goes the other way.
void add_usual_way(CallInst& call, Value* condition, bool usual) {
  IRBuilder<> b(&call);
  Value* all = call_marker(b, all_marker, usual ? condition : b.CreateNot(condition));
  Instruction* together = nullptr;
  Instruction* apart = nullptr;
  SplitBlockAndInsertIfThenElse(all, call.getIterator(), &together, &apart,
                                MDBuilder(b.getContext()).createLikelyBranchWeights());
  b.SetInsertPoint(together);
  CallInst* shared = b.Insert(cast<CallInst>(call.clone()));
  shared->replaceUsesOfWith(condition, b.getInt1(usual));
  inline_call(*shared);
  call.moveBefore(apart->getIterator());
  call.addFnAttr(Attribute::Cold);
}

// Returns the functions that it made.
SmallVector<Function*> outline_regions(Function& function) {
  SmallVector<Function*> outlined;
  EliminateUnreachableBlocks(function);
  for (unsigned guards = 0;;) {
    const Spread spread(function, seeds_of(function));
    if (spread.regions().empty())
      return outlined;
    // The largest lies in no other.
    const Region& region = *max_element(spread.regions(), [](const Region& a, const Region& b) {
      return a.blocks.size() < b.blocks.size();
    });
    if (has_barrier(region))
      reportFatalInternalError("the work-items of a thread would take turns at a barrier");
    const std::optional<unsigned> way = usual_way(region, spread);
    Value* condition = way ? cast<BranchInst>(region.branch)->getCondition() : nullptr;
    CallInst& call = outline(region);
    outlined.push_back(call.getCalledFunction());
    if (way && guards++ < max_guards)
      add_usual_way(call, condition, *way == 0);
  }
}

class Repeater {
public:
  Repeater(Function& function, const abi::Extent& counts)
      : function_(function), spread_(function, seeds_of(function)), counts_(counts),
        total_(abi::product(counts)) {}

  void run() {
    const SmallVector<CallInst*> numbers = calls_of(function_, copy_marker);
    for (CallInst* number : numbers)
      for (const unsigned copy : seq(total_))
        copies_[number].push_back(
            ConstantInt::get(number->getType(), position_of(copy, dimension_of(*number))));

    SmallVector<Instruction*> repeated;
    SmallVector<CallInst*> rare;
    for (Instruction& instruction : instructions(function_)) {
      if (spread_.of(&instruction) == 0 || copies_.contains(&instruction))
        continue;
      if (is_rare_region(instruction))
        rare.push_back(cast<CallInst>(&instruction));
      else
        repeated.push_back(&instruction);
    }
    for (Instruction* instruction : repeated)
      repeat(*instruction);
    for (Instruction* instruction : repeated)
      connect(*instruction);
    for (CallInst* call : rare)
      repeat_in_loop(*call);
    for (CallInst* question : calls_of(function_, all_marker)) {
      IRBuilder<> b(question);
      replace(*question, in_all(b, question->getArgOperand(0)));
    }
    for (CallInst* number : numbers)
      replace(*number, copies_[number].front());
  }

private:
  unsigned stride_of(unsigned dimension) const {
    return dimension == 0 ? 1 : counts_[dimension - 1] * stride_of(dimension - 1);
  }

  unsigned position_of(unsigned copy, unsigned dimension) const {
    return copy / stride_of(dimension) % counts_[dimension];
  }

  // The first copy that has the same value.
  unsigned source_of(const Value& value, unsigned copy) const {
    for (const unsigned dimension : seq(3U))
      if ((spread_.of(&value) >> dimension & 1) == 0)
        copy -= position_of(copy, dimension) * stride_of(dimension);
    return copy;
  }

  Value* in_copy(Value* value, unsigned copy) const {
    const auto found = copies_.find(value);
    return found != copies_.end() ? found->second[copy] : value;
  }

  // A loop that chose between private variables would keep them out of registers.
  static bool is_rare_region(const Instruction& instruction) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    return call != nullptr && call->hasFnAttr(Attribute::Cold) && call->getType()->isVoidTy() &&
           none_of(call->args(), IsaPred<AllocaInst>);
  }

  void repeat(Instruction& instruction) {
    SmallVector<Value*, 8>& copies = copies_[&instruction];
    copies.push_back(&instruction);
    Instruction* last = &instruction;
    for (const unsigned copy : seq(1U, total_)) {
      if (const unsigned source = source_of(instruction, copy); source != copy) {
        copies.push_back(copies[source]);
        continue;
      }
      Instruction* clone = instruction.clone();
      clone->insertAfter(last->getIterator());
      copies.push_back(last = clone);
    }
  }

  void connect(Instruction& instruction) const {
    for (const unsigned copy : seq(1U, total_))
      if (source_of(instruction, copy) == copy)
        for (Use& operand : cast<Instruction>(in_copy(&instruction, copy))->operands())
          operand = in_copy(operand, copy);
  }

  void repeat_in_loop(CallInst& call) const {
    const auto sources =
        filter_to_vector(seq(total_), [&](unsigned copy) { return source_of(call, copy) == copy; });
    IRBuilder<> b(&call);
    const auto [body, turn] =
        SplitBlockAndInsertSimpleForLoop(b.getInt32(sources.size()), call.getIterator());
    call.moveBefore(body->getIterator());
    b.SetInsertPoint(&call);
    for (Use& argument : call.args()) {
      Value* const original = argument;
      for (const auto [index, copy] : enumerate(sources))
        if (Value* value = in_copy(original, copy); value != original)
          argument = b.CreateSelect(b.CreateICmpEQ(turn, b.getInt32(index)), value, argument);
    }
    LLVMContext& context = b.getContext();
    MDNode* rolled = MDNode::getDistinct(
        context,
        {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
    rolled->replaceOperandWith(0, rolled);
    call.getParent()->getTerminator()->setMetadata(LLVMContext::MD_loop, rolled);
  }

  // The parts of a conjunction often differ along only one dimension each.
  Value* in_all(IRBuilder<>& b, Value* condition) const {
    Value* first = nullptr;
    Value* second = nullptr;
    if (match(condition, m_LogicalAnd(m_Value(first), m_Value(second)))) {
      first = in_all(b, first);
      return b.CreateLogicalAnd(first, in_all(b, second));
    }
    Value* all = condition;
    for (const unsigned copy : seq(1U, total_))
      if (source_of(*condition, copy) == copy)
        all = b.CreateAnd(all, in_copy(condition, copy));
    return all;
  }

  Function& function_;
  const Spread spread_;
  const abi::Extent counts_;
  const unsigned total_;
  DenseMap<const Value*, SmallVector<Value*, 8>> copies_; // The first is the value itself.
};

} // namespace

Value* copy_number(IRBuilderBase& builder, unsigned dimension) {
  return call_marker(builder, copy_marker, builder.getInt32(dimension));
}

bool can_jam(Function& function, const Spread& spread, Axes axes) {
  const auto stands_alone = [&](const Instruction& instruction) {
    return instruction.isAtomic() || instruction.isVolatile() ||
           isa<UnreachableInst>(instruction) || sub_group_primitive_called_by(instruction);
  };
  const auto can_take_turns = [&](const Region& region) {
    return region.exit != nullptr &&
           ((spread.of(region.branch) & axes) == 0 || !has_barrier(region));
  };
  return none_of(instructions(function), stands_alone) && spread.regions().size() <= max_regions &&
         all_of(spread.regions(), can_take_turns);
}

std::optional<unsigned> usual_way(const Region& region, const Spread& spread) {
  const auto* branch = dyn_cast<BranchInst>(region.branch);
  if (branch == nullptr || branch->getParent() != region.head ||
      depends_on_data(*cast<Instruction>(branch->getCondition()), spread))
    return std::nullopt;
  std::array<size_t, 2> sizes{};
  std::array<unsigned, 2> loads{};
  std::array<unsigned, 2> accesses{};
  for (const unsigned way : seq(2U)) {
    for (const BasicBlock* block : region.blocks_on(way)) {
      sizes[way] += block->size();
      for (const Instruction& instruction : *block) {
        const Value* pointer = getLoadStorePointerOperand(&instruction);
        if (pointer == nullptr || space_of(*pointer) == abi::AddressSpace::Local)
          continue;
        ++accesses[way];
        loads[way] += isa<LoadInst>(instruction) ? 1 : 0;
      }
    }
  }
  uint64_t taken = sizes[0];
  uint64_t other = sizes[1];
  extractBranchWeights(*branch, taken, other);
  const unsigned way = taken >= other ? 0 : 1;
  // A lone access becomes a predicated instruction, which waits for nothing.
  return loads[way] != 0 && accesses[way] > 1 ? std::optional(way) : std::nullopt;
}

void jam(Function& function, const abi::Extent& counts) {
  const SmallVector<Function*> outlined = outline_regions(function);
  Repeater(function, counts).run();
  // A later region may hold an earlier one.
  for (Function* region : reverse(outlined)) {
    for (User* user : to_vector(region->users()))
      inline_call(*cast<CallInst>(user));
    region->eraseFromParent();
  }
  // Those that remain of these are in code that one copy runs alone.
  for (CallInst* question : calls_of(function, all_marker))
    replace(*question, question->getArgOperand(0));
}

} // namespace tenon::compiler::gpu
