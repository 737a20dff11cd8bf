// Arithmetic, bit operations, comparisons and logic.
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

// Operand `index`, which has the result's type.
Value* integers(Reader& r, const Operation& op, size_t index) {
  require(r.types[op.type]->isIntOrIntVectorTy(), "its result is not an integer");
  return r.value(op[index], r.types[op.type]);
}

Value* reals(Reader& r, const Operation& op, size_t index) {
  require(r.types[op.type]->isFPOrFPVectorTy(), "its result is not a floating-point number");
  return r.value(op[index], r.types[op.type]);
}

Value* with_wrap_flags(Reader& r, const Operation& op, Value* result) {
  if (isa<Instruction>(result) && isa<OverflowingBinaryOperator>(result)) {
    auto& instruction = *cast<Instruction>(result);
    instruction.setHasNoSignedWrap(r.binary.has(op.result, spv::Decoration::NoSignedWrap));
    instruction.setHasNoUnsignedWrap(r.binary.has(op.result, spv::Decoration::NoUnsignedWrap));
  }
  return result;
}

template <Instruction::BinaryOps Code>
Value* integer_operation(Reader& r, const Operation& op) {
  return with_wrap_flags(r, op, r.CreateBinOp(Code, integers(r, op, 0), integers(r, op, 1)));
}

template <Instruction::BinaryOps Code>
Value* real_operation(Reader& r, const Operation& op) {
  Value* result = r.CreateBinOp(Code, reals(r, op, 0), reals(r, op, 1));
  return Code == Instruction::FDiv ? r.within_ulps(2.5, result) : result;
}

Value* resized(Reader& r, Value* value, Type* type) {
  require(type->isIntOrIntVectorTy() && lanes_of(type) == lanes_of(value->getType()),
          "its operands do not suit its result");
  return r.CreateZExtOrTrunc(value, type);
}

// Too long a shift gives an undefined value in SPIR-V, but poison in LLVM.
template <Instruction::BinaryOps Code>
Value* shift(Reader& r, const Operation& op) {
  Value* base = integers(r, op, 0);
  Value* count = r.CreateAnd(resized(r, r.integer(op[1]), base->getType()),
                             base->getType()->getScalarSizeInBits() - 1);
  return with_wrap_flags(r, op, r.CreateBinOp(Code, base, count));
}

// These two take the sign of the divisor.
Value* signed_modulo(Reader& r, const Operation& op) {
  Value* divisor = integers(r, op, 1);
  Value* rest = r.CreateSRem(integers(r, op, 0), divisor);
  Value* signs_differ = r.CreateIsNeg(r.CreateXor(rest, divisor));
  Value* moves = r.CreateAnd(signs_differ, r.CreateIsNotNull(rest));
  return r.CreateSelect(moves, r.CreateAdd(rest, divisor), rest);
}

Value* real_remainder(Reader& r, const Operation& op) {
  return r.call("fmod", r.types[op.type], {{reals(r, op, 0)}, {reals(r, op, 1)}});
}

Value* real_modulo(Reader& r, const Operation& op) {
  Value* divisor = reals(r, op, 1);
  Value* rest = real_remainder(r, op);
  Value* like_divisor = r.call("copysign", rest->getType(), {{rest}, {divisor}});
  return r.CreateSelect(r.CreateFCmpOEQ(rest, like_divisor), like_divisor,
                        r.CreateFAdd(rest, divisor));
}

Value* vector_times_scalar(Reader& r, const Operation& op) {
  Value* vector = reals(r, op, 0);
  return r.CreateFMul(vector, r.CreateVectorSplat(lanes_of(vector->getType()), r.value(op[1])));
}

Value* reduce(Reader& r, Instruction::BinaryOps code, Value* vector) {
  require(vector->getType()->isVectorTy(), "its operand is not a vector");
  Value* result = r.CreateExtractElement(vector, uint64_t{0});
  for (unsigned lane = 1; lane < lanes_of(vector->getType()); ++lane)
    result = r.CreateBinOp(code, result, r.CreateExtractElement(vector, lane));
  return result;
}

Value* real_dot(Reader& r, const Operation& op) {
  Value* x = r.value(op[0]);
  Value* y = r.value(op[1], x->getType());
  if (lanes_of(x->getType()) > 4)
    return reduce(r, Instruction::FAdd, r.CreateFMul(x, y));
  return r.call("dot", r.types[op.type], {{x}, {y}});
}

template <Sign First, Sign Second, bool Accumulates>
Value* integer_dot(Reader& r, const Operation& op) {
  Type* bytes = FixedVectorType::get(r.getInt8Ty(), 4);
  const auto factor = [&](size_t index) {
    Value* value = r.value(op[index]);
    require(value->getType() == bytes || value->getType()->isIntegerTy(32),
            "only vectors of four 8-bit integers are supported");
    return r.CreateBitCast(value, bytes);
  };
  require(r.types[op.type]->isIntegerTy(), "its result is not an integer");
  constexpr bool is_signed = First == Sign::Signed;
  Value* product =
      r.CreateIntCast(r.call("dot", r.getInt32Ty(), {{factor(0), First}, {factor(1), Second}}),
                      r.types[op.type], is_signed);
  if (!Accumulates)
    return product;
  return r.call("add_sat", product->getType(), {{product, First}, {integers(r, op, 2), First}});
}

