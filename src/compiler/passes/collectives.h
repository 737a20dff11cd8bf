// What the sub-group and work-group functions need of a kernel's ABI.
#pragma once

#include "abi/kernel_abi.h"
#include "compiler/builtins/link_builtins.h"
#include "compiler/passes/images.h"
#include "compiler/passes/reach.h"
#include "compiler/primitives.h"

namespace tenon::compiler {

// The built-ins must be linked. Block accesses to images have no bodies yet.
inline bool uses_sub_groups(const Reach& reach) {
  return llvm::any_of(reach.functions, [](const llvm::Function* function) {
    return sub_group_primitive_named(function->getName()) ||
           (is_image_function(*function) && function->getName().contains("intel_sub_group_block_"));
  });
}

// The local memory that lower_kernel will add to the kernel's own. The built-ins must be linked.
inline uint64_t collective_scratch_bytes(const abi::KernelAbi& kernel, const Reach& reach) {
  const bool is_used = llvm::any_of(reach.globals, [](const llvm::GlobalVariable* global) {
    return global->getName() == collective_scratch_name;
  });
  return is_used ? collective_scratch_size(kernel.sub_group_size, kernel.max_group_size) : 0;
}

} // namespace tenon::compiler
