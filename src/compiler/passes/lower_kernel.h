// The lowering that all targets share.
#pragma once

#include "abi/variant.h"
#include "compiler/diagnostics.h"

namespace llvm {
class Function;
} // namespace llvm

namespace tenon::compiler {

struct LoweringTarget {
  bool has_fma = true;
  bool has_doubles = true;
};

// Reduces an executable module (which may be lazily loaded) to one kernel, and returns it; null
// after an error. Afterwards:
// - everything is inlined, except outlined functions, and plain variables are SSA values;
// - it calls only LLVM's intrinsics, primitives and outlined functions (primitives.h);
// - its parameters are the ABI's arguments, then a global pointer for each binding that is not an
//   argument, in the table's order. A struct passed by value is a `byval` pointer.
//   An image is a global pointer, and a sampler an i32;
// - the module's globals are its constants and, unless they were optimised away, the `local`
//   variables, which fit KernelAbi::local_bytes when laid out in the module's order;
// - it is still a spir64 module, with line tables.
llvm::Function* lower_kernel(llvm::Module& module, const abi::KernelAbi& kernel,
                             const abi::Variant& variant, const LoweringTarget& target,
                             Diagnostics& diagnostics);

} // namespace tenon::compiler
