// Faults for the driver's own calls of the C library. Those of other code go through.
#pragma once

#include <cstdint>

namespace tenon::stress {

// `address` is any in the driver.
void aim_at_library_with(const void* address);

// Of malloc, aligned_alloc, mmap and pthread_create on any thread, `spared` succeed and then
// `count` fail.
void fail_allocations(int64_t spared, int64_t count);
// Whether any has failed.
bool stop_failing_allocations();

// After `spared` writes, the next gets half or all of its bytes out, and then SIGKILL comes.
void die_in_write(int64_t spared, bool is_whole);

} // namespace tenon::stress
