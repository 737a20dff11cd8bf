// Operations across lanes: the sub-group primitives, and one atomic update for all lanes.
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

using Operation = AtomicRMWInst::BinOp;

// Null for an operation that cannot be regrouped.
Constant* identity_of(Operation operation, Type* type) {
  const unsigned bits = type->getScalarSizeInBits();
  switch (operation) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::FAdd:
  case AtomicRMWInst::Or:
  case AtomicRMWInst::Xor:
  case AtomicRMWInst::UMax:
    return Constant::getNullValue(type);
  case AtomicRMWInst::And:
  case AtomicRMWInst::UMin:
    return Constant::getAllOnesValue(type);
  case AtomicRMWInst::Max:
    return ConstantInt::get(type, APInt::getSignedMinValue(bits));
  case AtomicRMWInst::Min:
    return ConstantInt::get(type, APInt::getSignedMaxValue(bits));
  case AtomicRMWInst::FMax:
  case AtomicRMWInst::FMin:
    return ConstantFP::getInfinity(type, /*Negative=*/operation == AtomicRMWInst::FMax);
  default:
    return nullptr;
  }
}

// How the operands of two such updates become one.
Operation merging_of(const AtomicRMWInst& update) {
  return update.getOperation() == AtomicRMWInst::Sub ? AtomicRMWInst::Add : update.getOperation();
}

// An associative and commutative operation over the active lanes.
class LaneFold {
public:
  // Without an operation it multiplies, which no atomic does.
  LaneFold(LaneBuilder& builder, std::optional<Operation> operation, const Value& source,
           const Mask& mask)
      : b_(builder), operation_(operation), lanes_(static_cast<int>(builder.width().lanes)),
        values_(builder.parts(&source)) {
    Type* type = source.getType();
    identity_ = operation ? identity_of(*operation, type)
                          : ConstantExpr::getBinOpIdentity(multiplication_of(type), type);
    // An infinity would beat a NaN.
    const bool is_extreme = operation == AtomicRMWInst::FMin || operation == AtomicRMWInst::FMax;
    filler_ = is_extreme ? ConstantFP::getNaN(type) : identity_;
    for (const auto [part, value] : enumerate(values_))
      value = b_.CreateSelect(b_.mask_part(mask, part), value, b_.splat(filler_));
  }

  // Every lane gets the result of its cluster.
  Parts reduce(unsigned cluster) {
    Parts sums = values_;
    for (int distance = static_cast<int>(cluster / 2); distance != 0; distance /= 2) {
      const auto partners =
          map_to_vector(seq(lanes_), [&](int lane) { return lane ^ (distance % lanes_); });
      const Parts before = sums;
      for (const auto [part, sum] : enumerate(sums))
        sum = merge(sum, b_.CreateShuffleVector(before[part ^ (distance / lanes_)], partners));
    }
    return sums;
  }

  Value* total() { return b_.CreateExtractElement(reduce(b_.width().total()).front(), 0UL); }

  Parts scan(bool inclusive) {
    Value* earlier = inclusive ? filler_ : identity_;
    Parts result;
    for (Value* sums : values_) {
      for (int distance = 1; distance < lanes_; distance *= 2)
        sums = merge(sums, shift_up(sums, distance));
      result.push_back(merge(b_.splat(earlier), inclusive ? sums : shift_up(sums, 1)));
      earlier = merge(earlier, b_.CreateExtractElement(sums, lanes_ - 1));
    }
    return result;
  }

private:
  static Instruction::BinaryOps multiplication_of(const Type* type) {
    return type->isFPOrFPVectorTy() ? Instruction::FMul : Instruction::Mul;
  }

  Value* merge(Value* first, Value* second) {
    return operation_ ? buildAtomicRMWValue(*operation_, b_, first, second)
                      : b_.CreateBinOp(multiplication_of(first->getType()), first, second);
  }

  Value* shift_up(Value* vector, int distance) {
    return b_.CreateShuffleVector(b_.splat(filler_), vector,
                                  to_vector(seq(lanes_ - distance, (2 * lanes_) - distance)));
  }

  LaneBuilder& b_;
  std::optional<Operation> operation_;
  int lanes_;
  Parts values_;
  Constant* identity_; // What an exclusive scan starts with.
  Constant* filler_;   // What changes no other value.
};

