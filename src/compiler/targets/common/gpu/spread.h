// Which values and branches differ between work-items that run side by side.
#pragma once

#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>

namespace tenon::compiler::gpu {

// A set of dimensions, with x as bit 0.
using Axes = uint8_t;
inline constexpr Axes all_axes = 7;

// A call with this attribute gives the same result everywhere, whatever it is given.
inline constexpr llvm::StringLiteral uniform_attribute = "tenon.uniform";

// Whether threads may wait for one another there.
bool is_meeting(const llvm::Instruction& instruction);

// The smallest part of a function, with one way in and one way out, that holds a branch.
struct Region {
  llvm::Instruction* branch = nullptr;
  llvm::BasicBlock* head = nullptr;          // The region starts with its terminator.
  llvm::BasicBlock* exit = nullptr;          // Null if the ways never meet.
  llvm::SetVector<llvm::BasicBlock*> blocks; // Between the two.

  // Those that one of the branch's successors leads to.
  llvm::SetVector<llvm::BasicBlock*> blocks_on(unsigned way) const;
};

class Spread {
public:
  // What differs to begin with. Private variables and atomic operations always do.
  using Seeds = llvm::SmallVector<std::pair<llvm::Instruction*, Axes>, 3>;

  Spread(llvm::Function& function, const Seeds& seeds);

  // Inside a region, this is how a value differs between those that take the same way.
  Axes of(const llvm::Value* value) const { return axes_.lookup(value); }
  // One for each branch that differs.
  llvm::ArrayRef<Region> regions() const { return regions_; }

private:
  void add(llvm::Instruction& instruction, Axes axes);
  void add_results(const Region& region, Axes axes);
  const Region& region_of(llvm::Instruction& branch);

  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::DenseMap<const llvm::Value*, Axes> axes_;
  llvm::SmallVector<llvm::Instruction*> changed_;
  std::vector<Region> regions_;
  llvm::DenseMap<llvm::Instruction*, size_t> region_numbers_;
};

} // namespace tenon::compiler::gpu
