#include "compiler/targets/ptx/warps.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/Regex.h>

#include "abi/gpu_entry.h"
#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/common/sub_groups.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

constexpr unsigned lanes = abi::gpu_warp_size;
constexpr unsigned first_with_redux = 80;

// By Combiner.
constexpr auto redux_operations = std::to_array<Intrinsic::ID>(
    {Intrinsic::nvvm_redux_sync_add, Intrinsic::not_intrinsic, Intrinsic::nvvm_redux_sync_min,
     Intrinsic::nvvm_redux_sync_max, Intrinsic::nvvm_redux_sync_umin,
     Intrinsic::nvvm_redux_sync_umax, Intrinsic::nvvm_redux_sync_and, Intrinsic::nvvm_redux_sync_or,
     Intrinsic::nvvm_redux_sync_xor});

class Warp {
public:
  // `is_together`: all of the warp's threads come to this call. `is_full`: it has 32 of them.
  Warp(CallInst& call, bool is_together, bool is_full) : b_(&call) {
    if (is_together && is_full)
      active_ = b_.getInt32(~0U);
    else if (is_together)
      active_ =
          b_.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {b_.getInt32(~0U), b_.getTrue()});
    else
      active_ = b_.CreateIntrinsic(Intrinsic::nvvm_activemask, {});
  }

  Value* ballot(Value* condition) {
    return b_.CreateZExt(b_.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {active_, condition}),
                         b_.getInt64Ty());
  }

  Value* shuffle(Value* value, Value* lane, Intrinsic::ID how = Intrinsic::nvvm_shfl_sync_idx_i32) {
    Value* bound = b_.getInt32(how == Intrinsic::nvvm_shfl_sync_up_i32 ? 0 : lanes - 1);
    return by_words(b_, value, [&](Value* word) {
      return b_.CreateIntrinsic(how, {active_, word, lane, bound});
    });
  }

  Value* reduce(Value* value, Combiner combiner, unsigned cluster, bool has_redux) {
    Type* type = value->getType();
    const Intrinsic::ID redux = redux_operations[to_underlying(combiner)];
    if (has_redux && cluster == lanes && redux != Intrinsic::not_intrinsic && type->isIntegerTy() &&
        type->getIntegerBitWidth() <= 32) {
      const bool is_signed = combiner == Combiner::Min || combiner == Combiner::Max;
      Value* word = b_.CreateIntCast(value, b_.getInt32Ty(), is_signed);
      return b_.CreateTrunc(b_.CreateIntrinsic(redux, {word, active_}), type);
    }
    const auto butterfly = [&] {
      Value* result = value;
      for (unsigned step = 1; step < cluster; step *= 2)
        result = combine(b_, combiner, result,
                         shuffle(result, b_.getInt32(step), Intrinsic::nvvm_shfl_sync_bfly_i32));
      return result;
    };
    return by_fullness(butterfly, [&] {
      Value* first = b_.CreateAnd(lane(), ~(cluster - 1));
      return gather(value, combiner, first, b_.CreateAdd(first, b_.getInt32(cluster)));
    });
  }

  Value* scan(Value* value, Combiner combiner, bool is_inclusive) {
    const auto from_below = [&](Value* sum, unsigned step) {
      return shuffle(sum, b_.getInt32(step), Intrinsic::nvvm_shfl_sync_up_i32);
    };
    const auto doubling = [&] {
      Value* sum = value;
      for (unsigned step = 1; step < lanes; step *= 2) {
        Value* longer = combine(b_, combiner, from_below(sum, step), sum);
        sum = b_.CreateSelect(b_.CreateICmpUGE(lane(), b_.getInt32(step)), longer, sum);
      }
      if (is_inclusive)
        return sum;
      Value* before = from_below(sum, 1);
      return b_.CreateSelect(b_.CreateIsNull(lane()), identity_of(combiner, value->getType()),
                             before);
    };
    return by_fullness(doubling, [&] {
      return gather(value, combiner, b_.getInt32(0),
                    b_.CreateAdd(lane(), b_.getInt32(is_inclusive ? 1 : 0)));
    });
  }

