#include "compiler/targets/cpu/cost_model.h"

#include <llvm/Analysis/ScalarEvolution.h>

#include "compiler/primitives.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/cpu/regions.h"
#include "compiler/targets/cpu/slice.h"
#include "compiler/targets/cpu/vectorizer/access_costs.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr uint64_t private_cache_bytes = 16 << 10; // Half of a first-level cache.
constexpr uint64_t max_vector_instructions = 4000; // About what the instruction caches hold.
constexpr uint64_t max_draft_instructions = 40;
constexpr uint64_t max_generic_instructions = 200;
constexpr unsigned least_long_kernel = 300;
constexpr double max_brief_steps_per_instruction = 8;
constexpr double assumed_trips = 10;
constexpr double shared_line_cost = 100; // Taking a counter from another core's cache.
constexpr double chained_load_cost = 24; // A second-level cache hit, or a mispredicted branch.

unsigned registers_for(const Value& value) {
  unsigned count = 0;
  for (Type* leaf : leaf_types(value.getType()))
    count += leaf->isPointerTy() || leaf->getScalarSizeInBits() > 32 ? 2 : 1;
  return count;
}

unsigned own_registers_for(const Type& type, const VectorUnit& unit) {
  return divide_up(type.getPrimitiveSizeInBits().getFixedValue(), uint64_t{32} * unit.lanes);
}

bool is_free(const Instruction& instruction) {
  return isa<PHINode, GetElementPtrInst, SExtInst, ZExtInst, TruncInst, BitCastInst, FreezeInst>(
      instruction);
}

// Whether the load's address comes from what it loaded in the loop's last round, as in a search or
// a walk down a tree. One work-item then waits for each load, while lanes wait together.
bool is_chained(const Instruction& load, const Loop& loop, const DominatorTree& dominators) {
  return is_contained(sources_in_loop(*getLoadStorePointerOperand(&load), loop, dominators), &load);
}

// In instructions for one vector of work-items.
class Estimate {
public:
  Estimate(const ShapeAnalysis& shapes, const VectorUnit& unit, unsigned lanes)
      : shapes_(shapes), unit_(unit), lanes_(lanes) {
    for (const BasicBlock* block : shapes.blocks()) {
      if (reports_fault(*block))
        continue;
      const Loop* loop = shapes.loops().getLoopFor(block);
      const double runs = std::pow(assumed_trips, shapes.loops().getLoopDepth(block));
      const double waste = idle_lane_factor(*block);
      for (const Instruction& instruction : *block) {
        if (is_free(instruction))
          continue;
        // Outside loops, uniform work moves out of the loop over work-items.
        if (loop == nullptr && is_uniform(instruction))
          continue;
        scalar += runs * lanes * members(instruction);
        if (loop != nullptr && isa<LoadInst>(instruction) && !is_uniform(instruction) &&
            is_chained(instruction, *loop, shapes.dominators()))
          scalar += runs * lanes * chained_load_cost;
        if (is_combinable_atomic(instruction, shapes) &&
            is_seen_by_other_threads(*accessed_pointer(instruction)))
          scalar += runs * (lanes - 1) * shared_line_cost;
        vector += runs * waste * vector_cost(instruction);
        size += shapes.shape(&instruction).is_affine() ? 0 : members(instruction);
        if (isa<LoadInst>(instruction) && members(instruction) > 1 && !is_uniform(instruction))
          columns += members(instruction);
      }
    }
  }

  double scalar = 0;
  double vector = 0;
  uint64_t size = 0;    // Of the code, for each part.
  uint64_t columns = 0; // Loaded from rows. The back end tends to load them all before it uses any.

private:
  static unsigned members(const Instruction& instruction) {
    return isa<LoadInst, StoreInst>(instruction) ? leaf_types(getLoadStoreType(&instruction)).size()
                                                 : 1;
  }

  bool is_uniform(const Instruction& instruction) const {
    return all_of(instruction.operand_values(),
                  [this](const Value* value) { return shapes_.shape(value).is_uniform(); });
  }

  // A loop runs until its slowest lane is done, unless its counts follow the ids.
  double idle_lane_factor(const BasicBlock& block) const {
    for (const Loop* loop = shapes_.loops().getLoopFor(&block); loop != nullptr;
         loop = loop->getParentLoop()) {
      SmallVector<BasicBlock*> exiting;
      loop->getExitingBlocks(exiting);
      for (const BasicBlock* exit : exiting)
        if (shapes_.shape(cast<BranchInst>(exit->getTerminator())->getCondition()).is_varying())
          return 2;
    }
    return 1;
  }

