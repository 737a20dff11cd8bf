#pragma once

#include <llvm/IR/Function.h>

namespace tenon::compiler::ptx {

// Gives atomic operations and fences NVPTX's scopes, and the fences that their orders imply.
// Unless blocks are the work-groups, a group's scope is the whole GPU.
void lower_atomics(llvm::Function& function, bool blocks_are_groups);

} // namespace tenon::compiler::ptx
