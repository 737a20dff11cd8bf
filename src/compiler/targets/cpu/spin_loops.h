// Loops that wait for another work-item, which must then not be held up in the same vector.
#pragma once

#include <llvm/IR/Function.h>

namespace tenon::compiler::cpu {

// Whether some loop goes round until an atomic or volatile read of one address gives what it wants,
// as for a lock or a flag. Retrying an update on the value just found waits for nobody. The
// function's variables must be SSA values already.
bool has_spin_loop(llvm::Function& item);

} // namespace tenon::compiler::cpu
