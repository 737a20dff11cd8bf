#include "compiler/targets/cpu/row_walks.h"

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
  const auto size = accessed_bytes(access);
  const Shape shape = shapes.shape(pointer);
  if (shape.is_affine() && std::abs(shape.stride) < steps_at_once * size)
    return false;
  const auto* walk = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(pointer));
  return walk != nullptr && walk->getLoop() == &loop &&
         walk->getStepRecurrence(evolution) == evolution.getConstant(APInt(64, size));
}

} // namespace

Function* vectorize_along_rows(const ShapeAnalysis& region, Optimizer& optimizer) {
  Function& function = region.function();
  FunctionAnalysisManager& analyses = optimizer.fresh_analyses();
  size_t walks = 0;
  for (const Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!loop->isInnermost())
      continue;
    bool has_walk = false;
    for (BasicBlock* block : loop->blocks()) {
      for (Instruction& each : *block) {
        if (walks_own_row(each, *loop, region,
                          analyses.getResult<ScalarEvolutionAnalysis>(function)))
          has_walk = true;
        else if (const Value* pointer = accessed_pointer(each);
                 pointer != nullptr && !region.shape(pointer).is_uniform())
          return nullptr;
      }
    }
    if (!has_walk)
      return nullptr;
    ++walks;
  }
  if (walks == 0)
    return nullptr;

  ValueToValueMapTy map;
  Function* copy = CloneFunction(&function, map);
  optimizer.run(*copy, "loop(indvars),loop-vectorize");
  // A loop and its remainder are both marked.
  const auto loops = optimizer.fresh_analyses().getResult<LoopAnalysis>(*copy).getLoopsInPreorder();
  const bool all_done = all_of(loops, [](const Loop* loop) {
    return !loop->isInnermost() || getBooleanLoopAttribute(loop, "llvm.loop.isvectorized");
  });
  const bool has_vectors = any_of(
      instructions(*copy), [](const Instruction& each) { return each.getType()->isVectorTy(); });
  return all_done && has_vectors ? copy : nullptr;
}

bool unroll_row_walks(const ShapeAnalysis& region, Optimizer& optimizer) {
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
    return false;
  optimizer.run(function,
                "loop-unroll<no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>");
  normalize_control_flow(function, optimizer);
  return true;
}

} // namespace tenon::compiler::cpu
