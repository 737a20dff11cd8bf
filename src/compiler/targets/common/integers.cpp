#include "compiler/targets/common/integers.h"

#include "compiler/ir.h"
#include "compiler/passes/safe_division.h"
#include "compiler/targets/common/intrinsics.h"
#include "compiler/targets/common/rewriter.h"

namespace tenon::compiler {

using namespace llvm;
using namespace PatternMatch;

namespace {

constexpr unsigned widest_legal = 64;

unsigned bits_in(const Value* integer) {
  return integer->getType()->getIntegerBitWidth();
}

unsigned promoted_width(unsigned bits) {
  return std::max(8U, std::bit_ceil(bits));
}

bool is_odd(const Type* type) {
  return type->isIntegerTy() && !type->isIntegerTy(1) &&
         type->getIntegerBitWidth() != promoted_width(type->getIntegerBitWidth());
}

bool is_illegal(const Type* type) {
  return is_odd(type) || (type->isIntegerTy() && type->getIntegerBitWidth() > widest_legal);
}

// Makes loads and stores of illegal integers and of i1 out of legal ones.
void split_accesses(Function& function) {
  for (Instruction* access : all_of_kind<Instruction>(function)) {
    Value* pointer = getLoadStorePointerOperand(access);
    Type* type = pointer != nullptr ? getLoadStoreType(access) : nullptr;
    if (type == nullptr || (!is_illegal(type) && !type->isIntegerTy(1)))
      continue;
    IRBuilder<> b(access);
    const uint64_t size = function.getDataLayout().getTypeStoreSize(type);
    SmallVector<Value*> pieces;
    for (uint64_t offset = 0; offset < size;) {
      const unsigned bytes = std::bit_floor(std::min<uint64_t>(size - offset, widest_legal / 8));
      Value* place = offset == 0 ? pointer : b.CreatePtrAdd(pointer, b.getInt64(offset));
      const Align alignment = commonAlignment(getLoadStoreAlignment(access), offset);
      if (auto* store = dyn_cast<StoreInst>(access))
        b.CreateAlignedStore(extract_bits(b, {store->getValueOperand()}, offset * 8, bytes * 8),
                             place, alignment, store->isVolatile());
      else
        pieces.push_back(
            b.CreateAlignedLoad(b.getIntNTy(bytes * 8), place, alignment, access->isVolatile()));
      offset += bytes;
    }
    if (!pieces.empty())
      access->replaceAllUsesWith(assemble_bits(b, pieces, type));
    access->eraseFromParent();
  }
}

bool reads_signed(const Instruction& instruction, unsigned operand) {
  const auto* comparison = dyn_cast<ICmpInst>(&instruction);
  return (comparison != nullptr && comparison->isSigned()) ||
         (instruction.getOpcode() == Instruction::AShr && operand == 0) ||
         is_contained({Instruction::SDiv, Instruction::SRem}, instruction.getOpcode()) ||
         isa<SExtInst, SIToFPInst>(instruction);
}

// A comparison or binary operation again, on other operands and with none of its promises.
Value* repeat(IRBuilderBase& b, const Instruction& instruction, Value* x, Value* y) {
  if (const auto* comparison = dyn_cast<ICmpInst>(&instruction))
    return b.CreateICmp(comparison->getPredicate(), x, y);
  return b.CreateBinOp(cast<BinaryOperator>(instruction).getOpcode(), x, y);
}

void widen_boolean_arithmetic(Function& function) {
  for (Instruction* operation : all_of_kind<Instruction>(function)) {
    if (!isa<BinaryOperator, ICmpInst>(operation) || operation->isBitwiseLogicOp() ||
        !operation->getOperand(0)->getType()->isIntegerTy(1))
      continue;
    IRBuilder<> b(operation);
    const auto widened = [&](unsigned index) {
      return b.CreateIntCast(operation->getOperand(index), b.getInt32Ty(),
                             reads_signed(*operation, index));
    };
    Value* x = widened(0);
    replace(*operation, b.CreateTrunc(repeat(b, *operation, x, widened(1)), b.getInt1Ty()));
  }
}

// Keeps an odd integer zero-extended to the next power of two.
class Promoter final : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  SmallVector<Type*, 2> part_types(Type* type) override {
    return is_odd(type) ? SmallVector<Type*, 2>{promoted(type)} : SmallVector<Type*, 2>{};
  }

  Parts take_apart(Value& whole) override {
    return {builder().CreateZExt(&whole, promoted(whole.getType()))};
  }

