#pragma once

#include "compiler/targets/common/gpu/thread.h"

namespace tenon::compiler::gpu {

// Stencils clamp, wrap or test their coordinates, which only matters near the range's edges. If the
// range is known, the work-items further in get a copy of the code in which the optimiser can see
// that. Returns whether they did.
bool split_off_interior(Thread& thread);

} // namespace tenon::compiler::gpu
