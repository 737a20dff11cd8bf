// What the back end should know about loads and stores.
#pragma once

#include <llvm/Analysis/ScalarEvolution.h>

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::gpu {

// Marks the loads from memory that nothing writes during the launch. They may move anywhere, and
// take the GPU's read-only path.
void mark_invariant_loads(llvm::Function& function);

// A sum without its constant term, also where that is part of a recurrence's start.
const llvm::SCEV* without_constant(const llvm::SCEV* sum, llvm::ScalarEvolution& evolution);

// Accesses that lie a constant apart get one address, since instructions add a constant for free.
void share_addresses(llvm::Function& function, Optimizer& optimizer);

// Moves the invariant loads that are sure to run up past branches, which the assembler will not do,
// so that several are in flight at once.
void hoist_invariant_loads(llvm::Function& function, Optimizer& optimizer);

// Gives each access the alignment that its address is known to have, so that neighbours can merge.
void raise_alignments(llvm::Function& function, Optimizer& optimizer);

// The vectoriser of loads and stores takes `p[i]` and `((int4*)p)[i]` for one address. Where an
// object is indexed by several types, this counts in bytes.
void protect_mixed_indices(llvm::Function& function);

} // namespace tenon::compiler::gpu
