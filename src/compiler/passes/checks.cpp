#include "compiler/passes/checks.h"

#include "compiler/ir.h"
#include "compiler/passes/checker.h"
#include "compiler/passes/device_records.h"
#include "compiler/passes/device_support.h"
#include "compiler/passes/loop_stops.h"
#include "compiler/passes/parameters.h"
#include "compiler/primitives.h"

namespace tenon::compiler {

using namespace llvm;
using formats::CheckLevel;

std::vector<abi::Resource> make_room_for_checks(abi::KernelAbi& kernel, const Reach& reach,
                                                CheckLevel level) {
  if (level == CheckLevel::Off)
    return {};
  if (level == CheckLevel::Races) {
    const bool has_sub_group_barrier = any_of(reach.functions, [](const Function* function) {
      return sub_group_primitive_named(function->getName()) == SubGroupPrimitive::Barrier;
    });
    kernel.shadow_per_byte = (has_sub_group_barrier ? 2 : 1) * sizeof(ShadowByte);
    kernel.checker_local_bytes = kernel.local_bytes * kernel.shadow_per_byte;
  }
  if (any_of(reach.functions, [](const Function* function) {
        return primitive_named(function->getName()) == Primitive::Barrier;
      }))
    kernel.checker_local_bytes += sizeof(BarrierSums);
  kernel.local_bytes += kernel.checker_local_bytes;
  return {abi::Resource::Metadata, abi::Resource::FaultReport};
}

void add_checks(Function& function, const abi::KernelAbi& kernel, CheckLevel level) {
  if (level == CheckLevel::Off)
    return;
  const auto reads_record = [](const Instruction& instruction) {
    return instruction.hasMetadata(LLVMContext::MD_invariant_load);
  };
  SmallVector<Instruction*> accesses;
  SmallVector<CallInst*> barriers;
  for (Instruction& instruction : instructions(function)) {
    if (is_barrier(instruction))
      barriers.push_back(cast<CallInst>(&instruction));
    else if (!accesses_of(instruction).empty() && !reads_record(instruction))
      accesses.push_back(&instruction);
  }

  Checker checker(function, kernel);
  check_pixels(checker);
  check_bounds(checker, accesses);
  const bool has_shadows = level == CheckLevel::Races && check_races(checker, accesses, barriers);
  if (!barriers.empty())
    check_barriers(checker, barriers);
  give_endless_loops_a_stop(checker);
  if (has_shadows || !barriers.empty()) {
    IRBuilder<>& entry = checker.objects.at_entry();
    call_support(entry, entry.getVoidTy(), "local_barrier", {});
  }
}

} // namespace tenon::compiler
