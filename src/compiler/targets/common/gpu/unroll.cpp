#include "compiler/targets/common/gpu/unroll.h"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace tenon::compiler::gpu {

using namespace llvm;

namespace {

// Sizes are in LLVM's instructions, many of which fold into addresses.
constexpr uint64_t max_whole_size = 800;
constexpr uint64_t max_whole_trips = 32;
constexpr uint64_t max_uncertain_trips = 8;
constexpr uint64_t max_turn_size = 400;
constexpr uint64_t max_turns = 8;
// Each lane of a warp then has its own remainder to do.
constexpr uint64_t max_uncounted_turns = 4;

uint64_t size_of(const Loop& loop) {
  uint64_t size = 0;
  for (const BasicBlock* block : loop.blocks())
    size += block->size();
  return size;
}

} // namespace

bool mark_short_loops(Function& function, Optimizer& optimizer) {
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  ScalarEvolution& evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  bool found = false;
  for (Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    const uint64_t exact = evolution.getSmallConstantTripCount(loop);
    const uint64_t trips = exact != 0 ? exact : evolution.getSmallConstantMaxTripCount(loop);
    const TransformationMode asked = hasUnrollTransformation(loop);
    found |= asked == TM_ForcedByUser && exact != 0;
    if (asked != TM_Unspecified || !loop->isInnermost() || trips == 0 ||
        trips > (exact != 0 ? max_whole_trips : max_uncertain_trips) ||
        trips * size_of(*loop) > max_whole_size)
      continue;
    addStringMetadataToLoop(loop, "llvm.loop.unroll.count", trips);
    found = true;
  }
  return found;
}

void mark_inner_loops(Function& function, Optimizer& optimizer) {
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  ScalarEvolution& evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!loop->isInnermost() || hasUnrollTransformation(loop) != TM_Unspecified)
      continue;
    const bool is_counted = evolution.getSmallConstantTripCount(loop) != 0;
    const uint64_t turns = std::min(std::bit_floor(max_turn_size / size_of(*loop)),
                                    is_counted ? max_turns : max_uncounted_turns);
    if (turns > 1)
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count", turns);
  }
}

} // namespace tenon::compiler::gpu
