#pragma once

#include "compiler/diagnostics.h"

namespace tenon::compiler {

// What the build options and the target allow the library to assume.
struct LibraryMode {
  bool relaxed = false; // -cl-fast-relaxed-math or -cl-unsafe-math-optimizations
  bool has_fma = true;  // llvm.fma and conversions of half are instructions, not calls
  uint32_t sub_group_size = 16;
  uint32_t max_group_size = 0; // With 0, the collectives' scratch is empty: the code cannot run.
  bool has_doubles = true;     // If not, functions of floats do without them.
};

// The local variable through which the work-group functions exchange values.
inline constexpr llvm::StringLiteral collective_scratch_name = "tenon.collective_scratch";
uint64_t collective_scratch_size(uint32_t sub_group_size, uint32_t max_group_size);

// Gives a body to every OpenCL built-in that the spir64 module declares, except the primitives
// (compiler/primitives.h). The bodies are internal and carry no debug locations.
void link_builtins(llvm::Module& module, const LibraryMode& mode, Diagnostics& diagnostics);

// Whether link_builtins would define the function with this mangled name.
bool is_builtin(llvm::StringRef mangled_name);

} // namespace tenon::compiler
