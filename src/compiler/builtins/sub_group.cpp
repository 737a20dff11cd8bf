// Sub-group queries, votes, ballots, shuffles and block accesses. Arithmetic is in collectives.cpp.
#include "compiler/builtins/groups.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

Value* max_size(Body& b) {
  return b.getInt32(b.mode().sub_group_size);
}

Value* wait_for_sub_group(Body& b) {
  const bool has_scope = b.args.size() == 2;
  if (has_scope)
    fence_beyond_sub_group(b, b.y());
  sub_group_barrier(b);
  if (has_scope)
    fence_beyond_sub_group(b, b.y());
  return nullptr;
}

// ---- Votes and ballots ----

Value* as_int(Body& b, Value* value) {
  return b.CreateZExtOrTrunc(value, b.getInt32Ty());
}

Value* count_zeros(Body& b, Intrinsic::ID from_which_end, Value* lanes) {
  return as_int(b, b.CreateBinaryIntrinsic(from_which_end, lanes, b.getFalse()));
}

Value* first_active_lane(Body& b) {
  return count_zeros(b, Intrinsic::cttz, ballot(b, b.getTrue()));
}

Value* true_in_none(Body& b, Value* condition) {
  return as_int(b, b.CreateIsNull(ballot(b, condition)));
}

Value* all_equal(Body& b) {
  Value* first = shuffle(b, b.x(), first_active_lane(b));
  Value* differs =
      b.generic.is(reals) ? b.CreateFCmpUNE(b.x(), first) : b.CreateICmpNE(b.x(), first);
  Value* any_differs = b.getFalse();
  for (unsigned index = 0; index < b.generic.lanes; ++index)
    any_differs = b.CreateOr(b.lane(differs, index), any_differs);
  return true_in_none(b, any_differs);
}

Value* all_lanes(Body& b) {
  return ConstantInt::get(lane_set_type(b), maskTrailingOnes<uint64_t>(b.mode().sub_group_size));
}

Value* to_uint4(Body& b, Value* lanes) {
  Value* high = b.CreateLShr(b.CreateZExt(lanes, b.getInt64Ty()), 32);
  return b.from_lanes({as_int(b, lanes), as_int(b, high), b.getInt32(0), b.getInt32(0)});
}

// The bits of the first argument that stand for lanes.
Value* given_lanes(Body& b) {
  Value* pair = b.CreateBitCast(b.x(), b.type_of({Scalar::Long, 2}));
  Value* low = b.mode().sub_group_size > 32 ? b.lane(pair, 0) : b.lane(b.x(), 0);
  return b.CreateAnd(low, all_lanes(b));
}

// The lanes whose numbers compare so with the work-item's own.
template <CmpInst::Predicate relation>
Value* lanes_that_are(Body& b) {
  IntegerType* type = lane_set_type(b);
  Value* own = b.CreateShl(ConstantInt::get(type, 1), b.CreateZExt(sub_group_lane(b), type));
  if (relation == CmpInst::ICMP_EQ)
    return own;
  Value* below = b.CreateSub(own, Body::integer(own, 1));
  Value* lower = relation == CmpInst::ICMP_ULE || relation == CmpInst::ICMP_UGT
                     ? b.CreateOr(below, own)
                     : below;
  return ICmpInst::isLT(relation) || ICmpInst::isLE(relation) ? lower
                                                              : b.CreateXor(lower, all_lanes(b));
}

template <CmpInst::Predicate relation>
Value* mask(Body& b) {
  return to_uint4(b, lanes_that_are<relation>(b));
}

template <Generator counted_lanes>
Value* count_bits(Body& b) {
  Value* lanes = given_lanes(b);
  return as_int(b, b.unary(Intrinsic::ctpop, b.CreateAnd(lanes, counted_lanes(b))));
}

Value* extract_bit(Body& b, Value* index) {
  Value* lanes = given_lanes(b);
  Value* place = b.CreateZExt(b.CreateAnd(index, b.mode().sub_group_size - 1), lanes->getType());
  return as_int(b, b.CreateAnd(b.CreateLShr(lanes, place), 1));
}

Value* find_msb(Body& b) {
  return b.CreateSub(b.getInt32(lane_set_type(b)->getBitWidth() - 1),
                     count_zeros(b, Intrinsic::ctlz, given_lanes(b)));
}

// ---- Shuffles ----

template <Instruction::BinaryOps operation>
Value* shuffle_relative(Body& b) {
  return shuffle(b, b.x(), b.CreateBinOp(operation, sub_group_lane(b), b.y()));
}

Value* clustered_rotate(Body& b) {
  Value* lane = sub_group_lane(b);
  Value* within = b.CreateAnd(b.CreateAdd(lane, b.y()), b.CreateSub(b.z(), b.getInt32(1)));
  return shuffle(b, b.x(), b.CreateOr(b.CreateAnd(lane, b.CreateNeg(b.z())), within));
}

// Intel's forms read from two sub-groups' worth of values, laid end to end.
Value* shuffle_pair(Body& b, Value* index, Value* is_in_first) {
  Value* from_first = shuffle(b, b.x(), index);
  return b.CreateSelect(is_in_first, from_first, shuffle(b, b.y(), index));
}

Value* shuffle_pair_down(Body& b) {
  Value* index = b.CreateAdd(sub_group_lane(b), b.z());
  return shuffle_pair(b, index, b.CreateICmpULT(index, max_size(b)));
}

Value* shuffle_pair_up(Body& b) {
  Value* index = b.CreateSub(sub_group_lane(b), b.z());
  return shuffle_pair(b, index, b.CreateIsNeg(index));
}

