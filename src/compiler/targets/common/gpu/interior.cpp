#include "compiler/targets/common/gpu/interior.h"

#include <llvm/IR/MDBuilder.h>

#include "compiler/ir.h"

namespace tenon::compiler::gpu {

using namespace llvm;
using namespace PatternMatch;

namespace {

constexpr unsigned max_instructions = 1000;
// A warp at an edge runs both copies, so there must be many more that do not.
constexpr abi::Extent least_extent{1024, 64, 32};
constexpr int64_t widest_edge_share = 16;
// No thread's adjacent work-items then lie on both sides.
constexpr std::array<int64_t, 3> edge_multiple{4, 8, 1};

// Positions from `first` up to `end`. Any choice is right, and a good one lets tests fold.
struct Interior {
  int64_t size = 0;
  int64_t first = 0;
  int64_t end = size;
  unsigned tests = 0;

  void avoid(int64_t position) {
    if (position >= 0 && position < size / widest_edge_share)
      first = std::max(first, position + 1);
    else if (position <= size && position > size - size / widest_edge_share)
      end = std::min(end, position);
    else
      return;
    ++tests;
  }

  // In the interior, `value` is the position plus `offset`.
  void follow(Value& value, int64_t offset) {
    for (User* user : value.users()) {
      const APInt* constant = nullptr;
      if (isa<ZExtInst, SExtInst, TruncInst>(user))
        follow(*user, offset);
      if (user->getNumOperands() < 2 || !match(user->getOperand(1), m_APInt(constant)) ||
          constant->getSignificantBits() > 32)
        continue;
      const int64_t number = constant->getSExtValue();
      if (match(user, m_AddLike(m_Value(), m_Value()))) {
        follow(*user, offset + number);
      } else if (isa<ICmpInst, MinMaxIntrinsic, SaturatingInst>(user) ||
                 match(user, m_IRem(m_Value(), m_Value()))) {
        avoid(number - offset);
        if (offset < 0)
          avoid(-offset);
        if (isa<MinMaxIntrinsic>(user))
          follow(*user, offset);
      }
    }
  }
};

} // namespace

bool split_off_interior(Thread& thread) {
  Function& function = thread.function();
  if (thread.abi().uses_groups || function.getInstructionCount() > max_instructions)
    return false;
  SmallVector<std::pair<Instruction*, ConstantRange>, 3> ranges;
  for (const auto& [position, axis] : thread.positions()) {
    const unsigned d = Log2_32(axis);
    if (thread.extent()[d] < least_extent[d] || !thread.variant().small_ids)
      continue;
    Interior interior{static_cast<int64_t>(thread.extent()[d])};
    interior.follow(*position, 0);
    // One test alone is a guard, which costs little as it is.
    if (interior.tests < 2)
      continue;
    ranges.emplace_back(position,
                        ConstantRange(APInt(32, alignTo(interior.first, edge_multiple[d])),
                                      APInt(32, alignDown(interior.end, edge_multiple[d]))));
  }
  if (ranges.empty())
    return false;

  IRBuilder<> b(thread.add_prologue());
  BasicBlock* prologue = b.GetInsertBlock();
  BasicBlock* anywhere = prologue->getSingleSuccessor();
  ValueToValueMapTy copies;
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : to_vector(make_pointer_range(drop_begin(function))))
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", &function));
  remapInstructionsInBlocks(blocks, copies);

  Value* is_inside = b.getTrue();
  for (const auto& [position, range] : ranges) {
    Value* distance = b.CreateSub(b.Insert(position->clone()), b.getInt(range.getLower()));
    is_inside = b.CreateAnd(
        b.CreateICmpULT(distance, b.getInt(range.getUpper() - range.getLower())), is_inside);
    Thread::narrow(*cast<Instruction>(copies[position]), range);
  }
  b.CreateCondBr(is_inside, cast<BasicBlock>(copies[anywhere]), anywhere,
                 MDBuilder(b.getContext()).createLikelyBranchWeights());
  prologue->getTerminator()->eraseFromParent();
  return true;
}

} // namespace tenon::compiler::gpu
