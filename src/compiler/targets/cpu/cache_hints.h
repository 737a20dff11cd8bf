// Tells the caches what a region will need, and what it will not need again.
#pragma once

#include "compiler/targets/common/shape_analysis.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

// Kernels written for GPUs walk memory in short runs that lie far apart, which the processor's own
// prefetcher cannot follow. This asks for the runs ahead: those of later rounds of a grid-stride
// loop or a loop over tiles, and those of the next group's tile. If it returns true, `region` is
// out of date.
bool add_prefetches(const ShapeAnalysis& region, const GroupLayout& group);

// Marks the stores (widen.h) to buffers that the region only writes, once for each work-item.
// Passing the caches by saves reading each line before it is overwritten.
void mark_streamed_stores(const ShapeAnalysis& region);

} // namespace tenon::compiler::cpu
