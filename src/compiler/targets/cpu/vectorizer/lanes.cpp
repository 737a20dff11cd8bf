#include "compiler/targets/cpu/vectorizer/lanes.h"

#include <llvm/IR/MDBuilder.h>

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

SmallVector<Type*> member_types(Type* type) {
  if (auto* vector = dyn_cast<FixedVectorType>(type))
    return SmallVector<Type*>(vector->getNumElements(), vector->getElementType());
  if (auto* array = dyn_cast<ArrayType>(type))
    return SmallVector<Type*>(array->getNumElements(), array->getElementType());
  return SmallVector<Type*>(cast<StructType>(type)->elements());
}

bool is_leaf(const Type* type) {
  return !type->isVectorTy() && !type->isAggregateType();
}

} // namespace

SmallVector<Type*> leaf_types(Type* type) {
  if (is_leaf(type))
    return {type};
  SmallVector<Type*> leaves;
  for (Type* member : member_types(type))
    append_range(leaves, leaf_types(member));
  return leaves;
}

Parts split_leaves(IRBuilderBase& builder, Value* value) {
  Type* type = value->getType();
  if (is_leaf(type))
    return {value};
  Parts leaves;
  for (const unsigned index : seq<unsigned>(member_types(type).size()))
    append_range(leaves, split_leaves(builder, type->isVectorTy()
                                                   ? builder.CreateExtractElement(value, index)
                                                   : builder.CreateExtractValue(value, index)));
  return leaves;
}

Value* join_leaves(IRBuilderBase& builder, Type* type, ArrayRef<Value*> leaves) {
  if (is_leaf(type))
    return leaves.front();
  Value* whole = PoisonValue::get(type);
  for (const auto [index, member_type] : enumerate(member_types(type))) {
    Value* member = join_leaves(builder, member_type, leaves);
    leaves = leaves.drop_front(leaf_types(member_type).size());
    whole = type->isVectorTy() ? builder.CreateInsertElement(whole, member, index)
                               : builder.CreateInsertValue(whole, member, index);
  }
  return whole;
}

LaneBuilder::LaneBuilder(Function& target, const ShapeAnalysis& shapes, const VectorUnit& unit,
                         Width width)
    : IRBuilder(target.getContext()), target_(target), shapes_(shapes), unit_(unit), width_(width) {
  SetInsertPoint(new_block("entry"));
}

WideValue LaneBuilder::lookup(const Value* source) const {
  if (isa<Instruction, Argument>(source))
    return values_.at(source);
  return {const_cast<Value*>(source)};
}

Value* LaneBuilder::scalar(const Value* source) {
  Value* base = lookup(source).base;
  return base->getType() == source->getType() ? base : CreateTrunc(base, source->getType());
}

Parts LaneBuilder::parts(const Value* source) {
  WideValue wide = lookup(source);
  return wide.parts.empty() ? affine_parts(source) : std::move(wide.parts);
}

Parts LaneBuilder::affine_parts(const Value* source) {
  const int64_t stride = shapes_.shape(source).stride;
  Value* base = scalar(source);
  Parts result;
  if (stride == 0) {
    for (Value* leaf : width_.lanes == 1 ? Parts{base} : split_leaves(*this, base))
      result.append(width_.parts, splat(leaf));
    return result;
  }
  Type* type = base->getType();
  Value* start = type->isPointerTy() ? base : splat(base);
  for (const unsigned part : seq(width_.parts))
    result.push_back(type->isPointerTy() ? CreatePtrAdd(start, ramp(getInt64Ty(), stride, part))
                                         : CreateAdd(start, ramp(type, stride, part)));
  return result;
}

Instruction* LaneBuilder::clone_on_scalars(const Instruction& source) {
  Instruction* copy = source.clone();
  for (Use& operand : copy->operands())
    operand.set(scalar(operand.get()));
  return Insert(copy);
}

Type* LaneBuilder::base_type(const Value* source) {
  Type* type = source->getType();
  return type->isIntegerTy() && shapes_.shape(source).stride != 0 ? getInt64Ty() : type;
}

Type* LaneBuilder::vector_type(Type* element) const {
  return width_.lanes == 1 ? element : FixedVectorType::get(element, width_.lanes);
}

SmallVector<Type*> LaneBuilder::part_types(Type* type) const {
  SmallVector<Type*> types;
  for (Type* leaf : width_.lanes == 1 ? SmallVector<Type*>{type} : leaf_types(type))
    types.append(width_.parts, vector_type(leaf));
  return types;
}

