#include "compiler/targets/cpu/simplify.h"

#include "compiler/ir.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/cpu/vectorizer/lanes.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr uint64_t max_unrolled_copy = 32; // In elements.

// LLVM's scalariser keeps casts that change the number of elements.
void expand_bitcast(BitCastInst& cast) {
  IRBuilder<> b(&cast);
  const unsigned from_bits = cast.getSrcTy()->getScalarSizeInBits();
  const unsigned to_bits = cast.getDestTy()->getScalarSizeInBits();
  Type* wide = b.getIntNTy(std::max(from_bits, to_bits));
  const Parts sources = split_leaves(b, cast.getOperand(0));
  Parts results;
  for (unsigned start = 0; start < sources.size() * from_bits; start += to_bits) {
    Value* word = b.getIntN(to_bits, 0);
    for (unsigned index = start / from_bits; index * from_bits < start + to_bits; ++index) {
      // One undefined element, like a 3-vector's padding, must not spoil the others.
      Value* source = from_bits < to_bits ? b.CreateFreeze(sources[index]) : sources[index];
      Value* bits = b.CreateZExt(b.CreateBitCast(source, b.getIntNTy(from_bits)), wide);
      const unsigned place = index * from_bits;
      bits = place < start ? b.CreateLShr(bits, start - place) : b.CreateShl(bits, place - start);
      word = b.CreateOr(b.CreateTrunc(bits, word->getType()), word);
    }
    results.push_back(b.CreateBitCast(word, cast.getDestTy()->getScalarType()));
  }
  replace(cast, join_leaves(b, cast.getDestTy(), results));
}

void scalarize(Function& item, Optimizer& optimizer) {
  bool has_vectors = false;
  for (Instruction& instruction : make_early_inc_range(instructions(item))) {
    has_vectors |=
        instruction.getType()->isVectorTy() ||
        any_of(instruction.operands(), [](const Use& use) { return use->getType()->isVectorTy(); });
    auto* cast = dyn_cast<BitCastInst>(&instruction);
    if (cast != nullptr &&
        cast->getSrcTy()->getScalarSizeInBits() != cast->getDestTy()->getScalarSizeInBits())
      expand_bitcast(*cast);
  }
  if (has_vectors)
    optimizer.run(item, "scalarizer<load-store>,instsimplify");
}

// As element accesses, a copy or fill vectorises, and its array can still be laid out by lane.
void expand_block_operation(MemIntrinsic& call) {
  const auto* length = dyn_cast<ConstantInt>(call.getLength());
  auto* copy = dyn_cast<MemCpyInst>(&call);
  if (length == nullptr || length->isZero() || (copy == nullptr && !isa<MemSetInst>(call)))
    return;
  Align size =
      std::min(Align(4), commonAlignment(call.getDestAlign().valueOrOne(), length->getZExtValue()));
  if (copy != nullptr)
    size = std::min(size, copy->getSourceAlign().valueOrOne());
  const uint64_t count = length->getZExtValue() / size.value();

  IRBuilder<> b(&call);
  IntegerType* element = b.getIntNTy(8 * size.value());
  const auto move_element = [&](Value* index) {
    Value* value =
        copy != nullptr
            ? b.CreateAlignedLoad(element,
                                  b.CreateInBoundsGEP(element, copy->getRawSource(), index), size)
            : b.CreateMul(b.CreateZExt(cast<MemSetInst>(call).getValue(), element),
                          b.getInt(APInt::getSplat(element->getBitWidth(), APInt(8, 1))));
    b.CreateAlignedStore(value, b.CreateInBoundsGEP(element, call.getRawDest(), index), size);
  };
  if (count <= max_unrolled_copy) {
    for (const uint64_t index : seq(count))
      move_element(b.getInt64(index));
  } else {
    const auto [body, index] =
        SplitBlockAndInsertSimpleForLoop(b.getInt64(count), call.getIterator());
    b.SetInsertPoint(body);
    move_element(index);
  }
  call.eraseFromParent();
}

} // namespace

// No reassociation, which drops overflow flags, and no widening of counters, which would double
// the size of varying ones.
void simplify_work_item(Function& item, Optimizer& optimizer, bool to_scalars) {
  if (to_scalars)
    scalarize(item, optimizer);
  optimizer.run(item, "early-cse,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,"
                      "loop(loop-rotate)");
  if (to_scalars)
    for (MemIntrinsic* call : all_of_kind<MemIntrinsic>(item))
      expand_block_operation(*call);
  unroll_array_loops(item, optimizer);
  optimizer.run(item, "loop(loop-deletion,loop-unroll-full),sroa<modify-cfg>");
  if (to_scalars)
    scalarize(item, optimizer);
  optimizer.run(item, "simplifycfg,early-cse<memssa>,loop-mssa(licm<allowspeculation>),"
                      "instcombine<no-verify-fixpoint>,dse,adce,simplifycfg");
  drop_markers(item);
}

void drop_markers(Function& item) {
  for (Instruction& instruction : make_early_inc_range(instructions(item)))
    if (instruction.isLifetimeStartOrEnd() || isa<AssumeInst>(instruction))
      instruction.eraseFromParent();
}

} // namespace tenon::compiler::cpu
