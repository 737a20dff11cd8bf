// Checked mode must not turn a faulty loop into a hang.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/TinyPtrVector.h>

#include "compiler/passes/checker.h"

namespace tenon::compiler {

// For a load, the private flags to set when it is refused.
using StopFlags = llvm::DenseMap<const llvm::Instruction*, llvm::TinyPtrVector<llvm::Value*>>;

// A loop that only the data it reads can end, like `while (a[i] != key) ++i`, would run for ever on
// the zeros that refused loads give. Makes each such loop also end once a flag of its own is set.
StopFlags give_search_loops_a_stop(Checker& checker);

// Any other loop may be endless too, like `for (size_t i = n; i >= 0; --i)`, and reports are only
// printed when the launch ends. So a loop that has checks, and no bound on its count that the
// compiler can see, makes its work-item return once the launch has had very many faults.
void give_endless_loops_a_stop(Checker& checker);

} // namespace tenon::compiler