LaneFold fold_for(LaneBuilder& b, const Instruction& call, const Mask& mask) {
  using Rmw = AtomicRMWInst;
  using Row = std::array<std::optional<Operation>, 9>; // By Combiner.
  constexpr Row integers{Rmw::Add,  std::nullopt, Rmw::Min, Rmw::Max, Rmw::UMin,
                         Rmw::UMax, Rmw::And,     Rmw::Or,  Rmw::Xor};
  constexpr Row reals{Rmw::FAdd, std::nullopt, Rmw::FMin, Rmw::FMax};
  const Row& row = call.getType()->isIntegerTy() ? integers : reals;
  return {b, row[constant_argument(call, 1)], *call.getOperand(0), mask};
}

// `read` gives what one part holds at a place; this picks the part that `lane` lies in.
Value* from_any_part(LaneBuilder& b, const Parts& parts, Value* lane,
                     function_ref<Value*(Value* part, Value* place)> read) {
  const unsigned lanes = b.width().lanes;
  lane = b.CreateAnd(b.CreateFreeze(lane), b.width().total() - 1);
  Value* result = nullptr;
  for (const auto [index, part] : enumerate(parts)) {
    Value* value = read(b.CreateFreeze(part), b.CreateAnd(lane, lanes - 1));
    Value* is_earlier = b.CreateICmpULT(lane, ConstantInt::get(lane->getType(), index * lanes));
    result = result == nullptr ? value : b.CreateSelect(is_earlier, result, value);
  }
  return result;
}

WideValue shuffle(LaneBuilder& b, const Instruction& call) {
  const Parts values = b.parts(call.getOperand(0));
  if (b.shapes().shape(&call).is_uniform())
    return {from_any_part(b, values, b.scalar(call.getOperand(1)), [&](Value* part, Value* place) {
      return b.CreateExtractElement(part, place);
    })};
  // The back end makes one permutation of this.
  const auto permute = [&](Value* part, Value* places) {
    Value* result = PoisonValue::get(part->getType());
    for (const unsigned lane : seq(b.width().lanes))
      result = b.CreateInsertElement(
          result, b.CreateExtractElement(part, b.CreateExtractElement(places, lane)), lane);
    return result;
  };
  return {.parts = map_to_vector<4>(b.parts(call.getOperand(1)), [&](Value* lanes) {
            return from_any_part(b, values, lanes, permute);
          })};
}

} // namespace

std::optional<WideValue> widen_sub_group(LaneBuilder& builder, const Instruction& source,
                                         const Mask& mask) {
  const std::optional<SubGroupPrimitive> primitive = sub_group_primitive_called_by(source);
  if (!primitive)
    return std::nullopt;
  switch (*primitive) {
  case SubGroupPrimitive::Ballot:
    return WideValue{
        builder.mask_bits(builder.restrict(mask, builder.parts(source.getOperand(0)), true))};
  case SubGroupPrimitive::Shuffle:
    return shuffle(builder, source);
  case SubGroupPrimitive::Reduce:
    if (const uint64_t cluster = constant_argument(source, 2); cluster != whole_sub_group)
      return WideValue{.parts = fold_for(builder, source, mask).reduce(cluster)};
    return WideValue{fold_for(builder, source, mask).total()};
  case SubGroupPrimitive::Scan:
    return WideValue{.parts =
                         fold_for(builder, source, mask).scan(constant_argument(source, 2) != 0)};
  default:
    return WideValue(); // Lanes in lock-step need no barrier.
  }
}

bool is_combinable_atomic(const Instruction& source, const ShapeAnalysis& shapes) {
  const auto* update = dyn_cast<AtomicRMWInst>(&source);
  return update != nullptr && source.getType()->isIntegerTy() &&
         shapes.shape(update->getPointerOperand()).is_uniform() &&
         identity_of(merging_of(*update), source.getType()) != nullptr;
}

// Memory gets the lanes' total, and a scan tells each lane what it would have seen.
std::optional<Parts> combine_atomic(LaneBuilder& builder, const Instruction& source,
                                    const Mask& mask) {
  if (!is_combinable_atomic(source, builder.shapes()))
    return std::nullopt;
  const auto* update = cast<AtomicRMWInst>(&source);
  const Operation operation = update->getOperation();
  LaneFold fold(builder, merging_of(*update), *update->getValOperand(), mask);
  Value* total = fold.total();
  Value* old = builder.splat(
      builder.CreateAtomicRMW(operation, builder.scalar(update->getPointerOperand()), total,
                              update->getAlign(), update->getOrdering(), update->getSyncScopeID()));
  return map_to_vector<4>(fold.scan(false), [&](Value* earlier) {
    return buildAtomicRMWValue(operation, builder, old, earlier);
  });
}

} // namespace tenon::compiler::cpu
