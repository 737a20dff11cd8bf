// Reductions and scans over a sub-group or a work-group, and the other work-group functions.
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/builtins/groups.h"

namespace tenon::compiler {
namespace builtins {
namespace {

using namespace llvm;

constexpr uint64_t slot_size = 8; // For all types, so that one never overlaps another's neighbour.

Combiner combiner_named(const Body& b) {
  struct Operation {
    StringRef name;
    Combiner if_signed, if_unsigned;
  };
  using enum Combiner;
  static constexpr Operation operations[] = {
      {"_mul", Multiply, Multiply},
      {"_min", Min, UnsignedMin},
      {"_max", Max, UnsignedMax},
      {"_and", And, And},
      {"_all", And, And},
      {"_or", Or, Or},
      {"_any", Or, Or},
      {"_xor", Xor, Xor},
  };
  for (const Operation& operation : operations)
    if (b.signature.stem.ends_with(operation.name))
      return b.generic.is(unsigned_integers) ? operation.if_unsigned : operation.if_signed;
  return Add;
}

// What LLVM would call a reduction by this combiner, which is the key to its own tables.
Intrinsic::ID reduction_like(Combiner combiner, const Type* type) {
  using enum Intrinsic::IndependentIntrinsics;
  static constexpr Intrinsic::ID of_reals[] = {vector_reduce_fadd, vector_reduce_fmul,
                                               vector_reduce_fmin, vector_reduce_fmax};
  static constexpr Intrinsic::ID of_integers[] = {
      vector_reduce_add,  vector_reduce_mul,  vector_reduce_smin,
      vector_reduce_smax, vector_reduce_umin, vector_reduce_umax,
      vector_reduce_and,  vector_reduce_or,   vector_reduce_xor};
  return (type->isIntegerTy() ? of_integers : of_reals)[to_underlying(combiner)];
}

Value* identity(Combiner combiner, Type* type) {
  FastMathFlags flags; // For +0 and the infinities, as OpenCL has them.
  flags.setNoSignedZeros();
  flags.setNoNaNs();
  return getReductionIdentity(reduction_like(combiner, type), type, flags);
}

Value* combine(Body& b, Combiner combiner, Value* left, Value* right) {
  const Intrinsic::ID reduction = reduction_like(combiner, left->getType());
  const unsigned opcode = getArithmeticReductionInstruction(reduction);
  if (Instruction::isBinaryOp(opcode))
    return b.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), left, right);
  return b.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(reduction), left, right);
}

using Collective = Value* (*)(Body&, Value* scalar, Combiner);

template <Collective collective>
Value* of_numbers(Body& b) {
  return b.by_lane(b.x(), [&](Value* value) { return collective(b, value, combiner_named(b)); });
}

template <Collective collective>
Value* of_predicates(Body& b) {
  Value* bit = b.CreateZExt(b.CreateIsNotNull(b.x()), b.getInt32Ty());
  return b.CreateAnd(collective(b, bit, combiner_named(b)), 1);
}

bool is_scan(const Body& b) {
  return b.signature.stem.contains("_scan_");
}

bool is_inclusive(const Body& b) {
  return b.signature.stem.contains("_inclusive_");
}

// ---- Sub-groups ----

Value* over_sub_group(Body& b, Value* value, Combiner combiner) {
  return is_scan(b) ? scan(b, value, combiner, is_inclusive(b))
                    : reduce(b, value, combiner, b.mode().sub_group_size);
}

// The primitive wants a constant size.
Value* over_clusters_from(unsigned size, Body& b, Value* value, Combiner combiner) {
  if (size == b.mode().sub_group_size)
    return reduce(b, value, combiner, size);
  return b.choose(b.CreateICmpEQ(b.y(), b.getInt32(size)), [&](bool is_size) {
    if (!is_size)
      return over_clusters_from(2 * size, b, value, combiner);
    return size == 1 ? value : reduce(b, value, combiner, size);
  });
}

Value* over_clusters(Body& b, Value* value, Combiner combiner) {
  return over_clusters_from(1, b, value, combiner);
}

// ---- Work-groups ----

// Each function has two barriers. Before the first, sub-groups leave their shares; between the two,
// those are read and answers are written; after the second, answers are read. So a function may
// begin while some work-items are still at the end of the one before.
class Scratch {
public:
  explicit Scratch(Body& b)
      : b_(b), size_(collective_scratch_size(b.mode().sub_group_size, b.mode().max_group_size)),
        variable_(b.module().getNamedGlobal(collective_scratch_name)) {
    if (variable_ != nullptr)
      return;
    Type* type = ArrayType::get(b.getInt8Ty(), size_);
    variable_ =
        new GlobalVariable(b.module(), type, false, GlobalValue::InternalLinkage,
                           UndefValue::get(type), collective_scratch_name, nullptr,
                           GlobalValue::NotThreadLocal, number_of(abi::AddressSpace::Local));
    variable_->setAlignment(Align(slot_size));
  }

  Value* share(Value* sub_group) { return slot(0, sub_group); }
  Value* answer(Value* sub_group) { return slot(size_ / 2, sub_group); }

private:
  Value* slot(uint64_t start, Value* index) {
    return b_.CreateGEP(ArrayType::get(b_.getInt8Ty(), slot_size),
                        b_.CreatePtrAdd(variable_, b_.getInt64(start)),
                        b_.CreateZExt(index, b_.getInt64Ty(), "", /*IsNonNeg=*/true));
  }

  Body& b_;
  uint64_t size_;
  GlobalVariable* variable_;
};

void between_barriers(Body& b, Value* takes_part, function_ref<void()> work) {
  barrier(b, b.getInt32(local_fence));
  b.only_if(takes_part, work);
  barrier(b, b.getInt32(local_fence));
}

