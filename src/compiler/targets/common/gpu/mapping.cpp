#include "compiler/targets/common/gpu/mapping.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "abi/gpu_entry.h"
#include "compiler/ir.h"
#include "compiler/targets/common/gpu/jam.h"
#include "compiler/targets/common/gpu/memory.h"

namespace tenon::compiler::gpu {

using namespace llvm;
using abi::product;

namespace {

// Costs are in arithmetic instructions. A thread's own stands for starting it, and for waiting for
// its first loads with nothing else to do.
constexpr double thread_cost = 64;
constexpr double access_cost = 4;
constexpr double barrier_cost = 16;
constexpr double byte_cost = 8; // To or from the GPU's memory.
constexpr uint64_t enough_bytes_in_flight = 32;
constexpr double assumed_trips = 16;
// Twice the work-items must bring the cost of each down to this share.
constexpr double worthwhile = 0.9;

constexpr uint64_t max_items = 16;
constexpr uint64_t max_adjacent_items = 4;
constexpr uint64_t max_instructions = 2500;
constexpr uint64_t max_registers = 128;
// Fewer threads in all leave a large GPU unable to hide its latencies. Blocks of one warp half fill
// it, since a multiprocessor holds at most 32.
constexpr uint64_t least_threads = 96 << 10;
constexpr double lone_warp_penalty = 1.3;
// The warp waits for its slowest lane in each turn.
constexpr double turns_penalty = 1.25;
// Local memory is laid out so that the threads of a row reach different banks.
constexpr uint64_t least_local_row = 8;

constexpr uint64_t shared_thread_tile = 128;
// Neighbours tend to gather from the same lines, which they share if they share a multiprocessor.
constexpr uint64_t gathering_tile = 1024;
constexpr uint64_t max_gathering_instructions = 100;
// A warp is then 8 by 4.
constexpr uint64_t square_row = 8;
constexpr uint64_t stencil_row = 64;
constexpr uint64_t long_row = 128;

bool is_access(const Instruction& instruction) {
  const Value* pointer = getLoadStorePointerOperand(&instruction);
  return pointer != nullptr && space_of(*pointer) != abi::AddressSpace::Private;
}

uint64_t words_of(const Instruction& instruction) {
  Type* type = isa<StoreInst>(instruction) ? getLoadStoreType(&instruction) : instruction.getType();
  return type->isSized() ? divide_up(instruction.getDataLayout().getTypeStoreSize(type), 4) : 0;
}

double cost_of(const Instruction& instruction) {
  if (is_access(instruction))
    return access_cost * static_cast<double>(divide_up(words_of(instruction), 2));
  if (is_meeting(instruction))
    return barrier_cost;
  if (isa<PHINode, CastInst, ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction))
    return 0;
  const auto* vector = dyn_cast<FixedVectorType>(instruction.getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

class Planner {
public:
  Planner(Thread& thread, Optimizer& optimizer)
      : thread_(thread), function_(thread.function()), positions_(thread.positions()),
        spread_(function_, positions_), analyses_(optimizer.fresh_analyses()),
        loops_(analyses_.getResult<LoopAnalysis>(function_)),
        evolution_(analyses_.getResult<ScalarEvolutionAnalysis>(function_)) {
    for (const Region& region : spread_.regions()) {
      const std::optional<unsigned> way = usual_way(region, spread_);
      const SetVector<BasicBlock*> usual = way ? region.blocks_on(*way) : SetVector<BasicBlock*>();
      for (BasicBlock* block : region.blocks) {
        if (!way)
          turns_[block] |= spread_.of(region.branch);
        else if (!usual.contains(block))
          rare_.insert(block);
      }
    }
  }

  Mapping choose() {
    if (const abi::Extent& wanted = thread_.variant().items_per_thread; wanted[0] != 0) {
      const Mapping mapping = mapping_for(wanted);
      return is_possible(mapping) ? mapping : mapping_for({1, 1, 1});
    }
    for (BasicBlock& block : function_)
      for (const unsigned d : seq(2U))
        if (!uses_local_)
          find_shared_loads(block, d);
    Mapping best = mapping_for({1, 1, 1});
    double least = estimate(best).cost;
    if (is_bound_by_memory(least))
      return best;
    for (uint64_t x = 1; x <= max_adjacent_items; x *= 2) {
      for (uint64_t y = 1; x * y <= max_items && y < max_items; y *= 2) {
        const Mapping mapping = mapping_for({x, y, 1});
        if (x * y == 1 || !fills_gpu(mapping) || !is_possible(mapping))
          continue;
        const Estimate guess = estimate(mapping);
        const double cost = guess.cost / std::pow(worthwhile, Log2_64(x * y));
        if (cost < least && guess.instructions <= max_instructions &&
            guess.registers <= max_registers) {
          least = cost;
          best = mapping;
        }
      }
    }
    return best;
  }

private:
  struct Estimate {
    double cost = thread_cost; // Of one work-item.
    uint64_t instructions = 0;
    uint64_t registers = 0;
  };

  Mapping mapping_for(const abi::Extent& items) {
    Mapping mapping{items};
    mapping.is_adjacent[0] = items[0] > 1 && prefers_adjacent(items[0]);
    // Adjacent rows share what a stencil reads. Local memory is laid out for the warps as they are.
    mapping.is_adjacent[1] = mapping.is_adjacent[2] = !uses_local_;
    for (const unsigned d : seq(3U))
      mapping.block[d] = divide_up(thread_.extent()[d], items[d]);
    if (!thread_.abi().uses_groups) {
      uint64_t most = mapping.total_items() > 1 ? shared_thread_tile : abi::gpu_usual_threads;
      if (mapping.total_items() == 1 && gathers_in_loop())
        most = gathering_tile;
      mapping.block =
          abi::gpu_tile(mapping.block, abi::gpu_block_threads(mapping.block, most), row_length());
    }
    return mapping;
  }

  bool is_possible(const Mapping& mapping) const {
    Axes axes = 0;
    for (const unsigned d : seq(3U)) {
      const uint64_t items = mapping.items[d];
      if (items == 0 || items > thread_.extent()[d] ||
          (thread_.abi().uses_groups && thread_.extent()[d] % items != 0))
        return false;
      axes |= items > 1 ? 1U << d : 0;
    }
    return mapping.total_items() <= 4 * max_items && can_jam(function_, spread_, axes);
  }

  bool fills_gpu(const Mapping& mapping) const {
    const bool keeps_rows =
        mapping.items[0] == 1 || mapping.block[0] % abi::gpu_warp_size == 0 ||
        (mapping.is_adjacent[0] && (!uses_local_ || mapping.block[0] >= least_local_row));
    return product(thread_.variant().global_size) / mapping.total_items() >= least_threads &&
           product(mapping.block) % abi::gpu_warp_size == 0 && keeps_rows;
  }

  Estimate estimate(const Mapping& mapping) {
    Estimate result;
    for (BasicBlock& block : function_) {
      if (rare_.contains(&block))
        continue;
      const Axes turns = turns_.lookup(&block);
      for (Instruction& instruction : block) {
        const Axes shared = shared_.lookup(&instruction) & (mapping.is_adjacent[0] ? all_axes : 2);
        const Axes axes = (spread_.of(&instruction) & ~shared) | turns;
        const uint64_t copies = copies_along(mapping, axes);
        const bool is_wide =
            mapping.is_adjacent[0] && (turns & 1) == 0 && can_widen(instruction, mapping.items[0]);
        double share = is_wide ? 1 / std::sqrt(mapping.items[0]) : 1;
        if (copies_along(mapping, turns) > 1 && loops_.getLoopFor(&block) != nullptr)
          share = turns_penalty;
        result.cost +=
            weight_of(block) * cost_of(instruction) * static_cast<double>(copies) * share;
        result.instructions += copies;
        result.registers += registers_of(instruction) * copies_along(mapping, axes & ~turns);
      }
    }
    if (mapping.total_items() > 1 && product(mapping.block) <= abi::gpu_warp_size)
      result.cost *= lone_warp_penalty;
    result.cost /= static_cast<double>(mapping.total_items());
    return result;
  }

  static uint64_t copies_along(const Mapping& mapping, Axes axes) {
    uint64_t copies = 1;
    for (const unsigned d : seq(3U))
      copies *= (axes >> d & 1) != 0 ? mapping.items[d] : 1;
    return copies;
  }

  // Roughly, what lives long is what loops carry, what is loaded from afar, and arrays.
  uint64_t registers_of(const Instruction& instruction) const {
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
      return size_of(*variable);
    if (spread_.of(&instruction) == 0)
      return 0;
    if (isa<PHINode>(instruction) && loops_.isLoopHeader(instruction.getParent()))
      return 2 * words_of(instruction);
    const auto* load = dyn_cast<LoadInst>(&instruction);
    return load != nullptr && space_of(*load->getPointerOperand()) != abi::AddressSpace::Local
               ? words_of(instruction)
               : 0;
  }

  double weight_of(const BasicBlock& block) {
    const auto [known, is_new] = weights_.try_emplace(&block, rare_.contains(&block) ? 0 : 1);
    for (const Loop* loop = loops_.getLoopFor(&block); is_new && loop != nullptr;
         loop = loop->getParentLoop()) {
      const unsigned trips = evolution_.getSmallConstantTripCount(loop);
      const unsigned most = evolution_.getSmallConstantMaxTripCount(loop);
      known->second *=
          trips != 0 ? trips : std::min<double>(most != 0 ? most : UINT_MAX, assumed_trips);
    }
    return known->second;
  }

  const SCEV* address_at(Instruction& access, unsigned dimension, uint64_t position) {
    ValueToSCEVMapTy values;
    for (const auto& [marker, axis] : positions_)
      if (axis == 1U << dimension)
        values[marker] = evolution_.getConstant(marker->getType(), position);
    return SCEVParameterRewriter::rewrite(evolution_.getSCEV(getLoadStorePointerOperand(&access)),
                                          evolution_, values);
  }

  // Finds the loads that the work-item before also makes, as in a stencil.
  void find_shared_loads(BasicBlock& block, unsigned dimension) {
    const uint64_t middle = thread_.extent()[dimension] / 2;
    SmallVector<Instruction*> loads;
    SmallPtrSet<const SCEV*, 16> before;
    for (Instruction& load : block) {
      if (!isa<LoadInst>(load) || !is_access(load) || (spread_.of(&load) >> dimension & 1) == 0)
        continue;
      loads.push_back(&load);
      before.insert(address_at(load, dimension, middle));
    }
    for (Instruction* load : loads)
      if (before.contains(address_at(*load, dimension, middle + 1)))
        shared_[load] |= 1U << dimension;
  }

  // Whether `count` adjacent work-items' accesses make one aligned access.
  bool can_widen(Instruction& access, uint64_t count) {
    if (!is_access(access) || (spread_.of(getLoadStorePointerOperand(&access)) & 1) == 0)
      return false;
    const auto [known, is_new] = wide_.try_emplace({&access, count}, false);
    const uint64_t size = function_.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
    if (!is_new || size * count > 16)
      return known->second;
    const auto at = [&](uint64_t position) { return address_at(access, 0, position); };
    // Two samples decide. A wrong guess only costs speed. A stencil's loads are a constant away
    // from aligned ones, and merge with one another.
    const uint64_t last = thread_.extent()[0] / count * count - count;
    known->second = all_of(std::array{last / count / 2 * count, last}, [&](uint64_t first) {
      const auto step = evolution_.computeConstantDifference(at(first + 1), at(first));
      const SCEV* start =
          isa<LoadInst>(access) ? without_constant(at(first), evolution_) : at(first);
      return step && *step == size &&
             evolution_.getMinTrailingZeros(start) >= Log2_64(size * count);
    });
    return known->second;
  }

  // Narrow accesses of adjacent work-items would be strided, and stores suffer most from that.
  bool prefers_adjacent(uint64_t count) {
    double balance = 0;
    for (Instruction& access : instructions(function_)) {
      if (!is_access(access) || (spread_.of(getLoadStorePointerOperand(&access)) & 1) == 0)
        continue;
      const double weight = weight_of(*access.getParent());
      const bool is_wide = (turns_.lookup(access.getParent()) & 1) == 0 && can_widen(access, count);
      balance += is_wide ? weight : -weight * (isa<StoreInst>(access) ? 4 : 1);
    }
    return balance > 0;
  }

  // How the addresses of a loop's loads differ, as a set with a bit for each value of Axes.
  unsigned load_patterns(const Loop& loop) const {
    unsigned patterns = 0;
    for (const BasicBlock* block : loop.blocks())
      for (const Instruction& load : *block)
        if (isa<LoadInst>(load) && is_access(load))
          patterns |= 1U << spread_.of(getLoadStorePointerOperand(&load));
    return patterns;
  }

  // A square of work-items reads fewer rows and columns than a line, and leaves a loop more nearly
  // together.
  bool prefers_square() const {
    constexpr Axes x = 1;
    constexpr Axes y = 2;
    return any_of(loops_, [&](const Loop* loop) {
      const unsigned patterns = load_patterns(*loop);
      return patterns == (1U << x | 1U << y) ||
             (patterns <= 1 && turns_.lookup(loop->getHeader()) == (x | y));
    });
  }

  uint64_t row_length() const {
    if (prefers_square())
      return square_row;
    return shared_.empty() ? long_row : stencil_row;
  }

  // Whether a work-item alone has enough loads in flight, and waits for them longer than it
  // computes.
  bool is_bound_by_memory(double cost) {
    Axes all = 0;
    for (const auto& [marker, axis] : positions_)
      all |= axis;
    double bytes = 0;
    uint64_t loaded = 0;
    for (Instruction& access : instructions(function_)) {
      const Value* pointer = getLoadStorePointerOperand(&access);
      if (!is_access(access) || space_of(*pointer) == abi::AddressSpace::Local ||
          spread_.of(pointer) != all || shared_.contains(&access) ||
          rare_.contains(access.getParent()))
        continue;
      const uint64_t size = function_.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
      bytes += weight_of(*access.getParent()) * static_cast<double>(size);
      loaded += isa<LoadInst>(access) ? size : 0;
    }
    return loaded >= enough_bytes_in_flight && bytes * byte_cost > cost;
  }

  // Only a small kernel has registers to spare in the largest block.
  bool gathers_in_loop() const {
    const auto is_loaded = [&](const SCEV* term) {
      const auto* unknown = dyn_cast<SCEVUnknown>(term);
      const auto* load = unknown != nullptr ? dyn_cast<LoadInst>(unknown->getValue()) : nullptr;
      return load != nullptr && spread_.of(load) != 0 && loops_.getLoopFor(load->getParent());
    };
    return function_.getInstructionCount() <= max_gathering_instructions &&
           any_of(instructions(function_), [&](Instruction& load) {
             return isa<LoadInst>(load) && is_access(load) &&
                    SCEVExprContains(evolution_.getSCEV(load.getOperand(0)), is_loaded);
           });
  }

  Thread& thread_;
  Function& function_;
  const Spread::Seeds positions_;
  const Spread spread_;
  const bool uses_local_ = any_of(instructions(function_), [](const Instruction& access) {
    return is_access(access) &&
           space_of(*getLoadStorePointerOperand(&access)) == abi::AddressSpace::Local;
  });
  FunctionAnalysisManager& analyses_;
  const LoopInfo& loops_;
  ScalarEvolution& evolution_;
  DenseMap<const BasicBlock*, Axes> turns_; // Along which a thread's work-items take turns there.
  SmallPtrSet<const BasicBlock*, 8> rare_;  // Off a guard's usual way.
  DenseMap<const Instruction*, Axes> shared_;
  DenseMap<const BasicBlock*, double> weights_;
  DenseMap<std::pair<const Instruction*, uint64_t>, bool> wide_;
};

} // namespace

Mapping choose_mapping(Thread& thread, Optimizer& optimizer) {
  const abi::Variant& variant = thread.variant();
  if (variant.global_size[0] == 0 || thread.extent()[0] == 0 || !variant.plain_range)
    return {.block = thread.group()};
  return Planner(thread, optimizer).choose();
}

} // namespace tenon::compiler::gpu