  Value* put_together(const Parts& parts, Type* type) override {
    return builder().CreateTrunc(parts[0], type);
  }

  Parts rewrite(Instruction& instruction) override {
    IRBuilderBase& b = builder();
    Type* type = promoted(instruction.getType());
    Value* result = nullptr;
    if (auto* choice = dyn_cast<SwitchInst>(&instruction)) {
      Value* selector = operand(instruction, 0);
      SwitchInst* wider = b.CreateSwitch(selector, choice->getDefaultDest());
      for (const auto& each : choice->cases())
        wider->addCase(b.getInt(each.getCaseValue()->getValue().zext(bits_in(selector))),
                       each.getCaseSuccessor());
      result = wider;
    } else if (isa<BinaryOperator, ICmpInst>(instruction)) {
      Value* x = operand(instruction, 0);
      result = repeat(b, instruction, x, operand(instruction, 1));
    } else if (isa<TruncInst, ZExtInst, SExtInst>(instruction)) {
      result = b.CreateIntCast(operand(instruction, 0), type, isa<SExtInst>(instruction));
    } else if (isa<CastInst>(instruction) && !isa<BitCastInst>(instruction)) {
      result = b.CreateCast(cast<CastInst>(instruction).getOpcode(), operand(instruction, 0), type);
    } else {
      return {};
    }
    if (type != instruction.getType())
      result = b.CreateAnd(result, APInt::getLowBitsSet(bits_in(result), bits_in(&instruction)));
    return {result};
  }

  Type* promoted(Type* type) {
    return is_odd(type) ? builder().getIntNTy(promoted_width(type->getIntegerBitWidth())) : type;
  }

  Value* operand(Instruction& instruction, unsigned index) {
    Value* old = instruction.getOperand(index);
    if (!is_odd(old->getType()))
      return old;
    Value* value = parts_of(old)[0];
    const unsigned spare = bits_in(value) - bits_in(old);
    return reads_signed(instruction, index)
               ? builder().CreateAShr(builder().CreateShl(value, spare), spare)
               : value;
  }
};

// Keeps a wide integer as its lower and upper half.
class Splitter final : public Rewriter {
public:
  Splitter(Function& function, unsigned bits, const HalfOperations& operations)
      : Rewriter(function), b_(builder()), half_(b_.getIntNTy(bits / 2)), half_bits_(bits / 2),
        operations_(operations) {}

private:
  SmallVector<Type*, 2> part_types(Type* type) override {
    return SmallVector<Type*, 2>(type->isIntegerTy(2 * half_bits_) ? 2 : 0, half_);
  }

  Parts take_apart(Value& whole) override {
    return {b_.CreateTrunc(&whole, half_), isa<Constant>(whole)
                                               ? extract_bits(b_, {&whole}, half_bits_, half_bits_)
                                               : operations_.upper_half(b_, &whole)};
  }

  Value* put_together(const Parts& parts, Type*) override {
    return operations_.join(b_, parts[0], parts[1]);
  }

  Parts rewrite(Instruction& instruction) override {
    if (isa<TruncInst>(instruction) && bits_in(&instruction) <= half_bits_)
      return {b_.CreateTrunc(parts_of(instruction.getOperand(0))[0], instruction.getType())};
    if (isa<ZExtInst, SExtInst>(instruction) && bits_in(instruction.getOperand(0)) <= half_bits_) {
      Value* lower = b_.CreateIntCast(instruction.getOperand(0), half_, isa<SExtInst>(instruction));
      return {lower, isa<SExtInst>(instruction) ? sign_of(lower) : number(0)};
    }
    if (!isa<BinaryOperator, ICmpInst>(instruction) || instruction.isIntDivRem())
      return {};

    const Parts x = parts_of(instruction.getOperand(0));
    const Parts y = parts_of(instruction.getOperand(1));
    if (auto* comparison = dyn_cast<ICmpInst>(&instruction))
      return {compare(comparison->getPredicate(), x, y)};
    if (instruction.isShift())
      return shift(instruction.getOpcode(), x, y[0]);
    if (instruction.getOpcode() == Instruction::Mul)
      return multiply(instruction, x, y);
    Parts result{repeat(b_, instruction, x[0], y[0]), repeat(b_, instruction, x[1], y[1])};
    if (instruction.isBitwiseLogicOp() || match(y[0], m_Zero()))
      return result;
    // A comparison's sign extension is what a GPU has at hand.
    if (instruction.getOpcode() == Instruction::Add)
      result[1] = b_.CreateSub(result[1], b_.CreateSExt(b_.CreateICmpULT(result[0], x[0]), half_));
    else
      result[1] = b_.CreateAdd(result[1], b_.CreateSExt(b_.CreateICmpULT(x[0], y[0]), half_));
    return result;
  }

