#include "fuzzer.h"

#include <chrono>

#include "scenarios.h"

namespace tenon::stress {
namespace {

// More than the largest box that origin(), region() and pitch() can describe.
constexpr size_t host_bytes = size_t{64} << 20;
constexpr size_t most_live = 6;
constexpr size_t most_stale = 1000;

} // namespace

Fuzzer::Fuzzer(uint64_t seed)
    : random_(seed), host_(std::make_unique<uint8_t[]>(host_bytes)), // NOLINT(*-c-arrays)
      shared_(static_cast<uint8_t*>(made(cl->clSVMAlloc(session_.context, 0, 1 << 16, 0)))),
      failed_(made(cl->clCreateUserEvent(session_.context, nullptr))) {
  const auto declare = [this]<class Handle>(cl_int (*release)(Handle)) {
    objects_[typeid(Handle)].release = [release](void* handle) {
      return release(static_cast<Handle>(handle));
    };
  };
  declare(cl->clReleaseDevice);
  declare(cl->clReleaseContext);
  declare(cl->clReleaseCommandQueue);
  declare(cl->clReleaseMemObject);
  declare(cl->clReleaseSampler);
  declare(cl->clReleaseProgram);
  declare(cl->clReleaseKernel);
  declare(cl->clReleaseEvent);
  declare(EXTENSION(clReleaseCommandBufferKHR));
  declare(+[](cl_mutable_command_khr) { return 0; }); // It goes with its command buffer.

  check(cl->clSetUserEventStatus(failed_, -1));
  make_lasting(session_.device);
  make_lasting(session_.context);
  make_lasting(session_.queue);
  make_lasting(session_.new_buffer(Words(4096)));
  make_lasting(session_.new_buffer(Words(4096)));
  const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
  for (int time = 0; time < 2; ++time)
    make_lasting(cl->clCreateImage2D(session_.context, 0, &format, 32, 32, 0, nullptr, nullptr));
  make_programs();
}

uint64_t Fuzzer::huge() {
  return one_of<uint64_t>({1ULL << 56, 1ULL << 61, 1ULL << 62, INT64_MAX, 1ULL << 63, ~0ULL / 3,
                           ~0ULL - 127, ~0ULL - below(64)});
}

uint64_t Fuzzer::size(uint64_t most) {
  if (one_in(30))
    return huge();
  return one_in(2) ? std::bit_floor(1 + below(most)) : below(one_in(2) ? most + 1 : 5);
}

uint64_t Fuzzer::odd(uint64_t usual) {
  if (!one_in(25))
    return usual;
  return one_of<uint64_t>({0, usual - 1, usual + 1, 1ULL << below(64), INT32_MAX, UINT32_MAX,
                           (1ULL << 32) + 1, huge()});
}

const size_t* Fuzzer::origin() {
  const auto coordinate = [&](uint64_t rarity) { return one_in(rarity) ? size() : 0; };
  return or_null(stored<size_t>({coordinate(2), coordinate(3), coordinate(8)}));
}

const size_t* Fuzzer::region() {
  return or_null(stored<size_t>({size(), one_in(2) ? size() : 1, one_in(6) ? size() : 1}));
}

cl_bool Fuzzer::blocking() {
  if (!one_in(4))
    return CL_FALSE;
  settle();
  return CL_TRUE;
}

void* Fuzzer::pick(std::type_index type, bool may_be_null) {
  const auto any_of = [&](const std::vector<void*>& list) {
    return list.empty() ? nullptr : list[below(list.size())];
  };
  Objects* objects = &objects_.at(type);
  if (one_in(60)) {
    const auto other = std::next(objects_.begin(), below(objects_.size()));
    objects = &other->second;
  }
  void* handle = nullptr;
  if (one_in(30))
    handle = any_of(objects->stale);
  else if (!one_in(60))
    handle = any_of(one_in(2) || objects->lasting.empty() ? objects->live : objects->lasting);
  has_bad_handle_ |= handle != nullptr ? objects != &objects_.at(type) : !may_be_null;
  return handle;
}

// A stale handle may be a newer object's by now, and then takes one of its references.
void Fuzzer::release(Objects& objects) {
  std::vector<void*>& list = one_in(10) ? objects.stale : objects.live;
  if (list.empty())
    return;
  const auto chosen = list.begin() + below(list.size());
  void* const handle = *chosen;
  if (std::ranges::count(gates_, handle) != 0) // Its commands would wait for ever.
    settle();
  count("clRelease", objects.release(handle) == CL_SUCCESS);
  if (&list == &objects.stale)
    return;
  list.erase(chosen);
  if (std::ranges::count(objects.lasting, handle) != 0)
    return;
  if (objects.stale.size() < most_stale)
    objects.stale.push_back(handle);
  else
    objects.stale[below(most_stale)] = handle;
}

bool Fuzzer::count(const char* name, bool is_accepted) {
  expect(!is_accepted || !has_bad_handle_, fmt::format("{} refuses a bad handle", name));
  ++(is_accepted ? tallies_[name].accepted : tallies_[name].refused);
  has_bad_handle_ = false;
  return is_accepted;
}

void Fuzzer::tidy() {
  arguments_.clear();
  has_bad_handle_ = false;
  for (auto& [type, objects] : objects_)
    while (objects.live.size() > most_live || one_in(400))
      release(objects);
  if (gates_.size() > most_live)
    settle();
}

void Fuzzer::settle() {
  for (; !gates_.empty(); gates_.pop_back())
    cl->clSetUserEventStatus(gates_.back(), one_in(4) ? -5 : CL_COMPLETE);
}

void Fuzzer::finish() {
  settle();
  for (auto& [type, objects] : objects_)
    while (!objects.live.empty())
      release(objects);
  Session().build_and_step(0);

  Tally all;
  uint64_t never_accepted = 0;
  for (const auto& [name, tally] : tallies_) {
    all = {all.accepted + tally.accepted, all.refused + tally.refused};
    if (tally.accepted == 0) {
      fmt::print(stderr, "{} was never accepted\n", name);
      ++never_accepted;
    }
  }
  report("accepted", all.accepted);
  report("refused", all.refused);
  report("functions", tallies_.size());
  report("functions never accepted", never_accepted);
}

void fuzz_calls(Duration duration, uint64_t seed) {
  using Clock = std::chrono::steady_clock;
  constexpr std::array families{&Fuzzer::call_on_platform,      &Fuzzer::call_on_queue,
                                &Fuzzer::call_on_event,         &Fuzzer::call_on_memory,
                                &Fuzzer::call_on_transfer,      &Fuzzer::call_on_transfer,
                                &Fuzzer::call_on_shared_memory, &Fuzzer::call_on_program,
                                &Fuzzer::call_on_kernel,        &Fuzzer::call_on_command_buffer};
  open_driver();
  // Commands on queues that have been released may use its memory until the process ends.
  static auto* const fuzzer = new Fuzzer(seed);
  std::mt19937_64 random(~seed);
  const auto end = Clock::now() + std::chrono::seconds(duration.seconds);
  for (uint64_t round = 0; round < duration.rounds && Clock::now() < end; ++round) {
    (fuzzer->*families[random() % families.size()])();
    fuzzer->tidy();
  }
  fuzzer->finish();
}

} // namespace tenon::stress
