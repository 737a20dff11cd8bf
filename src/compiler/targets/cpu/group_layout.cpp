#include "compiler/targets/cpu/group_layout.h"

#include "compiler/primitives.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

bool needs_whole_groups(const Function& kernel, const abi::KernelAbi& abi) {
  return abi.local_bytes != 0 ||
         is_contained(map_range(abi.arguments, [](const abi::Argument& each) { return each.kind; }),
                      abi::ArgumentKind::Local) ||
         any_of(instructions(kernel), is_barrier);
}

} // namespace

bool needs_lock_step(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    const std::optional<SubGroupPrimitive> primitive = sub_group_primitive_called_by(instruction);
    return primitive > SubGroupPrimitive::Lane;
  });
}

GroupLayout GroupLayout::of(const Function& kernel, const abi::KernelAbi& abi,
                            const abi::Variant& variant) {
  GroupLayout group{variant.group_size};
  if (abi.required_group_size && abi.uses_groups &&
      (!abi.allows_non_uniform_groups || abi.required_group_size == abi::Extent{1, 1, 1}))
    group.size = *abi.required_group_size;
  group.lock_step = needs_lock_step(kernel) ? abi.sub_group_size : 0;
  // With a known size, the driver only calls x long if groups are tiny and many.
  group.is_fused = group.is_known() && variant.is_long[0] && group.lock_step == 0 &&
                   !needs_whole_groups(kernel, abi);
  const bool has_short_rows =
      group.is_known() && group.size[0] < 4 && group.items() > group.size[0];
  group.is_flat = group.lock_step != 0 || (has_short_rows && !group.is_fused);
  return group;
}

} // namespace tenon::compiler::cpu