  Value* number(uint64_t value) const { return ConstantInt::get(half_, value); }
  Value* sign_of(Value* half) { return b_.CreateAShr(half, half_bits_ - 1); }

  Value* compare(ICmpInst::Predicate predicate, const Parts& x, const Parts& y) {
    Value* lower = b_.CreateICmp(ICmpInst::getUnsignedPredicate(predicate), x[0], y[0]);
    if (predicate == ICmpInst::ICMP_NE)
      return b_.CreateOr(lower, b_.CreateICmpNE(x[1], y[1]));
    lower = b_.CreateAnd(lower, b_.CreateICmpEQ(x[1], y[1]));
    if (predicate == ICmpInst::ICMP_EQ)
      return lower;
    return b_.CreateOr(lower, b_.CreateICmp(ICmpInst::getStrictPredicate(predicate), x[1], y[1]));
  }

  Parts multiply(Instruction& product, const Parts& x, const Parts& y) {
    Value* upper = operations_.upper_product(b_, x[0], y[0]);
    for (const unsigned index : {0, 1}) {
      Value* factor = (index == 0 ? x : y)[1];
      Value* other = (index == 0 ? y : x)[0];
      // The upper half of a sign extension is 0 or -1.
      if (isa<SExtInst>(product.getOperand(index)))
        upper = b_.CreateSub(upper, b_.CreateAnd(factor, other));
      else
        upper = b_.CreateAdd(upper, b_.CreateMul(factor, other));
    }
    return {b_.CreateMul(x[0], y[0]), upper};
  }

  Parts shift(unsigned opcode, const Parts& x, Value* count) {
    const bool is_left = opcode == Instruction::Shl;
    const auto forward = is_left ? Instruction::Shl : Instruction::LShr;
    const auto backward = is_left ? Instruction::LShr : Instruction::Shl;
    Value* giver = x[is_left ? 0 : 1];
    Value* taker = x[is_left ? 1 : 0];
    Value* within = b_.CreateAnd(count, half_bits_ - 1);
    Value* given = b_.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), giver, within);
    // In two steps, since one of the whole width is undefined.
    Value* crossing =
        isa<Constant>(within) && !match(within, m_Zero())
            ? b_.CreateBinOp(backward, giver, b_.CreateSub(number(half_bits_), within))
            : b_.CreateBinOp(backward, b_.CreateBinOp(backward, giver, number(1)),
                             b_.CreateXor(within, half_bits_ - 1));
    Value* taken = b_.CreateOr(b_.CreateBinOp(forward, taker, within), crossing);
    Value* is_far = b_.CreateIsNotNull(b_.CreateAnd(count, half_bits_));
    Value* filling = opcode == Instruction::AShr ? sign_of(giver) : number(0);
    giver = b_.CreateSelect(is_far, filling, given);
    taker = b_.CreateSelect(is_far, given, taken);
    return is_left ? Parts{giver, taker} : Parts{taker, giver};
  }

  IRBuilderBase& b_;
  IntegerType* half_;
  unsigned half_bits_;
  HalfOperations operations_;
};

// From the four products of quarters.
Value* plain_upper_product(IRBuilderBase& b, Value* x, Value* y) {
  const unsigned quarter = bits_in(x) / 2;
  const auto lower = [&](Value* value) {
    return b.CreateZExt(b.CreateTrunc(value, b.getIntNTy(quarter)), value->getType());
  };
  const auto upper = [&](Value* value) { return b.CreateLShr(value, quarter); };
  const std::array xs{lower(x), upper(x)};
  const std::array ys{lower(y), upper(y)};
  Value* first = upper(b.CreateMul(xs[0], ys[0]));
  first = b.CreateAdd(b.CreateMul(xs[1], ys[0]), first);
  Value* second = lower(first);
  second = b.CreateAdd(b.CreateMul(xs[0], ys[1]), second);
  Value* sum = b.CreateMul(xs[1], ys[1]);
  sum = b.CreateAdd(sum, upper(first));
  return b.CreateAdd(sum, upper(second));
}

