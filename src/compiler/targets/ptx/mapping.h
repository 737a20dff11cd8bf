// Chooses how many work-items a thread runs, and the block's shape.
#pragma once

#include "compiler/targets/common/optimizer.h"
#include "compiler/targets/ptx/thread.h"

namespace tenon::compiler::ptx {

// Only a variant that knows its range gets several work-items in a thread.
Mapping choose_mapping(Thread& thread, Optimizer& optimizer);

} // namespace tenon::compiler::ptx
