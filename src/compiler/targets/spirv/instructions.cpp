#include "compiler/targets/spirv/instructions.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using enum spv::Op;

namespace {

template <class Key, class Value>
std::optional<Value> look_up(Key key, std::initializer_list<std::pair<Key, Value>> table) {
  const auto* found = std::ranges::find(table, key, &std::pair<Key, Value>::first);
  return found != table.end() ? std::optional(found->second) : std::nullopt;
}

} // namespace

std::optional<spv::Op> plain_opcode(unsigned opcode) {
  using I = Instruction;
  return look_up<unsigned, spv::Op>(opcode, {{I::Add, OpIAdd},
                                             {I::Sub, OpISub},
                                             {I::Mul, OpIMul},
                                             {I::UDiv, OpUDiv},
                                             {I::SDiv, OpSDiv},
                                             {I::URem, OpUMod},
                                             {I::Shl, OpShiftLeftLogical},
                                             {I::LShr, OpShiftRightLogical},
                                             {I::AShr, OpShiftRightArithmetic},
                                             {I::And, OpBitwiseAnd},
                                             {I::Or, OpBitwiseOr},
                                             {I::Xor, OpBitwiseXor},
                                             {I::FNeg, OpFNegate},
                                             {I::FAdd, OpFAdd},
                                             {I::FSub, OpFSub},
                                             {I::FMul, OpFMul},
                                             {I::Trunc, OpUConvert},
                                             {I::ZExt, OpUConvert},
                                             {I::SExt, OpSConvert},
                                             {I::PtrToInt, OpUConvert},
                                             {I::PtrToAddr, OpUConvert},
                                             {I::IntToPtr, OpUConvert},
                                             {I::FPToUI, OpConvertFToU},
                                             {I::FPToSI, OpConvertFToS},
                                             {I::UIToFP, OpConvertUToF},
                                             {I::SIToFP, OpConvertSToF},
                                             {I::FPTrunc, OpFConvert},
                                             {I::FPExt, OpFConvert},
                                             {I::BitCast, OpBitcast}});
}

std::optional<spv::Op> comparison_opcode(CmpInst::Predicate predicate) {
  using enum CmpInst::Predicate;
  return look_up<CmpInst::Predicate, spv::Op>(predicate, {{ICMP_EQ, OpIEqual},
                                                          {ICMP_NE, OpINotEqual},
                                                          {ICMP_UGT, OpUGreaterThan},
                                                          {ICMP_UGE, OpUGreaterThanEqual},
                                                          {ICMP_ULT, OpULessThan},
                                                          {ICMP_ULE, OpULessThanEqual},
                                                          {ICMP_SGT, OpSGreaterThan},
                                                          {ICMP_SGE, OpSGreaterThanEqual},
                                                          {ICMP_SLT, OpSLessThan},
                                                          {ICMP_SLE, OpSLessThanEqual},
                                                          {FCMP_OEQ, OpFOrdEqual},
                                                          {FCMP_OGT, OpFOrdGreaterThan},
                                                          {FCMP_OGE, OpFOrdGreaterThanEqual},
                                                          {FCMP_OLT, OpFOrdLessThan},
                                                          {FCMP_OLE, OpFOrdLessThanEqual},
                                                          {FCMP_ONE, OpFOrdNotEqual},
                                                          {FCMP_UNE, OpFUnordNotEqual}});
}

std::optional<spv::Op> atomic_opcode(AtomicRMWInst::BinOp operation) {
  using enum AtomicRMWInst::BinOp;
  return look_up<AtomicRMWInst::BinOp, spv::Op>(operation, {{Xchg, OpAtomicExchange},
                                                            {Add, OpAtomicIAdd},
                                                            {Sub, OpAtomicISub},
                                                            {And, OpAtomicAnd},
                                                            {Or, OpAtomicOr},
                                                            {Xor, OpAtomicXor},
                                                            {Max, OpAtomicSMax},
                                                            {Min, OpAtomicSMin},
                                                            {UMax, OpAtomicUMax},
                                                            {UMin, OpAtomicUMin},
                                                            {FAdd, OpAtomicFAddEXT}});
}

spv::Op group_opcode(Combiner combiner, bool is_real) {
  // By Combiner.
  constexpr std::array of_reals{OpGroupNonUniformFAdd, OpGroupNonUniformFMul, OpGroupNonUniformFMin,
                                OpGroupNonUniformFMax};
  constexpr std::array of_integers{
      OpGroupNonUniformIAdd,       OpGroupNonUniformIMul,      OpGroupNonUniformSMin,
      OpGroupNonUniformSMax,       OpGroupNonUniformUMin,      OpGroupNonUniformUMax,
      OpGroupNonUniformBitwiseAnd, OpGroupNonUniformBitwiseOr, OpGroupNonUniformBitwiseXor};
  return is_real ? of_reals[to_underlying(combiner)] : of_integers[to_underlying(combiner)];
}

std::optional<std::pair<GLSLstd450, unsigned>> glsl_instruction(Intrinsic::ID id) {
  return look_up<Intrinsic::ID, std::pair<GLSLstd450, unsigned>>(
      id, {{Intrinsic::fabs, {GLSLstd450FAbs, 1}},
           {Intrinsic::floor, {GLSLstd450Floor, 1}},
           {Intrinsic::ceil, {GLSLstd450Ceil, 1}},
           {Intrinsic::trunc, {GLSLstd450Trunc, 1}},
           {Intrinsic::roundeven, {GLSLstd450RoundEven, 1}},
           {Intrinsic::fma, {GLSLstd450Fma, 3}},
           {Intrinsic::fmuladd, {GLSLstd450Fma, 3}},
           {Intrinsic::minnum, {GLSLstd450NMin, 2}},
           {Intrinsic::maxnum, {GLSLstd450NMax, 2}},
           {Intrinsic::abs, {GLSLstd450SAbs, 1}},
           {Intrinsic::smin, {GLSLstd450SMin, 2}},
           {Intrinsic::smax, {GLSLstd450SMax, 2}},
           {Intrinsic::umin, {GLSLstd450UMin, 2}},
           {Intrinsic::umax, {GLSLstd450UMax, 2}}});
}

bool has_instruction(const IntrinsicInst& call) {
  // Mesa's versions of these are wrong for some doubles.
  if (call.getType()->isDoubleTy() &&
      is_contained({Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc, Intrinsic::roundeven},
                   call.getIntrinsicID()))
    return false;
  const bool counts_bits =
      is_contained({Intrinsic::ctpop, Intrinsic::ctlz, Intrinsic::cttz, Intrinsic::bitreverse},
                   call.getIntrinsicID());
  return counts_bits ? call.getType()->isIntegerTy(32)
                     : glsl_instruction(call.getIntrinsicID()).has_value();
}

} // namespace tenon::compiler::spirv