// The first sub-group folds the shares, a lane to each. If there are several, it is a full one.
Value* fold_shares(Body& b, Scratch& scratch, Value* neutral,
                   function_ref<Value*(Value* so_far, Value* share, Value* index)> step) {
  Value* count = sub_group_count(b);
  Value* lane = sub_group_lane(b);
  BasicBlock* before = b.GetInsertBlock();
  BasicBlock* loop = b.new_block();
  BasicBlock* after = b.new_block();
  b.CreateBr(loop);
  b.SetInsertPoint(loop);
  PHINode* first = b.CreatePHI(b.getInt32Ty(), 2);
  PHINode* so_far = b.CreatePHI(neutral->getType(), 2);
  Value* index = b.CreateAdd(first, lane, "", true, true);
  Value* loaded = b.CreateLoad(neutral->getType(), scratch.share(index));
  Value* folded =
      step(so_far, b.CreateSelect(b.CreateICmpSLT(index, count), loaded, neutral), index);
  Value* next = b.CreateAdd(first, b.getInt32(b.mode().sub_group_size), "", true, true);
  first->addIncoming(b.getInt32(0), before);
  first->addIncoming(next, loop);
  so_far->addIncoming(neutral, before);
  so_far->addIncoming(folded, loop);
  b.CreateCondBr(b.CreateICmpSLT(next, count), loop, after);
  b.SetInsertPoint(after);
  return folded;
}

void store_from_first_lane(Body& b, Value* value, Value* place) {
  b.only_if(b.CreateIsNull(sub_group_lane(b)), [&] { b.CreateStore(value, place); });
}

Value* over_work_group(Body& b, Value* value, Combiner combiner) {
  Scratch scratch(b);
  const auto total = [&](Value* each) {
    return reduce(b, each, combiner, b.mode().sub_group_size);
  };
  Value* neutral = identity(combiner, value->getType());
  Value* id = sub_group_id(b);
  Value* share = total(value);
  store_from_first_lane(b, share, scratch.share(id));
  between_barriers(b, b.CreateIsNull(id), [&] {
    Value* folded = fold_shares(b, scratch, neutral, [&](Value* so_far, Value* each, Value* index) {
      if (!is_scan(b))
        return combine(b, combiner, so_far, each);
      Value* before = combine(b, combiner, so_far, scan(b, each, combiner, false));
      b.CreateStore(before, scratch.answer(index));
      return combine(b, combiner, so_far, total(each));
    });
    if (!is_scan(b))
      store_from_first_lane(b, total(folded), scratch.answer(b.getInt32(0)));
  });
  Value* answer = b.CreateLoad(value->getType(), scratch.answer(is_scan(b) ? id : b.getInt32(0)));
  return is_scan(b) ? combine(b, combiner, answer, scan(b, value, combiner, is_inclusive(b)))
                    : answer;
}

Value* work_group_broadcast(Body& b) {
  Value* is_source = b.getTrue();
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    Value* wanted = dimension + 1 < b.args.size() ? b.args[dimension + 1] : b.getInt64(0);
    is_source =
        b.CreateAnd(b.CreateICmpEQ(query(b, Primitive::LocalId, dimension), wanted), is_source);
  }
  Value* place = Scratch(b).answer(b.getInt32(0));
  return b.by_lane(b.x(), [&](Value* value) -> Value* {
    between_barriers(b, is_source, [&] { b.CreateStore(value, place); });
    return b.CreateLoad(value->getType(), place);
  });
}

#define ARITHMETIC(prefix) prefix "add " prefix "mul " prefix "min " prefix "max"
#define BITWISE(prefix) prefix "and " prefix "or " prefix "xor"
#define LOGICAL(prefix) BITWISE(prefix "logical_")
#define EACH_KIND(operations, prefix)                                                              \
  operations(prefix "reduce_") " " operations(prefix "scan_inclusive_") " " operations(            \
      prefix "scan_exclusive_")

constexpr Overloads table[] = {
    {EACH_KIND(ARITHMETIC, "sub_group_"), numbers, "T", of_numbers<over_sub_group>, true},
    {EACH_KIND(ARITHMETIC, "intel_sub_group_"), numbers, "T", of_numbers<over_sub_group>, true},
    {EACH_KIND(ARITHMETIC, "sub_group_non_uniform_"), numbers, "T", of_numbers<over_sub_group>,
     true},
    {EACH_KIND(BITWISE, "sub_group_non_uniform_"), integers, "T", of_numbers<over_sub_group>},
    {EACH_KIND(LOGICAL, "sub_group_non_uniform_"), {}, "i", of_predicates<over_sub_group>},

    {ARITHMETIC("sub_group_clustered_reduce_"), numbers, "Ti", of_numbers<over_clusters>, true},
    {BITWISE("sub_group_clustered_reduce_"), integers, "Ti", of_numbers<over_clusters>},
    {LOGICAL("sub_group_clustered_reduce_"), {}, "ii", of_predicates<over_clusters>},

    {EACH_KIND(ARITHMETIC, "work_group_"), numbers, "T", of_numbers<over_work_group>, true},
    {"work_group_all work_group_any", {}, "i", of_predicates<over_work_group>},
    {"work_group_broadcast", numbers, "Tz|zz", work_group_broadcast},
};

} // namespace

std::span<const Overloads> collective_overloads() {
  return table;
}

} // namespace builtins

// A share and an answer for each sub-group, with room for whole sub-groups to read or write them.
uint64_t collective_scratch_size(uint32_t sub_group_size, uint32_t max_group_size) {
  const uint64_t sub_groups = llvm::divideCeil(max_group_size, sub_group_size);
  return 2 * builtins::slot_size * llvm::alignTo(sub_groups, sub_group_size);
}

} // namespace tenon::compiler