// These give a struct of the low half of the result and the high half.
template <Op Code>
Value* wide_operation(Reader& r, const Operation& op) {
  Value* x = r.integer(op[0]);
  Value* y = r.value(op[1], x->getType());
  Type* half = x->getType();
  std::array<Value*, 2> halves{};
  if (Code == Op::OpIAddCarry) {
    Value* sum = r.CreateAdd(x, y);
    halves = {sum, r.CreateZExt(r.CreateICmpULT(sum, x), half)};
  } else if (Code == Op::OpISubBorrow) {
    halves = {r.CreateSub(x, y), r.CreateZExt(r.CreateICmpULT(x, y), half)};
  } else {
    const Sign sign = Code == Op::OpSMulExtended ? Sign::Signed : Sign::Unsigned;
    halves = {r.CreateMul(x, y), r.call("mul_hi", half, {{x, sign}, {y, sign}})};
  }
  Value* pair = PoisonValue::get(r.types[op.type]);
  return r.CreateInsertValue(r.CreateInsertValue(pair, halves[0], 0), halves[1], 1);
}

template <CmpInst::Predicate Predicate>
Value* compare(Reader& r, const Operation& op) {
  Value* x = r.value(op[0]);
  require(CmpInst::isFPPredicate(Predicate) ? x->getType()->isFPOrFPVectorTy()
                                            : x->getType()->getScalarType()->isIntOrPtrTy(),
          "its operands cannot be compared so");
  return r.CreateCmp(Predicate, x, r.value(op[1], x->getType()));
}

Value* classify(Reader& r, const Operation& op, StringRef name) {
  Value* x = r.value(op[0]);
  auto* vector = dyn_cast<VectorType>(x->getType());
  Type* truth = vector != nullptr ? VectorType::getInteger(vector) : cast<Type>(r.getInt32Ty());
  return r.CreateIsNotNull(r.call(name, truth, {{x}}));
}

Value* select(Reader& r, const Operation& op) {
  Value* condition = r.value(op[0]);
  Value* yes = r.value(op[1]);
  Value* no = r.value(op[2]);
  require(SelectInst::areInvalidOperands(condition, yes, no) == nullptr,
          "its operands do not suit each other");
  return r.CreateSelect(condition, yes, no);
}

// The last two operands are the field's offset and length.
Value* bit_field(Reader& r, const Operation& op, StringRef name, size_t values) {
  SmallVector<Typed, 4> arguments;
  for (size_t index = 0; index < values + 2; ++index)
    arguments.push_back(
        {index < values ? integers(r, op, index) : r.scalar(op[index], 32), Sign::Unsigned});
  return r.call(name, r.types[op.type], arguments);
}

Value* count_bits(Reader& r, const Operation& op) {
  Value* x = r.integer(op[0]);
  return resized(r, r.call("popcount", x->getType(), {{x}}), r.types[op.type]);
}

using enum Sign;
using enum CmpInst::Predicate;