private:
  Value* lane() { return b_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}); }

  Value* by_fullness(function_ref<Value*()> if_full, function_ref<Value*()> otherwise) {
    if (isa<Constant>(active_))
      return if_full();
    Instruction& next = *b_.GetInsertPoint();
    std::array<Instruction*, 2> ends{};
    SplitBlockAndInsertIfThenElse(b_.CreateICmpEQ(active_, b_.getInt32(~0U)), next.getIterator(),
                                  ends.data(), &ends[1]);
    b_.SetInsertPoint(ends[1]);
    Value* partial = otherwise();
    b_.SetInsertPoint(ends[0]);
    active_ = b_.getInt32(~0U);
    Value* full = if_full();
    b_.SetInsertPoint(&next);
    PHINode* result = b_.CreatePHI(full->getType(), 2);
    result->addIncoming(full, ends[0]->getParent());
    result->addIncoming(partial, ends[1]->getParent());
    return result;
  }

  Value* gather(Value* value, Combiner combiner, Value* first, Value* end) {
    return combine_lanes(b_, active_, value, combiner, first, end,
                         [&](Value* lane) { return shuffle(value, lane); });
  }

  IRBuilder<> b_;
  Value* active_;
};

// The blocks that only some of a warp's threads may come to at a time.
SmallPtrSet<const BasicBlock*, 16> divergent_blocks(gpu::Thread& thread,
                                                    ArrayRef<CallInst*> calls) {
  gpu::Spread::Seeds seeds = thread.positions();
  for (CallInst* call : calls) {
    const SubGroupPrimitive primitive = *sub_group_primitive_called_by(*call);
    if (primitive == SubGroupPrimitive::Id || primitive == SubGroupPrimitive::Ballot ||
        (primitive == SubGroupPrimitive::Reduce && constant_argument(*call, 2) == lanes))
      call->addFnAttr(Attribute::get(call->getContext(), gpu::uniform_attribute));
    else
      seeds.emplace_back(call, gpu::all_axes);
  }
  const gpu::Spread spread(thread.function(), seeds);
  SmallPtrSet<const BasicBlock*, 16> blocks;
  for (const gpu::Region& region : spread.regions())
    blocks.insert_range(region.blocks);
  return blocks;
}

} // namespace

void gather_before_collectives(Function& function) {
  static const Regex collective("^_Z[0-9]+(sub|work)_group_(reduce_|scan_|all|any|broadcast[^_])");
  for (CallInst* call : all_of_kind<CallInst>(function)) {
    if (!collective.match(call->getCalledOperand()->getName()))
      continue;
    IRBuilder<> b(call);
    b.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {b.getInt32(~0U)});
  }
}

void lower_sub_groups(gpu::Thread& thread, unsigned architecture) {
  const auto calls = filter_to_vector(all_of_kind<CallInst>(thread.function()), [](CallInst* call) {
    return sub_group_primitive_called_by(*call).has_value();
  });
  if (calls.empty())
    return;
  const auto divergent = divergent_blocks(thread, calls);
  const auto together =
      map_to_vector(calls, [&](CallInst* call) { return !divergent.contains(call->getParent()); });
  const abi::Extent& group = thread.group();
  const bool is_full =
      group[0] != 0 && abi::product(group) % lanes == 0 && thread.has_uniform_groups();

  for (const auto [call, is_together] : zip_equal(calls, together)) {
    IRBuilder<> b(call);
    const auto warp = [&, call = call, is_together = is_together] {
      return Warp(*call, is_together, is_full);
    };
    const auto combiner = [call = call] {
      return static_cast<Combiner>(constant_argument(*call, 1));
    };
    Value* result = nullptr;
    switch (*sub_group_primitive_called_by(*call)) {
    case SubGroupPrimitive::Id:
      result = b.CreateUDiv(thread.linear_id(b), b.getInt32(lanes));
      break;
    case SubGroupPrimitive::Lane:
      result = b.CreateURem(thread.linear_id(b), b.getInt32(lanes));
      break;
    case SubGroupPrimitive::Ballot:
      result = warp().ballot(call->getArgOperand(0));
      break;
    case SubGroupPrimitive::Shuffle:
      result = warp().shuffle(call->getArgOperand(0), call->getArgOperand(1));
      break;
    case SubGroupPrimitive::Reduce:
      result = warp().reduce(call->getArgOperand(0), combiner(), constant_argument(*call, 2),
                             architecture >= first_with_redux);
      break;
    case SubGroupPrimitive::Scan:
      result = warp().scan(call->getArgOperand(0), combiner(), constant_argument(*call, 2) != 0);
      break;
    case SubGroupPrimitive::Barrier: // All must come to it, or have ended.
      b.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {b.getInt32(~0U)});
      break;
    }
    if (result != nullptr)
      call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

} // namespace tenon::compiler::ptx
