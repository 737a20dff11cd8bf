// Branches, calls and synchronisation.
#include <atomic>

#include "devices/visa/simulator/decoder.h"
#include "devices/visa/simulator/operands.h"

namespace tenon::devices::visa {
namespace {

// With an execution size of 1, all active lanes follow the predicate's first element.
Mask branching(Thread& thread, const Step& step) {
  if (step.lanes == 1)
    return thread.predicated(step) != 0 ? thread.active() : 0;
  return thread.predicated(step) << step.first_lane & thread.active();
}

void go_to(Thread& thread, const Step& step) {
  thread.go_to(step.detail, branching(thread, step));
}

void jump(Thread& thread, const Step& step) {
  if ((thread.predicated(step) & 1) != 0)
    thread.jump(step.detail);
}

void jump_by_table(Thread& thread, const Step& step) {
  const uint32_t* table = &thread.code().jump_tables[step.detail];
  const uint64_t index = read_scalar(thread, step.places[0]);
  if (index >= table[0])
    fault("the index is {}, and there are {} labels", static_cast<int64_t>(index), table[0]);
  thread.jump(table[1 + index]);
}

void call(Thread& thread, const Step& step) {
  thread.call(step.detail, branching(thread, step));
}

void return_from(Thread& thread, const Step& step) {
  if (step.lanes != 1)
    thread.return_lanes(branching(thread, step));
  else if (thread.predicated(step) != 0)
    thread.return_all();
}

void barrier(Thread& thread, const Step& /*step*/) {
  thread.wait_at_barrier();
}

void fence(Thread& /*thread*/, const Step& /*step*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

} // namespace

void decode_control(Decoder& decoder, Step& step) {
  using enum isa::Opcode;
  constexpr std::array<std::pair<isa::Opcode, Action>, 7> actions{{{Goto, go_to},
                                                                   {Jmp, jump},
                                                                   {Switchjmp, jump_by_table},
                                                                   {Call, call},
                                                                   {Ret, return_from},
                                                                   {Barrier, barrier},
                                                                   {FenceGlobal, fence}}};
  for (const auto& [opcode, action] : actions)
    if (opcode == decoder.instruction().opcode)
      step.run = action;
  if (decoder.instruction().opcode == Switchjmp)
    step.places[0] = integer_operand(decoder.scalar(0));
}

} // namespace tenon::devices::visa