constexpr auto translators = std::to_array<Translator>({
    {Op::OpIAdd, integer_operation<Instruction::Add>},
    {Op::OpISub, integer_operation<Instruction::Sub>},
    {Op::OpIMul, integer_operation<Instruction::Mul>},
    {Op::OpUDiv, integer_operation<Instruction::UDiv>},
    {Op::OpSDiv, integer_operation<Instruction::SDiv>},
    {Op::OpUMod, integer_operation<Instruction::URem>},
    {Op::OpSRem, integer_operation<Instruction::SRem>},
    {Op::OpSMod, signed_modulo},
    {Op::OpSNegate, TRANSLATE(with_wrap_flags(r, op, r.CreateNeg(integers(r, op, 0))))},
    {Op::OpIAddCarry, wide_operation<Op::OpIAddCarry>},
    {Op::OpISubBorrow, wide_operation<Op::OpISubBorrow>},
    {Op::OpUMulExtended, wide_operation<Op::OpUMulExtended>},
    {Op::OpSMulExtended, wide_operation<Op::OpSMulExtended>},
    {Op::OpSDot, integer_dot<Signed, Signed, false>},
    {Op::OpUDot, integer_dot<Unsigned, Unsigned, false>},
    {Op::OpSUDot, integer_dot<Signed, Unsigned, false>},
    {Op::OpSDotAccSat, integer_dot<Signed, Signed, true>},
    {Op::OpUDotAccSat, integer_dot<Unsigned, Unsigned, true>},
    {Op::OpSUDotAccSat, integer_dot<Signed, Unsigned, true>},

    {Op::OpFAdd, real_operation<Instruction::FAdd>},
    {Op::OpFSub, real_operation<Instruction::FSub>},
    {Op::OpFMul, real_operation<Instruction::FMul>},
    {Op::OpFDiv, real_operation<Instruction::FDiv>},
    {Op::OpFRem, real_remainder},
    {Op::OpFMod, real_modulo},
    {Op::OpFNegate, TRANSLATE(r.CreateFNeg(reals(r, op, 0)))},
    {Op::OpVectorTimesScalar, vector_times_scalar},
    {Op::OpDot, real_dot},

    {Op::OpShiftLeftLogical, shift<Instruction::Shl>},
    {Op::OpShiftRightLogical, shift<Instruction::LShr>},
    {Op::OpShiftRightArithmetic, shift<Instruction::AShr>},
    {Op::OpBitwiseAnd, integer_operation<Instruction::And>},
    {Op::OpBitwiseOr, integer_operation<Instruction::Or>},
    {Op::OpBitwiseXor, integer_operation<Instruction::Xor>},
    {Op::OpNot, TRANSLATE(r.CreateNot(integers(r, op, 0)))},
    {Op::OpBitCount, count_bits},
    {Op::OpBitReverse, TRANSLATE(r.call("bit_reverse", r.types[op.type], {{integers(r, op, 0)}}))},
    {Op::OpBitFieldInsert, TRANSLATE(bit_field(r, op, "bitfield_insert", 2))},
    {Op::OpBitFieldSExtract, TRANSLATE(bit_field(r, op, "bitfield_extract_signed", 1))},
    {Op::OpBitFieldUExtract, TRANSLATE(bit_field(r, op, "bitfield_extract_unsigned", 1))},

    {Op::OpLogicalAnd, integer_operation<Instruction::And>},
    {Op::OpLogicalOr, integer_operation<Instruction::Or>},
    {Op::OpLogicalNot, TRANSLATE(r.CreateNot(integers(r, op, 0)))},
    {Op::OpLogicalEqual, compare<ICMP_EQ>},
    {Op::OpLogicalNotEqual, compare<ICMP_NE>},
    {Op::OpAny, TRANSLATE(reduce(r, Instruction::Or, r.integer(op[0])))},
    {Op::OpAll, TRANSLATE(reduce(r, Instruction::And, r.integer(op[0])))},
    {Op::OpSelect, select},

    {Op::OpIEqual, compare<ICMP_EQ>},
    {Op::OpINotEqual, compare<ICMP_NE>},
    {Op::OpPtrEqual, compare<ICMP_EQ>},
    {Op::OpPtrNotEqual, compare<ICMP_NE>},
    {Op::OpUGreaterThan, compare<ICMP_UGT>},
    {Op::OpSGreaterThan, compare<ICMP_SGT>},
    {Op::OpUGreaterThanEqual, compare<ICMP_UGE>},
    {Op::OpSGreaterThanEqual, compare<ICMP_SGE>},
    {Op::OpULessThan, compare<ICMP_ULT>},
    {Op::OpSLessThan, compare<ICMP_SLT>},
    {Op::OpULessThanEqual, compare<ICMP_ULE>},
    {Op::OpSLessThanEqual, compare<ICMP_SLE>},
    {Op::OpFOrdEqual, compare<FCMP_OEQ>},
    {Op::OpFUnordEqual, compare<FCMP_UEQ>},
    {Op::OpFOrdNotEqual, compare<FCMP_ONE>},
    {Op::OpFUnordNotEqual, compare<FCMP_UNE>},
    {Op::OpFOrdLessThan, compare<FCMP_OLT>},
    {Op::OpFUnordLessThan, compare<FCMP_ULT>},
    {Op::OpFOrdGreaterThan, compare<FCMP_OGT>},
    {Op::OpFUnordGreaterThan, compare<FCMP_UGT>},
    {Op::OpFOrdLessThanEqual, compare<FCMP_OLE>},
    {Op::OpFUnordLessThanEqual, compare<FCMP_ULE>},
    {Op::OpFOrdGreaterThanEqual, compare<FCMP_OGE>},
    {Op::OpFUnordGreaterThanEqual, compare<FCMP_UGE>},
    {Op::OpLessOrGreater, compare<FCMP_ONE>},
    {Op::OpOrdered, compare<FCMP_ORD>},
    {Op::OpUnordered, compare<FCMP_UNO>},
    {Op::OpIsNan, TRANSLATE(classify(r, op, "isnan"))},
    {Op::OpIsInf, TRANSLATE(classify(r, op, "isinf"))},
    {Op::OpIsFinite, TRANSLATE(classify(r, op, "isfinite"))},
    {Op::OpIsNormal, TRANSLATE(classify(r, op, "isnormal"))},
    {Op::OpSignBitSet, TRANSLATE(classify(r, op, "signbit"))},
});

} // namespace

std::span<const Translator> arithmetic_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
