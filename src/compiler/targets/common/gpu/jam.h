// Makes one thread do the work of several work-items, side by side. What they have in common is
// done once, and their loads are in flight together.
#pragma once

#include "abi/kernel_abi.h"
#include "compiler/targets/common/gpu/spread.h"

namespace tenon::compiler::gpu {

// Which of the thread's work-items this is, along one dimension: an i32 from 0 to below its count.
llvm::Value* copy_number(llvm::IRBuilderBase& builder, unsigned dimension);

// Whether work-items that differ along `axes` can share a thread. Those that may wait for one
// another cannot.
bool can_jam(llvm::Function& function, const Spread& spread, Axes axes);

// If neighbouring work-items will mostly go the same way, as in `if (i < n)`, and it pays to keep
// them together when they do: the successor of the region's branch that they will take. Elsewhere
// they take turns.
std::optional<unsigned> usual_way(const Region& region, const Spread& spread);

// Afterwards the function does what it did for each value of its copy_number()s. It has one return.
void jam(llvm::Function& function, const abi::Extent& counts);

} // namespace tenon::compiler::gpu
