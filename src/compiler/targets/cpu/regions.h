// Cuts a work-item's function at its barriers. A region runs from the start, or from one barrier,
// to the next barriers or the end; the group runs it for every work-item before going on.
#pragma once

#include <vector>

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::cpu {

// Regions are numbered from 1 in the kernel's order. Number 0 is the end of the kernel.
struct Region {
  llvm::Function* function = nullptr; // With the work-item's signature.
  llvm::SmallVector<unsigned, 2> successors;
};

// Until barrier_state.h gives them a home, the values that live across a barrier are in slots:
// global variables, which a region loads as it starts and stores to before a barrier.
struct Regions {
  std::vector<Region> list;
  std::vector<llvm::GlobalVariable*> slots;
  llvm::GlobalVariable* next = nullptr; // Receives the successor's number; null without barriers.

  bool has_barriers() const { return list.size() > 1; }
};

// Consumes `item`. Cheap values are computed again rather than kept.
Regions split_at_barriers(llvm::Function& item, Optimizer& optimizer);

// Brings a function into the form that ShapeAnalysis needs.
void normalize_control_flow(llvm::Function& function, Optimizer& optimizer);

} // namespace tenon::compiler::cpu
