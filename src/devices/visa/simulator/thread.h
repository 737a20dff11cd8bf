// One hardware thread: its registers, its execution mask and the lanes that wait to rejoin it.
#pragma once

#include <cstdint>
#include <vector>

#include "devices/visa/simulator/code.h"
#include "devices/visa/simulator/memory.h"

namespace tenon::devices::visa {

// An element of an address variable. It remembers its variable, which it must not leave.
struct Pointer {
  uint32_t variable = 0; // In the register file.
  uint32_t size = 0;     // 0 until it has been set.
  uint16_t offset = 0;
};

// It may be started any number of times.
class Thread {
public:
  enum class State : uint8_t { Ready, Running, AtBarrier, Ended };

  Thread(const Code& code, const GroupMemory& memory) : code_(code), memory_(memory) {}

  // The caller then fills the payload.
  void start(Mask lanes, uint32_t hw_id);
  // Runs until it ends or comes to a barrier, or has looped for so long that another thread should
  // have a turn. It leaves the host's rounding mode as %cr0 has it.
  State resume();
  uint32_t last_instruction() const { return running_ != nullptr ? running_->instruction : 0; }

  const Code& code() const { return code_; }
  const GroupMemory& memory() const { return memory_; }
  uint8_t* at(uint32_t offset) { return registers_.data() + offset; }
  Pointer& pointer(uint32_t number) { return pointers_[number]; }

  Mask active() const { return active_; }
  // In these masks, bit 0 is the step's first lane.
  Mask executing(const Step& step) const {
    return (step.no_mask ? ~Mask{0} : active_ >> step.first_lane) & first_lanes(step.lanes);
  }
  Mask predicated(const Step& step) {
    return step.is_predicated ? read_predicate(step) : first_lanes(step.lanes);
  }
  Mask enabled(const Step& step) { return executing(step) & predicated(step); }

  // After a write to %cr0.
  void apply_modes();
  bool flushes_denormals(isa::Type type);

  // Targets are numbers of steps, and masks have a bit for each of the thread's lanes.
  void go_to(uint32_t target, Mask lanes);
  void jump(uint32_t target);
  void call(uint32_t target, Mask lanes);
  void return_lanes(Mask lanes);
  void return_all();
  void wait_at_barrier();

private:
  static constexpr uint32_t nowhere = UINT32_MAX;

  struct Join {
    uint32_t step;
    Mask lanes;
  };

  struct Frame {
    uint32_t return_step;
    Mask active;
  };

  Mask read_predicate(const Step& step);
  void park(uint32_t step, Mask lanes);
  void count_loop();

  const Code& code_;
  const GroupMemory& memory_;
  Bytes registers_;
  std::vector<Pointer> pointers_;

  State state_ = State::Ended;
  const Step* running_ = nullptr;
  uint32_t next_ = 0;
  uint32_t loops_left_ = 0;
  Mask dispatched_ = 0;
  Mask active_ = 0;
  Mask missed_barrier_ = 0;
  // The nearest comes last. Those of each running subroutine follow one that is `nowhere`.
  std::vector<Join> joins_;
  std::vector<Frame> frames_;
};

} // namespace tenon::devices::visa
