#include "compiler/targets/cpu/vectorizer/lane_addresses.h"

#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/cpu/slice.h"

namespace tenon::compiler::cpu {

using namespace llvm;
using namespace PatternMatch;

namespace {

constexpr unsigned max_depth = 6;

// `index`, extended to 64 bits, times a scalar.
struct Term {
  const Value* index;
  bool is_signed = true;
  Value* scale = nullptr;
};

struct Sum {
  const Value* root;
  APInt constant{64, 0};
  SmallVector<Term, 4> terms;
};

bool is_uniform(const LaneBuilder& b, const Value* value) {
  return b.shapes().shape(value).is_uniform();
}

Term without_extension(Term term) {
  if (isa<SExtInst, ZExtInst>(term.index) && term.index->getType()->isIntegerTy(64)) {
    term.is_signed = isa<SExtInst>(term.index) || cast<Instruction>(term.index)->hasNonNeg();
    term.index = cast<User>(term.index)->getOperand(0);
  }
  return term;
}

Value* extended(LaneBuilder& b, const Term& term, Value* index) {
  return b.CreateIntCast(index, index->getType()->getWithNewType(b.getInt64Ty()), term.is_signed);
}

Value* bytes_of(LaneBuilder& b, const Term& term, Value* index) {
  return b.CreateMul(extended(b, term, index), term.scale);
}

// Follows a chain of getelementptrs back to a uniform pointer.
std::optional<Sum> as_sum(LaneBuilder& b, const Value& pointer) {
  Sum sum{&pointer};
  SmallMapVector<Value*, APInt, 4> indices;
  for (; !is_uniform(b, sum.root); sum.root = cast<User>(sum.root)->getOperand(0)) {
    const auto* step = dyn_cast<GetElementPtrInst>(sum.root);
    if (step == nullptr || !step->collectOffset(b.layout(), 64, indices, sum.constant))
      return std::nullopt;
  }
  for (const auto& [index, scale] : indices)
    sum.terms.push_back(without_extension({.index = index, .scale = b.getInt(scale)}));
  return sum;
}

bool never_wraps(const Term& term) {
  if (const auto* disjoint = dyn_cast<PossiblyDisjointInst>(term.index))
    return disjoint->isDisjoint();
  const auto* operation = dyn_cast<OverflowingBinaryOperator>(term.index);
  return operation != nullptr &&
         (operation->getType()->isIntegerTy(64) ||
          (term.is_signed ? operation->hasNoSignedWrap() : operation->hasNoUnsignedWrap()));
}

// Multiplies sums out, unless that leaves two terms of data to take apart instead of one.
void expand(LaneBuilder& b, Term term, SmallVectorImpl<Term>& terms, unsigned depth = 0) {
  term = without_extension(term);
  const auto expand_as = [&](const Value* index) {
    Term part = term;
    part.index = index;
    expand(b, part, terms, depth + 1);
  };
  const auto is_data = [&](const Value* value) {
    return !is_uniform(b, value) && !is_short_slice(*value, is_cheap_arithmetic);
  };
  const Value* left = nullptr;
  const Value* right = nullptr;
  uint64_t count = 0;
  if (depth != max_depth && !is_uniform(b, term.index) && never_wraps(term)) {
    if (match(term.index, m_AddLike(m_Value(left), m_Value(right))) &&
        (is_uniform(b, left) || is_uniform(b, right) || (!is_data(left) && !is_data(right)))) {
      expand_as(left);
      return expand_as(right);
    }
    if (match(term.index, m_Shl(m_Value(left), m_ConstantInt(count))) && count < 64) {
      term.scale = b.CreateShl(term.scale, count);
      return expand_as(left);
    }
    if (match(term.index, m_Mul(m_Value(left), m_Value(right))) &&
        (is_uniform(b, left) || is_uniform(b, right))) {
      if (is_uniform(b, left))
        std::swap(left, right);
      term.scale = bytes_of(b, term, b.scalar(right));
      return expand_as(left);
    }
  }
  terms.push_back(term);
}

// Takes the uniform terms out of the sum.
Value* take_base(LaneBuilder& b, Sum& sum) {
  Value* base = b.CreatePtrAdd(b.scalar(sum.root), b.getInt(sum.constant));
  for (const Term& term : sum.terms)
    if (is_uniform(b, term.index))
      base = b.CreatePtrAdd(base, bytes_of(b, term, b.scalar(term.index)));
  erase_if(sum.terms, [&](const Term& term) { return is_uniform(b, term.index); });
  return base;
}

} // namespace

Parts address_vectors(LaneBuilder& builder, const Value& pointer) {
  std::optional<Sum> sum = as_sum(builder, pointer);
  const auto varies = [&](const Term& term) { return !is_uniform(builder, term.index); };
  if (!sum || count_if(sum->terms, varies) != 1)
    return builder.parts(&pointer);
  Value* base = take_base(builder, *sum);
  const Term& term = sum->terms.front();
  Type* element =
      ArrayType::get(builder.getInt8Ty(), cast<ConstantInt>(term.scale)->getZExtValue());
  return map_to_vector<4>(builder.parts(term.index), [&](Value* indices) {
    return builder.CreateGEP(element, base, extended(builder, term, indices));
  });
}

Parts fill_idle_lanes(LaneBuilder& builder, Parts parts, const Mask& mask) {
  if (mask.is_full())
    return parts;
  const size_t count = mask.parts.size();
  // Folding the parts into one keeps an active lane wherever any of them has one.
  Value* active =
      builder.CreateBitCast(builder.CreateOr(mask.parts), builder.getIntNTy(builder.width().lanes));
  Value* lane = builder.CreateBinaryIntrinsic(Intrinsic::cttz, active, builder.getTrue());
  for (size_t start = 0; start < parts.size(); start += count) {
    const auto leaf = MutableArrayRef(parts).slice(start, count);
    Value* folded = leaf.front();
    for (const auto [part, lanes] : drop_begin(zip_equal(leaf, mask.parts)))
      folded = builder.CreateSelect(lanes, part, folded);
    Value* filler = builder.splat(builder.CreateExtractElement(folded, lane));
    for (const auto [part, lanes] : zip_equal(leaf, mask.parts))
      part = builder.CreateSelect(lanes, part, filler);
  }
  return parts;
}

Parts lane_addresses(LaneBuilder& builder, const Value& pointer, const Mask& mask) {
  const auto lanes_of = [&](const Value* source) {
    Parts lanes;
    for (Value* part : fill_idle_lanes(builder, builder.parts(source), mask))
      append_range(lanes, split_leaves(builder, part));
    return lanes;
  };
  std::optional<Sum> sum = as_sum(builder, pointer);
  if (!sum)
    return lanes_of(&pointer);
  for (const Term& term : std::exchange(sum->terms, {}))
    expand(builder, term, sum->terms);
  Value* base = take_base(builder, *sum);

  Parts offsets(builder.width().total(), builder.getInt64(0));
  for (const Term& term : sum->terms)
    for (const auto [offset, index] : zip_equal(offsets, lanes_of(term.index)))
      offset = builder.CreateAdd(bytes_of(builder, term, index), offset);
  return map_to_vector<4>(offsets,
                          [&](Value* offset) { return builder.CreatePtrAdd(base, offset); });
}

} // namespace tenon::compiler::cpu
