#pragma once

#include <llvm/IR/Module.h>

namespace tenon::compiler::ptx {

// From spir64's numbers to NVPTX's. Constant memory becomes global, since a `constant` argument is
// a buffer, and private pointers are generic ones. Functions and variables are replaced by new
// ones.
void move_address_spaces(llvm::Module& module);

} // namespace tenon::compiler::ptx
