#include "compiler/targets/cpu/lane_dimension.h"

#include "compiler/primitives.h"
#include "compiler/targets/cpu/cost_model.h"
#include "compiler/targets/cpu/regions.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// Dimension 0 is the one that the kernel's author expects, so another must be clearly better.
constexpr double required_gain = 1.5;

void swap_parameters(Argument& first, Argument& second) {
  const SmallVector<Use*> first_uses(make_pointer_range(first.uses()));
  second.replaceAllUsesWith(&first);
  for (Use* use : first_uses)
    use->set(&second);
  const Attribute range = first.getAttribute(Attribute::Range);
  first.addAttr(second.getAttribute(Attribute::Range));
  second.addAttr(range);
}

} // namespace

void choose_lane_dimension(Function& item, GroupLayout& group, const abi::Variant& variant,
                           const VectorUnit& unit, Optimizer& optimizer) {
  const auto is_long = [&](unsigned dimension) {
    return group.is_known() ? group.size[dimension] >= unit.lanes : variant.is_long[dimension];
  };
  if (group.is_flat || group.is_fused || (!is_long(1) && !is_long(2)) ||
      any_of(instructions(item), is_barrier))
    return;

  normalize_control_flow(item, optimizer);
  double least = std::numeric_limits<double>::infinity();
  for (const unsigned dimension : make_filter_range(seq(3U), is_long)) {
    const auto seeds = [&](const Value& value) {
      return &value == implicit(item, Implicit::Position, dimension)
                 ? std::optional(Shape::strided(1))
                 : std::nullopt;
    };
    const double cost = estimated_cost(ShapeAnalysis(item, seeds, unit.lanes), unit);
    if (cost * required_gain < least) {
      least = cost;
      group.lane_dimension = dimension;
    }
  }
  if (group.lane_dimension != 0)
    swap_parameters(*implicit(item, Implicit::Position),
                    *implicit(item, Implicit::Position, group.lane_dimension));
}

} // namespace tenon::compiler::cpu
