// What the work-group functions need of a kernel's ABI.
#pragma once

#include "abi/kernel_abi.h"
#include "compiler/builtins/link_builtins.h"
#include "compiler/passes/reach.h"

namespace tenon::compiler {

// The local memory that lower_kernel will add to the kernel's own. The built-ins must be linked.
inline uint64_t collective_scratch_bytes(const abi::KernelAbi& kernel, const Reach& reach) {
  const bool is_used = llvm::any_of(reach.globals, [](const llvm::GlobalVariable* global) {
    return global->getName() == collective_scratch_name;
  });
  return is_used ? collective_scratch_size(kernel.sub_group_size, kernel.max_group_size) : 0;
}

} // namespace tenon::compiler
