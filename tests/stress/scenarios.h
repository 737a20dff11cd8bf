// Each opens the driver, reports its figures, and ends the process if a result is wrong.
#pragma once

#include <cstdint>

namespace tenon::stress {

// A run ends at whichever comes first.
struct Duration {
  uint64_t rounds;
  uint64_t seconds;
};

void fuzz_calls(Duration duration, uint64_t seed);
void share_among_threads(Duration duration);

void watch_launches(uint64_t count);
void watch_builds(uint64_t count);

void fork_under_load(uint64_t count);
void exit_with_work_pending(uint64_t microseconds);
void close_with_work_pending(uint64_t count);
// Goes through programs of step_source until the compiler has failed so often, in builds and in
// first launches. Each must then work at a later attempt.
void outlive_compilers(uint64_t failures);
void run_programs(uint64_t count);

} // namespace tenon::stress
