#include "devices/visa/simulator/group.h"

#include <algorithm>
#include <utility>

namespace tenon::devices::visa {

GroupRunner::GroupRunner(const Code& code, const GroupMemory& memory)
    : code_(code), memory_(memory) {
  std::fegetenv(&host_state_);
  std::fesetenv(FE_DFL_ENV);
}

GroupRunner::~GroupRunner() {
  std::fesetenv(&host_state_);
}

void GroupRunner::give_turn(Member member) {
  Thread::State state{};
  try {
    state = member.thread->resume();
  } catch (const Fault& problem) {
    fault("{}\n  at {}\n  in thread {}", problem.what(),
          code_.describe(member.thread->last_instruction()), member.number);
  }
  if (state == Thread::State::Ended)
    idle_.push_back(std::move(member.thread));
  else
    (state == Thread::State::AtBarrier ? at_barrier_ : ready_).push_back(std::move(member));
}

void GroupRunner::run(uint32_t items, FillPayload fill_payload) {
  std::ranges::fill(memory_.local, junk);
  const uint32_t simd = code_.machine.simd;
  for (uint32_t number = 0; number * simd < items; ++number) {
    if (idle_.empty())
      idle_.push_back(std::make_unique<Thread>(code_, memory_));
    Member member{number, std::move(idle_.back())};
    idle_.pop_back();
    member.thread->start(first_lanes(std::min(simd, items - number * simd)), number);
    fill_payload(number, member.thread->at(0));
    give_turn(std::move(member));
  }
  // A barrier opens once every thread is at it or has ended.
  while (!ready_.empty() || !at_barrier_.empty())
    for (Member& member : std::exchange(ready_.empty() ? at_barrier_ : ready_, {}))
      give_turn(std::move(member));
}

} // namespace tenon::devices::visa