  double vector_cost(const Instruction& instruction) const {
    const Value* pointer = accessed_pointer(instruction);
    if (pointer != nullptr && !instruction.isAtomic())
      return access_cost(instruction, shapes_.shape(pointer));
    if (pointer != nullptr)
      return shapes_.shape(pointer).is_uniform() ? 8 : 2.5 * lanes_;
    if (isa<ExtractElementInst, InsertElementInst>(instruction))
      return 0;
    if (instruction.getType()->isVoidTy() || shapes_.shape(&instruction).is_affine())
      return 1;
    const bool is_long = instruction.getType()->isIntegerTy(64);
    if ((isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction)) ||
        (is_long && instruction.isIntDivRem()))
      return 2.5 * lanes_;
    return is_long && instruction.getOpcode() == Instruction::Mul ? 8 : registers_for(instruction);
  }

  double access_cost(const Instruction& access, Shape address) const {
    const auto bytes = accessed_bytes(access);
    if (address.is_flat() ||
        (address.is_affine() && address.stride == bytes && members(access) == 1))
      return 1;
    const double pieces = static_cast<double>(divide_up(bytes, 16));
    if (address.is_affine())
      return 1.5 * lanes_ * pieces;
    const bool has_gather = isa<LoadInst>(access) && unit_.has_fast_gather && members(access) == 1;
    return (has_gather ? 1.5 : 3) * lanes_ * pieces;
  }

  const ShapeAnalysis& shapes_;
  const VectorUnit& unit_;
  unsigned lanes_;
};

// The most vector registers that one part keeps busy, in the deepest loops. Values from outside
// those are left out: they can be read from memory at little cost.
unsigned register_pressure(const ShapeAnalysis& shapes,
                           function_ref<unsigned(const Value&)> registers = registers_for) {
  unsigned deepest = 0;
  for (const BasicBlock* block : shapes.blocks())
    deepest = std::max(deepest, shapes.loops().getLoopDepth(block));
  DenseMap<const Instruction*, size_t> position;
  std::vector<const Instruction*> order;
  for (const BasicBlock* block : shapes.blocks()) {
    if (shapes.loops().getLoopDepth(block) != deepest)
      continue;
    for (const Instruction& instruction : *block) {
      position[&instruction] = order.size();
      order.push_back(&instruction);
    }
  }

  std::vector<unsigned> freed(order.size());
  unsigned live = 0;
  unsigned most = 0;
  for (const auto [index, value] : enumerate(order)) {
    live -= freed[index];
    if (!shapes.shape(value).is_varying() || isa<ExtractElementInst>(value))
      continue;
    size_t end = index;
    for (const Use& use : value->uses()) {
      const auto* phi = dyn_cast<PHINode>(use.getUser());
      end =
          std::max(end, position.lookup(phi != nullptr ? phi->getIncomingBlock(use)->getTerminator()
                                                       : cast<Instruction>(use.getUser())));
    }
    if (end > index) {
      live += registers(*value);
      freed[end] += registers(*value);
    }
    most = std::max(most, live);
  }
  // A divergent loop also carries its mask, and what its finished lanes leave behind.
  const bool is_divergent = any_of(order, [&](const Instruction* each) {
    return shapes.is_divergent(shapes.loops().getLoopFor(each->getParent()));
  });
  return most + (is_divergent ? 2 : 0);
}

} // namespace

Width widest(const VectorUnit& unit, const GroupLayout& group, uint64_t private_bytes,
             unsigned requested) {
  if (group.lock_step != 0)
    requested = group.lock_step;
  const uint64_t row = group.row_length() != 0 ? group.row_length() : max_width;
  if (requested == 1 || (requested == 0 && row == 1))
    return {};
  if (requested != 0)
    return {std::min(unit.lanes, requested), std::max(1U, requested / unit.lanes)};
  Width width{unit.lanes, std::min(max_parts, max_width / unit.lanes)};
  const auto is_too_wide = [&] {
    return width.total() > row || width.total() * private_bytes > private_cache_bytes;
  };
  while (width.parts > 1 && is_too_wide())
    width.parts /= 2;
  while (width.lanes > 4 && width.lanes / 2 >= row)
    width.lanes /= 2;
  return width;
}

