// device_support.clcpp says how a barrier finds that some of its group did not come.
#include "compiler/passes/checker.h"
#include "compiler/passes/device_records.h"
#include "compiler/passes/device_support.h"

namespace tenon::compiler {

using namespace llvm;

void check_barriers(Checker& checker, ArrayRef<CallInst*> barriers) {
  IRBuilder<>& entry = checker.objects.at_entry();
  Value* sums = checker.new_local_variable(sizeof(BarrierSums));
  Value* turn = checker.new_private_variable(sizeof(BarrierTurn));
  call_support(entry, entry.getVoidTy(), "begin_barrier_checks", {sums, turn});

  for (const auto [number, barrier] : enumerate(barriers)) {
    IRBuilder<> builder(barrier);
    checker.call_reporting(builder, builder.getVoidTy(), "checked_barrier", Checker::Check::Barrier,
                           abi::AccessKind::None, nullptr,
                           {sums, turn, builder.getInt32(number), barrier->getArgOperand(0)});
    barrier->eraseFromParent();
  }
}

} // namespace tenon::compiler
