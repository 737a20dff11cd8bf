// The relational functions, and shuffles.
#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

// True is 1 in a scalar and all ones in a vector.
Value* truth(Body& b, Value* condition) {
  if (b.generic.lanes == 1)
    return b.CreateZExt(condition, b.getInt32Ty());
  const unsigned bits = bits_of(b.signature.parameters[0].scalar);
  return b.CreateSExt(condition, condition->getType()->getWithNewBitWidth(bits));
}

template <CmpInst::Predicate predicate>
Value* compare(Body& b) {
  return truth(b, b.CreateFCmp(predicate, b.x(), b.args.back()));
}

template <CmpInst::Predicate predicate>
Value* compare_with_infinity(Body& b) {
  Value* magnitude = b.unary(Intrinsic::fabs, b.x());
  return truth(b, b.CreateFCmp(predicate, magnitude, ConstantFP::getInfinity(b.x()->getType())));
}

Value* is_normal(Body& b) {
  const fltSemantics& format = b.x()->getType()->getScalarType()->getFltSemantics();
  const APInt smallest = APFloat::getSmallestNormalized(format).bitcastToAPInt();
  const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
  Value* exponent = b.CreateAnd(b.as_bits(b.x()), infinity);
  Type* type = exponent->getType();
  return truth(b, b.CreateICmpULT(b.CreateSub(exponent, ConstantInt::get(type, smallest)),
                                  ConstantInt::get(type, infinity - smallest)));
}

template <Instruction::BinaryOps combine>
Value* sign_bits(Body& b) {
  Value* combined = b.lane(b.x(), 0);
  for (unsigned index = 1; index < b.generic.lanes; ++index)
    combined = b.CreateBinOp(combine, combined, b.lane(b.x(), index));
  return b.CreateZExt(b.CreateIsNeg(combined), b.getInt32Ty());
}

Value* bitselect(Body& b) {
  Value* x = b.as_bits(b.x());
  Value* changes = b.CreateAnd(b.CreateXor(x, b.as_bits(b.y())), b.as_bits(b.z()));
  return b.CreateBitCast(b.CreateXor(x, changes), b.x()->getType());
}

Value* select_by_mask(Body& b) {
  Value* second = b.generic.lanes == 1 ? b.CreateIsNotNull(b.z()) : b.CreateIsNeg(b.z());
  return b.CreateSelect(second, b.y(), b.x());
}

// A tree of selects on the mask's bits: it folds away for a constant mask, and otherwise needs no
// indexing, which SIMD lanes could only do through memory.
Value* shuffle(Body& b) {
  SmallVector<Value*, 32> sources;
  for (Value* vector : drop_end(b.args))
    for (unsigned index = 0; index < PowerOf2Ceil(b.generic.lanes); ++index)
      sources.push_back(b.lane(vector, std::min(index, b.generic.lanes - 1)));

  SmallVector<Value*, 16> results;
  for (unsigned index = 0; index < b.signature.parameters.back().lanes; ++index) {
    Value* mask = b.lane(b.args.back(), index);
    SmallVector<Value*, 32> candidates = sources;
    for (size_t bit = sources.size() / 2; bit != 0; bit /= 2) {
      Value* upper = b.CreateIsNotNull(b.CreateAnd(mask, bit));
      for (size_t lower = 0; lower < bit; ++lower)
        candidates[lower] = b.CreateSelect(upper, candidates[lower + bit], candidates[lower]);
    }
    results.push_back(candidates[0]);
  }
  return b.from_lanes(results);
}

constexpr Overloads table[] = {
    {"isequal", reals, "TT", compare<CmpInst::FCMP_OEQ>, true},
    {"isnotequal", reals, "TT", compare<CmpInst::FCMP_UNE>, true},
    {"isgreater", reals, "TT", compare<CmpInst::FCMP_OGT>, true},
    {"isgreaterequal", reals, "TT", compare<CmpInst::FCMP_OGE>, true},
    {"isless", reals, "TT", compare<CmpInst::FCMP_OLT>, true},
    {"islessequal", reals, "TT", compare<CmpInst::FCMP_OLE>, true},
    {"islessgreater", reals, "TT", compare<CmpInst::FCMP_ONE>, true},
    {"isordered", reals, "TT", compare<CmpInst::FCMP_ORD>, true},
    {"isunordered", reals, "TT", compare<CmpInst::FCMP_UNO>, true},
    {"isnan", reals, "T", compare<CmpInst::FCMP_UNO>, true},
    {"isinf", reals, "T", compare_with_infinity<CmpInst::FCMP_OEQ>, true},
    {"isfinite", reals, "T", compare_with_infinity<CmpInst::FCMP_OLT>, true},
    {"isnormal", reals, "T", is_normal},
    {"signbit", reals, "T", [](Body& b) { return truth(b, b.CreateIsNeg(b.as_bits(b.x()))); }},
    {"any", signed_integers, "T", sign_bits<Instruction::Or>},
    {"all", signed_integers, "T", sign_bits<Instruction::And>},
    {"bitselect", numbers, "TTT", bitselect},
    {"select", numbers, "TTU", select_by_mask},
    {"shuffle", numbers, "TV", shuffle},
    {"shuffle2", numbers, "TTV", shuffle},
};

} // namespace

std::span<const Overloads> relational_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