bool prefers_own_vectors(Function& item, const VectorUnit& unit) {
  const DominatorTree dominators(item);
  const LoopInfo loops(dominators);
  double own = 2; // Instructions for each work-item, starting with the loop over them.
  double across = 0;
  double own_size = 0;
  double size_across = 0;
  for (const Instruction& instruction : instructions(item)) {
    const Value* pointer = getLoadStorePointerOperand(&instruction);
    Type* type = pointer != nullptr ? getLoadStoreType(&instruction) : instruction.getType();
    if (!type->isVectorTy() && is_free(instruction))
      continue;
    const uint64_t bits = type->isVectorTy() ? type->getPrimitiveSizeInBits().getFixedValue() : 32;
    const auto members = static_cast<double>(type->isVectorTy() ? leaf_types(type).size() : 1);
    const double registers = type->isVectorTy() ? own_registers_for(*type, unit) : 1;
    own_size += registers;
    size_across += members;
    const unsigned depth = loops.getLoopDepth(instruction.getParent());
    const double runs = std::pow(assumed_trips, depth);
    // Within a loop, one work-item's instructions mostly wait for each other. Outside, its index
    // arithmetic and wide loads run beside the vector units' work.
    const double weight_outside =
        type->isIntegerTy() || (isa<LoadInst>(instruction) && bits >= 128) ? 0.5 : 1;
    own += runs * (depth != 0 ? 2 : weight_outside) * registers;
    if (pointer != nullptr && type->isVectorTy() && !isa<AllocaInst>(getUnderlyingObject(pointer)))
      across += runs * ((2 * static_cast<double>(divide_up(bits, 128))) +
                        (type->getScalarSizeInBits() < 32 ? 2 * members / unit.lanes : 0));
    else if (!isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst, PHINode>(instruction))
      across += runs * members * (type->getScalarSizeInBits() > 32 ? 2 : 1) / unit.lanes;
  }
  // Broken into scalars, long code in wide vectors would fit neither registers nor caches.
  return own < across ||
         (size_across > max_vector_instructions && size_across > unit.lanes / 2.0 * own_size);
}

double estimated_cost(const ShapeAnalysis& shapes, const VectorUnit& unit) {
  const Estimate estimate(shapes, unit, unit.lanes);
  return std::min(estimate.scalar, estimate.vector);
}

unsigned choose_parts(const ShapeAnalysis& shapes, const VectorUnit& unit, Width widest) {
  const Estimate estimate(shapes, unit, widest.lanes);
  if (estimate.vector > estimate.scalar)
    return 0;
  // Some spilling is cheaper than a stalled pipeline.
  const unsigned budget = unit.registers * 3 / 2;
  const unsigned pressure = register_pressure(shapes);
  const uint64_t period = shapes.guard_period();
  unsigned parts = widest.parts;
  while (parts > 1 && (parts * pressure > budget || parts * estimate.columns > 2 * unit.registers ||
                       parts * estimate.size > max_vector_instructions ||
                       (period != 0 && uint64_t{parts} * widest.lanes > period)))
    parts /= 2;
  return parts;
}

unsigned choose_interleaving(const ShapeAnalysis& shapes, const VectorUnit& unit, unsigned most) {
  if (shapes.loops().empty() ||
      any_of(shapes.loops(), [&](const Loop* loop) { return shapes.is_divergent(loop); }))
    return 1;
  const unsigned pressure = register_pressure(shapes, [&](const Value& value) {
    return value.getType()->isVectorTy() ? own_registers_for(*value.getType(), unit) : 0;
  });
  const uint64_t size = shapes.function().getInstructionCount();
  while (most > 1 &&
         (most * pressure > unit.registers * 3 / 2 || most * size > 2 * max_vector_instructions))
    most /= 2;
  return most;
}

unsigned choose_stacked_parts(const ShapeAnalysis& stacked, const VectorUnit& unit, Width widest,
                              unsigned rows) {
  const unsigned pressure = register_pressure(stacked);
  unsigned parts = choose_parts(stacked, unit, widest);
  while (parts * pressure > unit.registers || parts * rows > unit.registers / 2)
    parts /= 2;
  return parts;
}

bool is_long_but_brief(Function& item, FunctionAnalysisManager& analyses) {
  if (item.getInstructionCount() < least_long_kernel || is_irreducible(item))
    return false;
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(item);
  ScalarEvolution& evolution = analyses.getResult<ScalarEvolutionAnalysis>(item);
  double most_steps = 0;
  for (const BasicBlock& block : item) {
    auto steps = static_cast<double>(block.size());
    for (const Loop* loop = loops.getLoopFor(&block); loop != nullptr;
         loop = loop->getParentLoop()) {
      const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
      if (trips == 0)
        return false;
      steps *= trips;
    }
    most_steps += steps;
  }
  return most_steps <= max_brief_steps_per_instruction * item.getInstructionCount();
}

bool affords_two_forms(const ShapeAnalysis& shapes, const abi::Variant& variant) {
  const uint64_t size = shapes.function().getInstructionCount();
  if (variant.is_draft)
    return size <= max_draft_instructions;
  // A binary holds generic code for every kernel, and most of it never runs.
  return size <=
         (variant == abi::Variant{} ? max_generic_instructions : 2 * max_vector_instructions);
}

} // namespace tenon::compiler::cpu
