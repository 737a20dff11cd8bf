// What has no vector form: a copy for each work-item, or a loop over them.
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// One scalar of every lane, in memory, where a loop can index it.
class LaneArray {
public:
  LaneArray(LaneBuilder& builder, Type* type) : b_(builder), type_(type), stored_(type) {
    // Vectors of other integer sizes are packed in memory.
    if (type->isIntegerTy())
      stored_ = builder.getIntNTy(PowerOf2Ceil(std::max(8U, type->getIntegerBitWidth())));
    memory_ = builder.new_variable(FixedVectorType::get(stored_, builder.width().total()));
    memory_->setAlignment(Align(64));
  }

  void write_parts(ArrayRef<Value*> parts) {
    for (const auto [part, value] : enumerate(parts))
      b_.CreateAlignedStore(resize(value, b_.vector_type(stored_)), part_address(part), Align(1));
  }

  void read_parts(Parts& parts) {
    for (const unsigned part : seq(b_.width().parts))
      parts.push_back(
          resize(b_.CreateAlignedLoad(b_.vector_type(stored_), part_address(part), Align(1)),
                 b_.vector_type(type_)));
  }

  Value* read(Value* lane) { return resize(b_.CreateLoad(stored_, address(lane)), type_); }
  void write(Value* lane, Value* value) { b_.CreateStore(resize(value, stored_), address(lane)); }

private:
  Value* address(Value* lane) { return b_.CreateInBoundsGEP(stored_, memory_, lane); }
  Value* part_address(size_t part) { return address(b_.getInt64(part * b_.width().lanes)); }
  Value* resize(Value* value, Type* type) {
    return value->getType() == type ? value : b_.CreateZExtOrTrunc(value, type);
  }

  LaneBuilder& b_;
  Type* type_;
  Type* stored_;
  AllocaInst* memory_;
};

std::vector<LaneArray> lane_arrays(LaneBuilder& builder, Type* type) {
  std::vector<LaneArray> arrays;
  if (!type->isVoidTy())
    for (Type* leaf : leaf_types(type))
      arrays.emplace_back(builder, leaf);
  return arrays;
}

// Without a mask, a round of the loop takes `unrolled` lanes.
void for_each_lane(LaneBuilder& b, const Mask& mask, unsigned unrolled,
                   function_ref<void(Value*)> body) {
  Value* start = mask.is_full() ? b.getInt64(0) : b.mask_bits(mask);
  BasicBlock* before = b.GetInsertBlock();
  BasicBlock* loop = b.new_block("lane");
  BasicBlock* after = b.new_block("lanes_done");
  b.CreateCondBr(mask.is_full() ? b.getTrue() : b.CreateIsNotNull(start), loop, after);
  b.SetInsertPoint(loop);
  PHINode* state = b.CreatePHI(b.getInt64Ty(), 2); // A counter, or the lanes that are left.
  Value* next = state;
  if (mask.is_full()) {
    for (const unsigned count : seq_inclusive(1U, unrolled)) {
      body(next);
      next = b.CreateAdd(state, b.getInt64(count));
    }
  } else {
    body(b.CreateBinaryIntrinsic(Intrinsic::cttz, state, b.getTrue()));
    next = b.CreateAnd(state, b.CreateSub(state, b.getInt64(1)));
  }
  state->addIncoming(start, before);
  state->addIncoming(next, b.GetInsertBlock());
  b.CreateCondBr(b.CreateICmpEQ(next, b.getInt64(mask.is_full() ? b.width().total() : 0)), after,
                 loop);
  b.SetInsertPoint(after);
}

} // namespace

Parts replicate(LaneBuilder& builder, const Instruction& source, const Mask& mask) {
  const auto operands = map_to_vector(source.operand_values(),
                                      [&](const Value* operand) { return builder.parts(operand); });
  const bool is_harmless =
      !source.mayReadOrWriteMemory() && isSafeToSpeculativelyExecuteWithVariableReplaced(&source);
  const auto unless_void = [](Value* value) {
    return value->getType()->isVoidTy() ? Parts() : Parts{value};
  };
  Parts result;
  for (const unsigned part : seq(builder.width().parts)) {
    const auto run = [&] {
      Instruction* copy = source.clone();
      copy->dropUBImplyingAttrsAndMetadata();
      for (const auto [index, operand] : enumerate(operands))
        copy->setOperand(index, operand[part]);
      return unless_void(builder.Insert(copy));
    };
    const auto skip = [&] {
      return source.getType()->isVoidTy() ? Parts() : Parts{PoisonValue::get(source.getType())};
    };
    append_range(result, builder.choose(mask.is_full() || is_harmless ? nullptr : mask.parts[part],
                                        run, skip));
  }
  return result;
}

Parts serialize(LaneBuilder& builder, const Instruction& source, const Mask& mask) {
  const unsigned part_count = builder.width().parts;
  std::vector<std::vector<LaneArray>> operands(source.getNumOperands());
  for (const Use& operand : source.operands()) {
    if (builder.shapes().shape(operand).is_uniform())
      continue;
    const Parts parts = builder.parts(operand);
    std::vector<LaneArray>& arrays = operands[operand.getOperandNo()];
    arrays = lane_arrays(builder, operand->getType());
    for (const auto [leaf, array] : enumerate(arrays))
      array.write_parts(ArrayRef(parts).slice(leaf * part_count, part_count));
  }
  std::vector<LaneArray> results;
  if (!source.use_empty())
    results = lane_arrays(builder, source.getType());

  // An integer update is no longer than the loop's own instructions.
  const bool is_brief = isa<AtomicRMWInst>(source) && source.getType()->isIntegerTy();
  for_each_lane(builder, mask, is_brief ? builder.width().lanes : 1, [&](Value* lane) {
    Instruction* copy = source.clone();
    for (Use& operand : copy->operands()) {
      Parts leaves;
      for (LaneArray& array : operands[operand.getOperandNo()])
        leaves.push_back(array.read(lane));
      operand.set(leaves.empty() ? builder.scalar(operand)
                                 : join_leaves(builder, operand->getType(), leaves));
    }
    builder.Insert(copy);
    if (!results.empty())
      for (const auto [array, leaf] : zip_equal(results, split_leaves(builder, copy)))
        array.write(lane, leaf);
  });

  Parts parts;
  for (LaneArray& array : results)
    array.read_parts(parts);
  return parts;
}

} // namespace tenon::compiler::cpu
