// Sub-groups, which are warps.
#pragma once

#include "compiler/targets/ptx/thread.h"

namespace tenon::compiler::ptx {

// Implements the sub-group primitives. It must come before Thread::place().
void lower_sub_groups(Thread& thread, unsigned architecture);

} // namespace tenon::compiler::ptx
