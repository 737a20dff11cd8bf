// LLVM's intrinsics, for targets that have no LLVM back end to expand them.
#pragma once

#include <llvm/IR/IntrinsicInst.h>

namespace tenon::compiler {

// Removes hints and markers, and rewrites scalar intrinsics and vector reductions as plain
// instructions or as simpler intrinsics. A call stays if `is_native` says so and its integers have
// 8, 16, 32 or 64 bits, or if nothing simpler can do its job (fma, sqrt, memcpy).
void expand_intrinsics(llvm::Function& function,
                       llvm::function_ref<bool(const llvm::IntrinsicInst&)> is_native);

} // namespace tenon::compiler