constexpr HalfOperations plain_operations{
    [](IRBuilderBase& b, Value* lower, Value* upper) {
      return extract_bits(b, {lower, upper}, 0, 2 * bits_in(lower));
    },
    [](IRBuilderBase& b, Value* whole) {
      return extract_bits(b, {whole}, bits_in(whole) / 2, bits_in(whole) / 2);
    },
    plain_upper_product};

} // namespace

SmallVector<Value*> elements_as_integers(IRBuilderBase& builder, Value* value) {
  Type* element = value->getType()->getScalarType();
  Type* integer =
      builder.getIntNTy(builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(element));
  const auto* vector = dyn_cast<FixedVectorType>(value->getType());
  SmallVector<Value*> integers;
  for (const unsigned lane : seq(vector != nullptr ? vector->getNumElements() : 1))
    integers.push_back(builder.CreateBitOrPointerCast(
        vector != nullptr ? builder.CreateExtractElement(value, lane) : value, integer));
  return integers;
}

Value* extract_bits(IRBuilderBase& builder, ArrayRef<Value*> parts, uint64_t offset,
                    unsigned bits) {
  Value* result = nullptr;
  uint64_t start = 0;
  for (Value* part : parts) {
    const uint64_t end = start + bits_in(part);
    if (end > offset && start < offset + bits) {
      // An unset element, like the fourth of a char3, must not spoil its neighbours.
      if (start > offset || end < offset + bits)
        part = isa<UndefValue>(part) ? Constant::getNullValue(part->getType())
               : isa<Constant>(part) ? part
                                     : builder.CreateFreeze(part);
      if (start < offset)
        part = builder.CreateLShr(part, offset - start);
      part = builder.CreateZExtOrTrunc(part, builder.getIntNTy(bits));
      if (start > offset)
        part = builder.CreateShl(part, start - offset);
      result = result != nullptr ? builder.CreateOr(result, part) : part;
    }
    start = end;
  }
  return result != nullptr ? result : builder.getIntN(bits, 0);
}

Value* assemble_bits(IRBuilderBase& builder, ArrayRef<Value*> parts, Type* type) {
  Type* element = type->getScalarType();
  const uint64_t bits = builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(element);
  const auto at = [&](uint64_t lane) {
    return builder.CreateBitOrPointerCast(extract_bits(builder, parts, lane * bits, bits), element);
  };
  const auto* vector = dyn_cast<FixedVectorType>(type);
  if (vector == nullptr)
    return at(0);
  Value* result = PoisonValue::get(type);
  for (const unsigned lane : seq(vector->getNumElements()))
    result = builder.CreateInsertElement(result, at(lane), lane);
  return result;
}

Value* slice_bits(IRBuilderBase& builder, ArrayRef<Value*> parts, uint64_t offset, Type* type) {
  SmallVector<Value*, 4> lanes;
  const unsigned bits = type->getScalarSizeInBits();
  for (uint64_t done = 0; done < type->getPrimitiveSizeInBits(); done += bits)
    lanes.push_back(extract_bits(builder, parts, offset + done, bits));
  return assemble_bits(builder, lanes, type);
}

void expand_vector_bitcasts(Function& function, function_ref<bool(const BitCastInst&)> is_chosen) {
  for (BitCastInst* cast : all_of_kind<BitCastInst>(function)) {
    if ((!cast->getSrcTy()->isVectorTy() && !cast->getDestTy()->isVectorTy()) || !is_chosen(*cast))
      continue;
    IRBuilder<> b(cast);
    replace(*cast,
            assemble_bits(b, elements_as_integers(b, cast->getOperand(0)), cast->getDestTy()));
  }
}

void split_integers(Function& function, unsigned bits, const HalfOperations& operations) {
  Splitter(function, bits, operations).run();
}

void legalize_integers(Function& function) {
  expand_vector_bitcasts(function, [](const BitCastInst& cast) {
    return any_of(std::array{cast.getSrcTy(), cast.getDestTy()}, [](const Type* type) {
      return is_illegal(type->getScalarType()) || type->getScalarType()->isIntegerTy(1);
    });
  });
  split_accesses(function);
  widen_boolean_arithmetic(function);
  Promoter(function).run();
  expand_wide_division(function);
  expand_intrinsics(function, [](const IntrinsicInst&) { return true; }); // The division's.

  unsigned widest = 0;
  for (const Instruction& instruction : instructions(function))
    if (instruction.getType()->isIntegerTy())
      widest = std::max(widest, std::bit_ceil(bits_in(&instruction)));
  for (unsigned bits = widest; bits > widest_legal; bits /= 2)
    split_integers(function, bits, plain_operations);
}

} // namespace tenon::compiler