// ---- Block accesses ----

Value* block_element(Body& b, Value* lane, unsigned index) {
  Value* place = b.CreateNUWAdd(b.CreateZExt(lane, b.getInt64Ty()),
                                b.getInt64(uint64_t{index} * b.mode().sub_group_size));
  return b.CreateInBoundsGEP(b.type_of({b.generic.scalar}), b.x(), place);
}

Value* block_read(Body& b) {
  Value* lane = sub_group_lane(b);
  SmallVector<Value*, 16> values;
  for (unsigned index = 0; index < b.signature.named_type.lanes; ++index)
    values.push_back(b.CreateLoad(b.type_of(b.generic), block_element(b, lane, index)));
  return b.from_lanes(values);
}

Value* block_write(Body& b) {
  Value* lane = sub_group_lane(b);
  for (unsigned index = 0; index < b.generic.lanes; ++index)
    b.CreateStore(b.lane(b.y(), index), block_element(b, lane, index));
  return nullptr;
}

constexpr Overloads table[] = {
    {"get_sub_group_id", {}, "", sub_group_id},
    {"get_sub_group_local_id", {}, "", sub_group_lane},
    {"get_sub_group_size", {}, "", sub_group_size},
    {"get_max_sub_group_size", {}, "", max_size},
    {"get_num_sub_groups", {}, "", [](Body& b) { return sub_group_count(b); }},
    {"get_enqueued_num_sub_groups",
     {},
     "",
     [](Body& b) { return sub_group_count(b, Primitive::EnqueuedLocalSize); }},
    {"sub_group_barrier", {}, "i|e", wait_for_sub_group},

    {"sub_group_all sub_group_non_uniform_all",
     {},
     "i",
     [](Body& b) { return true_in_none(b, b.CreateIsNull(b.x())); }},
    {"sub_group_any sub_group_non_uniform_any",
     {},
     "i",
     [](Body& b) { return b.CreateXor(true_in_none(b, b.CreateIsNotNull(b.x())), 1); }},
    {"sub_group_non_uniform_all_equal", numbers, "T", all_equal},
    {"sub_group_elect",
     {},
     "",
     [](Body& b) {
       Value* first = first_active_lane(b);
       return as_int(b, b.CreateICmpEQ(sub_group_lane(b), first));
     }},

    {"sub_group_ballot",
     {},
     "i",
     [](Body& b) { return to_uint4(b, ballot(b, b.CreateIsNotNull(b.x()))); }},
    {"sub_group_inverse_ballot",
     {},
     "m",
     [](Body& b) { return extract_bit(b, sub_group_lane(b)); }},
    {"sub_group_ballot_bit_extract", {}, "mi", [](Body& b) { return extract_bit(b, b.y()); }},
    {"sub_group_ballot_bit_count", {}, "m", count_bits<all_lanes>},
    {"sub_group_ballot_inclusive_scan", {}, "m", count_bits<lanes_that_are<CmpInst::ICMP_ULE>>},
    {"sub_group_ballot_exclusive_scan", {}, "m", count_bits<lanes_that_are<CmpInst::ICMP_ULT>>},
    {"sub_group_ballot_find_lsb",
     {},
     "m",
     [](Body& b) { return count_zeros(b, Intrinsic::cttz, given_lanes(b)); }},
    {"sub_group_ballot_find_msb", {}, "m", find_msb},
    {"get_sub_group_eq_mask", {}, "", mask<CmpInst::ICMP_EQ>},
    {"get_sub_group_ge_mask", {}, "", mask<CmpInst::ICMP_UGE>},
    {"get_sub_group_gt_mask", {}, "", mask<CmpInst::ICMP_UGT>},
    {"get_sub_group_le_mask", {}, "", mask<CmpInst::ICMP_ULE>},
    {"get_sub_group_lt_mask", {}, "", mask<CmpInst::ICMP_ULT>},

    {"sub_group_broadcast sub_group_non_uniform_broadcast sub_group_shuffle "
     "intel_sub_group_broadcast intel_sub_group_shuffle",
     numbers, "Ti", [](Body& b) { return shuffle(b, b.x(), b.y()); }},
    {"sub_group_broadcast_first", numbers, "T",
     [](Body& b) { return shuffle(b, b.x(), first_active_lane(b)); }},
    {"sub_group_shuffle_xor intel_sub_group_shuffle_xor", numbers, "Ti",
     shuffle_relative<Instruction::Xor>},
    {"sub_group_shuffle_down sub_group_rotate", numbers, "Ti", shuffle_relative<Instruction::Add>},
    {"sub_group_shuffle_up", numbers, "Ti", shuffle_relative<Instruction::Sub>},
    {"sub_group_clustered_rotate", numbers, "Tii", clustered_rotate},
    {"intel_sub_group_shuffle_down", numbers, "TTi", shuffle_pair_down},
    {"intel_sub_group_shuffle_up", numbers, "TTi", shuffle_pair_up},

    {"intel_sub_group_block_read intel_sub_group_block_read_uc intel_sub_group_block_read_us "
     "intel_sub_group_block_read_ui intel_sub_group_block_read_ul",
     unsigned_integers, "P", block_read},
    {"intel_sub_group_block_write intel_sub_group_block_write_uc intel_sub_group_block_write_us "
     "intel_sub_group_block_write_ui intel_sub_group_block_write_ul",
     unsigned_integers, "pT", block_write},
};

} // namespace

std::span<const Overloads> sub_group_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
