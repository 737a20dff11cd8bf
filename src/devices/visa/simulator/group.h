// Runs work-groups one after another, giving each of their threads its turn.
#pragma once

#include <cfenv>
#include <memory>
#include <vector>

#include "devices/visa/simulator/thread.h"

namespace tenon::devices::visa {

// For as long as it lives, it owns the floating-point state of the host's thread.
class GroupRunner {
public:
  GroupRunner(const Code& code, const GroupMemory& memory);
  GroupRunner(const GroupRunner&) = delete;
  GroupRunner& operator=(const GroupRunner&) = delete;
  ~GroupRunner();

  // Given a thread's number in the group, which is also its %hw_id, and its registers.
  using FillPayload = runtime::FunctionRef<void(uint32_t, uint8_t*)>;

  // A Fault says at which instruction, and in which thread.
  void run(uint32_t items, FillPayload fill_payload);

private:
  struct Member {
    uint32_t number;
    std::unique_ptr<Thread> thread;
  };

  void give_turn(Member member);

  const Code& code_;
  const GroupMemory& memory_;
  std::fenv_t host_state_{};
  std::vector<std::unique_ptr<Thread>> idle_;
  std::vector<Member> ready_;
  std::vector<Member> at_barrier_;
};

} // namespace tenon::devices::visa
