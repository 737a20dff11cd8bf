#include "compiler/targets/cpu/unroll_row_walks.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/targets/cpu/regions.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr unsigned steps_at_once = 4;
constexpr size_t max_body_size = 48;

bool walks_own_row(Instruction& access, const Loop& loop, const ShapeAnalysis& shapes,
                   ScalarEvolution& evolution) {
  Value* pointer = getLoadStorePointerOperand(&access);
  if (pointer == nullptr)
    return false;
  const auto size =
      static_cast<int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
  const Shape shape = shapes.shape(pointer);
  if (shape.is_affine() && std::abs(shape.stride) < steps_at_once * size)
    return false;
  const auto* walk = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(pointer));
  return walk != nullptr && walk->getLoop() == &loop &&
         walk->getStepRecurrence(evolution) == evolution.getConstant(APInt(64, size));
}

} // namespace

void unroll_row_walks(const ShapeAnalysis& region, Optimizer& optimizer) {
  Function& function = region.function();
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  bool found = false;
  for (Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    BasicBlock& body = *loop->getHeader();
    if (loop->getNumBlocks() == 1 && body.size() <= max_body_size &&
        !region.is_divergent(region.loops().getLoopFor(&body)) &&
        hasUnrollTransformation(loop) == TM_Unspecified && any_of(body, [&](Instruction& each) {
          return walks_own_row(each, *loop, region,
                               analyses.getResult<ScalarEvolutionAnalysis>(function));
        })) {
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count", steps_at_once);
      found = true;
    }
  }
  if (!found)
    return;
  optimizer.run(function,
                "loop-unroll<no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>");
  normalize_control_flow(function, optimizer);
}

} // namespace tenon::compiler::cpu
