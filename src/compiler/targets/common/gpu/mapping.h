// Chooses how many work-items a thread runs, and the block's shape.
#pragma once

#include "compiler/targets/common/gpu/thread.h"
#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::gpu {

// Only a variant that knows its range gets several work-items in a thread.
Mapping choose_mapping(Thread& thread, Optimizer& optimizer);

} // namespace tenon::compiler::gpu
