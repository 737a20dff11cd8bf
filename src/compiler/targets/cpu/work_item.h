// The kernel as a function of one work-item, which gets all that it may ask about as parameters.
#pragma once

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"
#include "abi/variant.h"
#include "compiler/diagnostics.h"
#include "compiler/targets/cpu/group_layout.h"

namespace tenon::compiler::cpu {

// These follow the kernel's own parameters. The first eight come in threes, for x, y and z.
enum class Implicit : uint8_t {
  Position = 0, // In the group. Lanes are consecutive in x (but see lane_dimension.h).
  Origin = 3,   // The global id of the group's first work-item.
  GroupId = 6,
  GroupSize = 9,
  EnqueuedSize = 12,
  GlobalSize = 15,
  GlobalOffset = 18,
  GroupCount = 21,
  Dimensions = 24,
  LocalMemory,
  PrivateBlock,     // The private memory of `width` neighbouring work-items,
  InterleavedBlock, // the same in interleaved_space,
  Lane,             // and which of them this one is.
  SharedIn,         // What the whole group kept across the last barrier,
  SharedOut,        // and what it keeps across the next.
  Count,
};

inline unsigned implicit_index(const llvm::Function& item, Implicit which, unsigned dimension = 0) {
  return item.arg_size() - static_cast<unsigned>(Implicit::Count) + static_cast<unsigned>(which) +
         dimension;
}

inline llvm::Argument* implicit(const llvm::Function& item, Implicit which,
                                unsigned dimension = 0) {
  return item.getArg(implicit_index(item, which, dimension));
}

// Replaces the lowered kernel. Of the primitives, only barriers and those that need lock-step are
// left, and the variant's assumptions are built in. A struct parameter now points into the argument
// block.
llvm::Function& make_work_item(llvm::Function& kernel, const abi::KernelAbi& abi,
                               const abi::Variant& variant, const GroupLayout& group);

} // namespace tenon::compiler::cpu