Constant* LaneBuilder::ramp(Type* integer, int64_t stride, unsigned part) const {
  SmallVector<Constant*, 16> steps;
  for (const unsigned lane : seq(part * width_.lanes, (part + 1) * width_.lanes))
    steps.push_back(ConstantInt::get(integer, stride * lane, true, /*ImplicitTrunc=*/true));
  return width_.lanes == 1 ? steps.front() : ConstantVector::get(steps);
}

Value* LaneBuilder::mask_part(const Mask& mask, unsigned part) const {
  return mask.is_full() ? Constant::getAllOnesValue(vector_type(Type::getInt1Ty(getContext())))
                        : mask.parts[part];
}

Mask LaneBuilder::restrict(const Mask& mask, const Parts& condition, bool wanted) {
  Mask result;
  for (const unsigned part : seq(width_.parts)) {
    Value* holds = wanted ? condition[part] : CreateNot(condition[part]);
    // Not a plain `and`: the condition may be poison in idle lanes.
    result.parts.push_back(mask.is_full() ? holds : CreateLogicalAnd(mask.parts[part], holds));
  }
  return result;
}

Value* LaneBuilder::any(const Mask& mask) {
  if (mask.is_full())
    return getTrue();
  return CreateIsNotNull(CreateBitCast(CreateOr(mask.parts), getIntNTy(width_.lanes)));
}

Value* LaneBuilder::all(const Mask& mask) {
  if (mask.is_full())
    return getTrue();
  Type* bits = getIntNTy(width_.lanes);
  return CreateICmpEQ(CreateBitCast(CreateAnd(mask.parts), bits), Constant::getAllOnesValue(bits));
}

Value* LaneBuilder::mask_bits(const Mask& mask) {
  Value* result = getInt64(0);
  for (const unsigned part : seq(width_.parts)) {
    Value* bits = CreateBitCast(mask_part(mask, part), getIntNTy(width_.lanes));
    result =
        CreateOr(CreateShl(CreateZExt(bits, getInt64Ty()), uint64_t{part} * width_.lanes), result);
  }
  return result;
}

Value* LaneBuilder::both(Value* first_guard, Value* second_guard) {
  if (first_guard == nullptr || first_guard == getTrue() || first_guard == second_guard)
    return second_guard == getTrue() ? nullptr : second_guard;
  if (second_guard == nullptr || second_guard == getTrue())
    return first_guard;
  return CreateLogicalAnd(first_guard, second_guard);
}

BasicBlock* LaneBuilder::new_block(const Twine& name) {
  return BasicBlock::Create(getContext(), name, &target_);
}

AllocaInst* LaneBuilder::new_variable(Type* type) {
  return new AllocaInst(type, 0, "", target_.getEntryBlock().begin());
}

// Either way is right when a guard is computed from poison that no lane goes on to use.
void LaneBuilder::branch_on_hope(Value* condition, BasicBlock* likely, BasicBlock* rare) {
  CreateCondBr(CreateFreeze(condition), likely, rare,
               MDBuilder(getContext()).createLikelyBranchWeights());
}

Parts LaneBuilder::choose(Value* condition, function_ref<Parts()> likely,
                          function_ref<Parts()> otherwise) {
  if (condition == nullptr || condition == getTrue())
    return likely();
  const std::array starts{new_block("fast"), new_block("slow")};
  BasicBlock* merge = new_block("merge");
  branch_on_hope(condition, starts[0], starts[1]);

  std::array<Parts, 2> results;
  std::array<BasicBlock*, 2> ends{};
  for (const unsigned side : {0U, 1U}) {
    SetInsertPoint(starts[side]);
    results[side] = side == 0 ? likely() : otherwise();
    ends[side] = GetInsertBlock();
    CreateBr(merge);
  }
  SetInsertPoint(merge);
  Parts merged;
  for (const auto [first, second] : zip_equal(results[0], results[1])) {
    PHINode* phi = CreatePHI(first->getType(), 2);
    phi->addIncoming(first, ends[0]);
    phi->addIncoming(second, ends[1]);
    merged.push_back(phi);
  }
  return merged;
}

void LaneBuilder::give_up_unless(Value* condition) {
  if (condition == nullptr || condition == getTrue())
    return;
  if (give_up_block_ == nullptr) {
    give_up_block_ = new_block("give_up");
    ReturnInst::Create(getContext(), getFalse(), give_up_block_);
  }
  BasicBlock* next = new_block("assumed");
  branch_on_hope(condition, next, give_up_block_);
  SetInsertPoint(next);
}

} // namespace tenon::compiler::cpu
