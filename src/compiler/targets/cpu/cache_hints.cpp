#include "compiler/targets/cpu/cache_hints.h"

#include "compiler/ir.h"
#include "compiler/targets/cpu/slice.h"
#include "compiler/targets/cpu/vectorizer/access_costs.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr unsigned rounds_ahead = 4;
constexpr unsigned tiles_ahead = 2;
constexpr int64_t least_row_bytes = 16;
constexpr unsigned max_depth = 8;
constexpr size_t max_prefetches = 8; // More streams than this keep the memory busy anyway.

using Replacements = DenseMap<Value*, Value*>;

// The value with some of its inputs replaced. What is not cheap arithmetic is taken as it is, which
// at worst fetches the wrong line.
Value* rebuild(IRBuilder<>& b, Value* value, Replacements& replaced, unsigned depth = 0) {
  if (Value* known = replaced.lookup(value))
    return known;
  auto* source = dyn_cast<Instruction>(value);
  if (source == nullptr || depth == max_depth || !is_cheap_arithmetic(*source))
    return value;
  SmallVector<Value*> operands;
  for (Value* operand : source->operands())
    operands.push_back(rebuild(b, operand, replaced, depth + 1));
  if (equal(operands, source->operand_values()))
    return replaced[value] = value;
  Instruction* copy = source->clone();
  for (const auto [index, operand] : enumerate(operands))
    copy->setOperand(index, operand);
  return replaced[value] = b.Insert(copy);
}

// Counters that start at an id and advance by a uniform step.
Replacements later_round(IRBuilder<>& b, const Loop& loop, const ShapeAnalysis& shapes) {
  Replacements replaced;
  for (PHINode& counter : loop.getHeader()->phis()) {
    BinaryOperator* advance = nullptr;
    Value* start = nullptr;
    Value* step = nullptr;
    if (shapes.shape(&counter).stride != 0 &&
        matchSimpleRecurrence(&counter, advance, start, step) &&
        advance->getOpcode() == Instruction::Add && loop.isLoopInvariant(step))
      replaced[&counter] = b.CreateNSWAdd(
          &counter, b.CreateMul(step, ConstantInt::get(step->getType(), rounds_ahead)));
  }
  return replaced;
}

// The same for a loop round a barrier, whose counter the group keeps once.
Replacements later_shared_round(IRBuilder<>& b, const ShapeAnalysis& region) {
  using namespace PatternMatch;
  const auto place_in = [&](Implicit state, Value* pointer) {
    int64_t offset = 0;
    const Value* base =
        GetPointerBaseWithConstantOffset(pointer, offset, region.function().getDataLayout());
    return base == implicit(region.function(), state) ? offset : -1;
  };
  Replacements replaced;
  for (Instruction& store : instructions(region.function())) {
    Value* from = nullptr;
    Value* to = nullptr;
    Value* step = nullptr;
    Instruction* next = nullptr;
    if (match(&store, m_Store(m_Instruction(next), m_Value(to))) &&
        match(next, m_Add(m_Load(m_Value(from)), m_Value(step))) &&
        place_in(Implicit::SharedIn, from) > 0 &&
        place_in(Implicit::SharedIn, from) == place_in(Implicit::SharedOut, to) &&
        region.dominators().dominates(next, &*b.GetInsertPoint()))
      replaced[next] =
          b.CreateNSWAdd(next, b.CreateMul(step, ConstantInt::get(step->getType(), tiles_ahead)));
  }
  return replaced;
}

Replacements next_group(IRBuilder<>& b, const Function& region, const GroupLayout& group) {
  Replacements replaced;
  for (const auto [which, step] :
       {std::pair(Implicit::GroupId, uint64_t{1}), {Implicit::Origin, group.size[0]}}) {
    Value* now = implicit(region, which);
    replaced[now] = b.CreateNSWAdd(now, ConstantInt::get(now->getType(), step));
  }
  return replaced;
}

} // namespace

bool add_prefetches(const ShapeAnalysis& region, const GroupLayout& group) {
  const unsigned size_before = region.function().getInstructionCount();
  const auto is_dense = [&](const Instruction& access) {
    return region.shape(getLoadStorePointerOperand(&access)).stride == accessed_bytes(access);
  };
  SmallVector<Instruction*> runs;
  for (Instruction& access : instructions(region.function()))
    if (isa<LoadInst, StoreInst>(access) &&
        getLoadStoreAddressSpace(&access) == number_of(abi::AddressSpace::Global) &&
        (is_dense(access) || accessed_bytes(access) >= least_row_bytes))
      runs.push_back(&access);
  if (runs.size() > max_prefetches)
    return false;

  for (Instruction* access : runs) {
    IRBuilder<> b(access);
    const Loop* loop = region.loops().getLoopFor(access->getParent());
    Replacements replaced = later_shared_round(b, region);
    if (replaced.empty() && !is_dense(*access))
      continue;
    if (replaced.empty() && loop != nullptr && region.is_divergent(loop))
      replaced = later_round(b, *loop, region);
    if (replaced.empty() && group.row_length() != 0 && !group.is_flat &&
        group.lane_dimension == 0 && group.size[1] > 1)
      replaced = next_group(b, region.function(), group);

    Value* pointer = getLoadStorePointerOperand(access);
    if (Value* ahead = rebuild(b, pointer, replaced); ahead != pointer)
      b.CreateIntrinsic(Intrinsic::prefetch, {ahead->getType()},
                        {ahead, b.getInt32(0), b.getInt32(3), b.getInt32(1)});
  }
  return region.function().getInstructionCount() != size_before;
}

void mark_streamed_stores(const ShapeAnalysis& region) {
  // Even a releasing store would overtake them.
  if (any_of(instructions(region.function()),
             [](const Instruction& each) { return each.isAtomic() || each.isVolatile(); }))
    return;
  SmallPtrSet<const Value*, 8> read;
  for (const Instruction& access : instructions(region.function()))
    if (const Value* pointer = accessed_pointer(access);
        pointer != nullptr && !isa<StoreInst>(access))
      read.insert(getUnderlyingObject(pointer));
  for (Instruction& access : instructions(region.function())) {
    if (!isa<StoreInst>(access) || region.loops().getLoopFor(access.getParent()) != nullptr)
      continue;
    const Value* buffer = getUnderlyingObject(accessed_pointer(access));
    if (isa<Argument>(buffer) && is_seen_by_other_threads(*buffer) && !read.contains(buffer))
      access.setMetadata(streamed_metadata, MDNode::get(access.getContext(), {}));
  }
}

} // namespace tenon::compiler::cpu
