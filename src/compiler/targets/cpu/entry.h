// The function that the driver calls (abi::CpuEntry): loops over groups, regions and work-items.
#pragma once

#include "compiler/targets/cpu/vectorizer/vectorize.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

inline constexpr llvm::StringLiteral entry_name = "tenon.entry";

// The ways to run one region. A row is taken `step` work-items at a time by `whole`; what that
// cannot take, or gives up on, goes to `rest`, `rest_step` at a time.
struct RegionCode {
  unsigned step = 1;
  unsigned rest_step = 1;
  unsigned rows = 1;    // That `whole` takes at once (row_stack.h).
  VectorFunction whole; // Or the work-item's own function, if step is 1. May be null.
  VectorFunction rest;  // Null if it is never needed.
  llvm::Function* row_limit = nullptr; // From make_row_limit.
  llvm::SmallVector<unsigned, 2> successors;
};

struct EntryPlan {
  const llvm::Function* signature = nullptr; // Any function with the work-item's parameters.
  llvm::DISubprogram* scope = nullptr;       // The entry's own, with -g.
  GroupLayout group;
  Width width;
  uint64_t private_bytes = 0; // For each work-item.
  uint64_t shared_bytes = 0;
  std::vector<RegionCode> regions;
};

// The regions' functions are inlined into it.
llvm::Function& build_entry(const abi::KernelAbi& abi, const EntryPlan& plan);

} // namespace tenon::compiler::cpu
