#pragma once

#include "compiler/diagnostics.h"

namespace tenon::compiler {

// What the build options and the target allow the library to assume.
struct MathMode {
  bool relaxed = false; // -cl-fast-relaxed-math or -cl-unsafe-math-optimizations
  bool has_fma = true;  // llvm.fma and conversions of half are instructions, not calls
};

// Gives a body to every OpenCL built-in that the spir64 module declares, except the primitives
// (passes/primitives.h). The bodies are internal and carry no debug locations.
void link_builtins(llvm::Module& module, const MathMode& mode, Diagnostics& diagnostics);

// Whether link_builtins would define the function with this mangled name.
bool is_builtin(llvm::StringRef mangled_name);

} // namespace tenon::compiler
