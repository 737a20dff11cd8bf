#include "compiler/targets/cpu/row_stack.h"

#include "compiler/targets/cpu/vectorizer/access_costs.h"
#include "compiler/targets/cpu/vectorizer/vectorize.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr std::array private_blocks{Implicit::PrivateBlock, Implicit::InterleavedBlock};

std::optional<Shape> between_rows(const Value& value) {
  const auto* argument = dyn_cast<Argument>(&value);
  if (argument == nullptr)
    return std::nullopt;
  const Function& region = *argument->getParent();
  if (argument == implicit(region, Implicit::Position, 1))
    return Shape::strided(1);
  const bool is_own =
      any_of(private_blocks, [&](Implicit block) { return argument == implicit(region, block); });
  return is_own ? Shape::varying() : Shape::uniform();
}

// What stands for the first row's values in another row.
using Twins = DenseMap<Value*, Value*>;

Twins parameters_of_row(Function& stacked, unsigned row, uint64_t private_row_bytes) {
  IRBuilder<> b(&stacked.getEntryBlock(), stacked.getEntryBlock().begin());
  Value* position = implicit(stacked, Implicit::Position, 1);
  Twins twins{{position, b.CreateAdd(position, b.getInt32(row), "", true, true)}};
  for (const Implicit block : private_blocks)
    twins[implicit(stacked, block)] =
        b.CreatePtrAdd(implicit(stacked, block), b.getInt64(row * private_row_bytes));
  return twins;
}

} // namespace

RowStack::RowStack(Function& region) : across_rows_(region, between_rows, 1) {}

bool RowStack::differs(const Instruction& instruction) const {
  if (!instruction.getType()->isVoidTy())
    return !across_rows_.shape(&instruction).is_uniform();
  const auto varies = [this](const Value* value) {
    return !across_rows_.shape(value).is_uniform();
  };
  return any_of(instruction.operand_values(), varies) ||
         (isa<CallInst>(instruction) && has_side_effect(instruction));
}

bool RowStack::is_possible() const {
  return none_of(across_rows_.blocks(), [this](const BasicBlock* block) {
    return differs(*block->getTerminator()) && across_rows_.loops().getLoopFor(block) != nullptr;
  });
}

bool RowStack::shares_loads(const ShapeAnalysis& along_row) const {
  return any_of(instructions(along_row.function()), [&](const Instruction& load) {
    return isa<LoadInst>(load) && !differs(load) && !along_row.shape(&load).is_uniform() &&
           along_row.loops().getLoopFor(load.getParent()) != nullptr;
  });
}

bool RowStack::walks_columns(const ShapeAnalysis& along_row) const {
  return any_of(instructions(along_row.function()), [&](const Instruction& access) {
    if (!is_spread(access, along_row))
      return false;
    const Shape shape = across_rows_.shape(getLoadStorePointerOperand(&access));
    return shape.is_affine() && shape.stride == accessed_bytes(access);
  });
}

Function& RowStack::build(unsigned rows, uint64_t private_row_bytes) const {
  ValueToValueMapTy copies;
  Function& stacked = *CloneFunction(&across_rows_.function(), copies);
  SmallVector<std::pair<Instruction*, Shape>> differing;
  for (const Instruction& instruction : instructions(across_rows_.function()))
    if (differs(instruction))
      differing.emplace_back(cast<Instruction>(copies[&instruction]),
                             across_rows_.shape(&instruction));

  for (const unsigned row : reverse(seq(1U, rows))) {
    Twins twins = parameters_of_row(stacked, row, private_row_bytes);
    SmallVector<Instruction*> clones;
    for (const auto& [first, shape] : differing) {
      if (first->isTerminator())
        continue;
      // A plain offset shows which accesses are adjacent.
      if (isa<GetElementPtrInst>(first) && shape.is_affine() && !shape.guarded) {
        IRBuilder<> b(first->getNextNode());
        twins[first] = b.CreatePtrAdd(first, b.getInt64(shape.stride * row));
        continue;
      }
      twins[first] = clones.emplace_back(first->clone());
      clones.back()->insertAfter(first);
    }
    for (Instruction* clone : clones)
      for (Use& operand : clone->operands())
        operand.set(twins.lookup_or(operand, operand));
    for (Instruction* first : make_first_range(differing)) {
      if (auto* branch = dyn_cast<BranchInst>(first)) {
        IRBuilder<> b(branch);
        insist_on(b, b.CreateICmpEQ(branch->getCondition(), twins.at(branch->getCondition())));
      }
    }
  }
  return stacked;
}

} // namespace tenon::compiler::cpu
