// Constructors of variables at program scope, which C++ for OpenCL has.
#pragma once

#include <llvm/IR/Module.h>

namespace tenon::compiler {

// Names that start with two underscores are reserved, and this one is valid for every target.
inline constexpr llvm::StringLiteral initializer_name = "__tenon_initialize";

// Replaces an executable module's list of constructors with one kernel that calls them in order.
void gather_constructors(llvm::Module& module);

} // namespace tenon::compiler
