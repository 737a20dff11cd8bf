#include "devices/visa/simulator/thread.h"

#include <algorithm>
#include <cfenv>

namespace tenon::devices::visa {
namespace {

// A thread may be waiting for what another of its group has yet to store.
constexpr uint32_t loops_per_turn = 4096;

// Bits of %cr0.
constexpr uint32_t alt_mode = 1;
constexpr uint32_t rounding_shift = 4;
constexpr uint32_t double_denormals = 1 << 6;
constexpr uint32_t float_denormals = 1 << 7;
constexpr uint32_t half_denormals = 1 << 10;

} // namespace

void Thread::start(Mask lanes, uint32_t hw_id) {
  registers_ = code_.registers;
  pointers_.assign(code_.address_count, {});
  store(at(hw_id_offset), hw_id);
  store<uint32_t>(at(cr0_offset), 0);
  store(at(sr0_offset + 8), lanes);
  state_ = State::Ready;
  next_ = 0;
  dispatched_ = active_ = lanes;
  missed_barrier_ = 0;
  joins_.assign(1, {nowhere, 0});
  frames_.clear();
}

Thread::State Thread::resume() {
  state_ = State::Running;
  loops_left_ = loops_per_turn;
  apply_modes();
  const Step* const steps = code_.steps.data();
  do {
    if (joins_.back().step == next_) {
      active_ |= joins_.back().lanes;
      joins_.pop_back();
    }
    running_ = &steps[next_++];
    running_->run(*this, *running_);
  } while (state_ == State::Running);
  return state_;
}

Mask Thread::read_predicate(const Step& step) {
  const Mask all = first_lanes(step.lanes);
  Mask bits = load<Mask>(at(step.predicate)) >> step.first_lane & all;
  if (step.combine == isa::Predication::Combine::Any)
    bits = bits != 0 ? all : 0;
  else if (step.combine == isa::Predication::Combine::All)
    bits = bits == all ? all : 0;
  return step.is_inverted ? bits ^ all : bits;
}

void Thread::apply_modes() {
  constexpr std::array roundings{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  const auto modes = load<uint32_t>(at(cr0_offset));
  if ((modes & alt_mode) != 0)
    fault("the ALT floating-point mode is not simulated");
  if (const int wanted = roundings[modes >> rounding_shift & 3]; std::fegetround() != wanted)
    std::fesetround(wanted);
}

bool Thread::flushes_denormals(isa::Type type) {
  const uint32_t bit = type == isa::Type::F
                           ? float_denormals
                           : (type == isa::Type::DF ? double_denormals : half_denormals);
  return (load<uint32_t>(at(cr0_offset)) & bit) == 0;
}

void Thread::park(uint32_t step, Mask lanes) {
  if (lanes == 0)
    return;
  active_ &= ~lanes;
  const auto later = std::find_if(joins_.rbegin(), joins_.rend(),
                                  [&](const Join& join) { return join.step >= step; });
  if (later->step == step)
    later->lanes |= lanes;
  else
    joins_.insert(later.base(), {step, lanes});
}

void Thread::count_loop() {
  if (--loops_left_ == 0)
    state_ = State::Ready;
}

void Thread::go_to(uint32_t target, Mask lanes) {
  if (lanes == 0)
    return;
  if (target < next_) {
    park(next_, active_ & ~lanes);
    next_ = target;
    count_loop();
    return;
  }
  park(target, lanes);
  if (active_ == 0)
    next_ = joins_.back().step;
}

void Thread::jump(uint32_t target) {
  if (target > joins_.back().step)
    fault("a jump passes the label where lanes {:#x} wait", joins_.back().lanes);
  if (target < next_)
    count_loop();
  next_ = target;
}

void Thread::call(uint32_t target, Mask lanes) {
  if (lanes == 0)
    return;
  if (frames_.size() + 1 >= code_.subroutine_count)
    fault("a subroutine calls itself");
  frames_.push_back({next_, active_});
  joins_.push_back({nowhere, 0});
  next_ = target;
  active_ = lanes;
}

void Thread::return_lanes(Mask lanes) {
  active_ &= ~lanes;
  if (active_ != 0)
    return;
  if (joins_.back().step != nowhere)
    next_ = joins_.back().step;
  else
    return_all();
}

void Thread::return_all() {
  if (joins_.back().step != nowhere)
    fault("the thread returns while lanes {:#x} wait at a later label", joins_.back().lanes);
  if (frames_.empty()) {
    state_ = State::Ended;
    return;
  }
  joins_.pop_back();
  next_ = frames_.back().return_step;
  active_ = frames_.back().active;
  frames_.pop_back();
}

// Hardware counts threads, not lanes. So lanes that skip all remaining barriers do no harm, as in
// the many kernels that return early, but others would be counted as a second arrival.
void Thread::wait_at_barrier() {
  if ((active_ & missed_barrier_) != 0)
    fault("lanes {:#x} come to a barrier after the thread has passed one without them",
          active_ & missed_barrier_);
  missed_barrier_ = dispatched_ & ~active_;
  state_ = State::AtBarrier;
}

} // namespace tenon::devices::visa
