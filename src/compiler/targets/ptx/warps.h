// Sub-groups, which are warps.
#pragma once

#include "compiler/targets/common/gpu/thread.h"

namespace tenon::compiler::ptx {

// Before lower_kernel. After a branch, a warp's threads need not meet again by themselves. So they
// wait for one another before each built-in that all of them must call.
void gather_before_collectives(llvm::Function& function);

// Implements the sub-group primitives. It must come before Thread::place().
void lower_sub_groups(gpu::Thread& thread, unsigned architecture);

} // namespace tenon::compiler::ptx
