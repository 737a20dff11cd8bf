#include "compiler/targets/cpu/region_code.h"

#include <llvm/Analysis/ScalarEvolution.h>

#include "compiler/targets/cpu/barrier_state.h"
#include "compiler/targets/cpu/cache_hints.h"
#include "compiler/targets/cpu/cost_model.h"
#include "compiler/targets/cpu/row_limit.h"
#include "compiler/targets/cpu/row_stack.h"
#include "compiler/targets/cpu/row_walks.h"
#include "compiler/targets/cpu/vectorizer/access_costs.h"
#include "compiler/targets/cpu/vectorizer/merge_accesses.h"

namespace tenon::compiler::cpu {

using namespace llvm;

RegionCode RegionCompiler::compile(const Region& region) {
  RegionCode code{.whole = {region.function}, .successors = region.successors};
  if (plan_.width.lanes == 1) {
    interleave(code);
    return code;
  }
  Function& source = *region.function;
  const bool is_lock_step = needs_lock_step(source);
  Shapes shapes = analyse(source);
  if (!request_.variant.is_draft && !is_lock_step) {
    if (Function* along = is_width_forced() ? nullptr : vectorize_along_rows(*shapes, optimizer_)) {
      if (request_.explain)
        explain_own_vectors(source, remarks_);
      code.whole = {along};
      return code;
    }
    if (unroll_row_walks(*shapes, optimizer_))
      shapes = analyse(source);
  }
  merge(shapes);
  crosses_rows_ |= any_of(instructions(source), [&](const Instruction& access) {
    return is_spread(access, *shapes) && is_seen_by_other_threads(*accessed_pointer(access));
  });
  if (!request_.variant.is_draft && add_prefetches(*shapes, plan_.group))
    shapes = analyse(source);
  if (request_.variant.bypasses_cache && !has_barriers_)
    mark_streamed_stores(*shapes);
  if (request_.kernel.uses_groups && !plan_.group.is_fused)
    code.row_limit = make_row_limit(*shapes);
  add_vector_forms(*shapes, is_lock_step, code);
  return code;
}

RegionCompiler::Shapes RegionCompiler::analyse(Function& function) const {
  return std::make_unique<ShapeAnalysis>(function, across_lanes, plan_.width.lanes);
}

void RegionCompiler::merge(Shapes& shapes) {
  Function& function = shapes->function();
  FunctionAnalysisManager& analyses = optimizer_.fresh_analyses();
  if (!merge_accesses(*shapes, analyses.getResult<ScalarEvolutionAnalysis>(function),
                      analyses.getResult<AAManager>(function)))
    return;
  optimizer_.run(function, "dce");
  shapes = analyse(function);
}

void RegionCompiler::interleave(RegionCode& code) {
  if (plan_.width.parts == 1)
    return;
  const Shapes shapes = analyse(*code.whole.function);
  code.step = choose_interleaving(*shapes, unit_, plan_.width.parts);
  if (code.step > 1)
    code.rest = std::exchange(
        code.whole, vectorize(*shapes, unit_, {.width = {1, code.step}, .may_give_up = true}));
}

void RegionCompiler::add_vector_forms(const ShapeAnalysis& shapes, bool is_lock_step,
                                      RegionCode& code) {
  const unsigned lanes = plan_.width.lanes;
  // A limited row is mostly short.
  const Width most{lanes, code.row_limit != nullptr ? 1 : plan_.width.parts};
  const unsigned parts =
      is_width_forced() || is_lock_step ? plan_.width.parts : choose_parts(shapes, unit_, most);
  if (request_.explain)
    explain_region(shapes, std::max(1U, lanes * parts), remarks_);
  if (parts == 0)
    return;

  const auto divides_rows = [&](unsigned count) {
    return plan_.group.row_length() != 0 && plan_.group.row_length() % count == 0;
  };
  const Width least{lanes, is_lock_step ? parts : 1};
  code.step = code.rest_step = least.total();
  code.whole = {};
  if (is_width_forced() || affords_two_forms(shapes, request_.variant)) {
    if (is_lock_step || code.row_limit != nullptr || !stack_rows(shapes, parts, code)) {
      code.step = lanes * parts;
      code.whole = vectorize(shapes, unit_, {.width = {lanes, parts}, .may_give_up = true});
    }
    if (!code.whole.can_give_up && divides_rows(code.step))
      return;
  }
  code.rest = vectorize(shapes, unit_, {.width = least, .is_masked = !divides_rows(least.total())});
}

// Gives the region a whole form of several rows, if that beats `parts` vectors of one.
bool RegionCompiler::stack_rows(const ShapeAnalysis& shapes, unsigned parts, RegionCode& code) {
  const GroupLayout& group = plan_.group;
  const bool has_rows =
      group.is_known() ? !group.is_flat && group.size[1] > 1 : request_.variant.is_long[1];
  // Only with barriers has each row private memory of its own.
  if (!has_rows || group.lane_dimension != 0 || request_.variant.is_draft ||
      (plan_.private_bytes != 0 && !(has_barriers_ && group.is_known())))
    return false;
  const RowStack stack(shapes.function());
  const bool lacks_parts =
      !shapes.loops().empty() && parts == plan_.width.parts && parts < max_parts;
  const bool transposes = stack.walks_columns(shapes);
  if (!stack.is_possible() || (!lacks_parts && !transposes && !stack.shares_loads(shapes)))
    return false;

  const unsigned lanes = plan_.width.lanes;
  const uint64_t row_bytes = round_up(group.size[0], plan_.width.total()) * plan_.private_bytes;
  for (const unsigned rows : {4U, 2U}) {
    if (group.size[1] % rows != 0)
      continue;
    Shapes stacked = analyse(stack.build(rows, row_bytes));
    if (transposes)
      merge(stacked);
    const Width most{lanes, transposes ? 1 : parts};
    const Width width{lanes, choose_stacked_parts(*stacked, unit_, most, rows)};
    if (width.parts * rows <= (transposes ? 0 : parts))
      continue;
    code.whole = vectorize(*stacked, unit_, {.width = width, .may_give_up = true});
    code.step = width.total();
    code.rows = code.whole.function != nullptr ? rows : 1;
    break;
  }
  return code.rows > 1;
}

} // namespace tenon::compiler::cpu
