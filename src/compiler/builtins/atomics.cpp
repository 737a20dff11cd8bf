// Atomic functions and fences, of OpenCL C 1.x and in the style of C11.
#include "compiler/builtins/body.h"
#include "compiler/primitives.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;
using enum AtomicOrdering;

// Clang's values.
constexpr unsigned memory_scope_work_item = 0;
constexpr unsigned memory_scope_work_group = 1;
constexpr unsigned memory_scope_sub_group = 4;

// Emits one operation, and returns its result or null.
using Emit = function_ref<Value*(AtomicOrdering, SyncScope::ID)>;

// Orders and scopes are arguments, but LLVM wants constants.
Value* choose_order(Body& b, Value* order, ArrayRef<AtomicOrdering> candidates,
                    function_ref<Value*(AtomicOrdering)> emit) {
  if (candidates.empty())
    return emit(SequentiallyConsistent);
  Value* is_first = b.CreateICmpEQ(order, b.getInt32(to_underlying(toCABI(candidates[0]))));
  return b.choose(is_first, [&](bool first) {
    return first ? emit(candidates[0]) : choose_order(b, order, candidates.drop_front(), emit);
  });
}

SyncScope::ID sync_scope(Body& b, bool within_group) {
  return within_group ? group_scope(b.getContext()) : SyncScope::System;
}

Value* is_within_group(Body& b, Value* scope) {
  Value* within = b.getFalse();
  for (const unsigned narrow :
       {memory_scope_work_item, memory_scope_sub_group, memory_scope_work_group})
    within = b.CreateOr(b.CreateICmpEQ(scope, b.getInt32(narrow)), within);
  return within;
}

bool is_local(const Body& b) {
  return space_of(*b.x()) == abi::AddressSpace::Local;
}

// The function's own `operands` are followed, in its `_explicit` form, by `orders` memory orders
// and perhaps a scope. An order that is not `allowed` counts as the strongest.
Value* ordered(Body& b, unsigned operands, ArrayRef<AtomicOrdering> allowed, Emit emit,
               unsigned orders = 1) {
  if (b.args.size() == operands)
    return emit(SequentiallyConsistent, SyncScope::System);
  const bool has_scope = b.args.size() > operands + orders;
  return b.choose(has_scope ? is_within_group(b, b.args.back()) : b.getFalse(), [&](bool narrow) {
    return choose_order(b, b.args[operands], allowed, [&](AtomicOrdering order) {
      // A relaxed access to local memory concerns nobody outside the group.
      return emit(order, sync_scope(b, narrow || (order == Monotonic && is_local(b))));
    });
  });
}

constexpr AtomicOrdering for_update[] = {Monotonic, Acquire, Release, AcquireRelease};

Align alignment(const Body& b) {
  return Align(bits_of(b.generic.scalar) / 8);
}

AtomicRMWInst::BinOp operation_named(const Body& b) {
  struct Operation {
    StringRef name;
    AtomicRMWInst::BinOp if_signed, if_unsigned, if_real;
  };
  using enum AtomicRMWInst::BinOp;
  static constexpr Operation operations[] = {
      {"_add", Add, Add, FAdd},      {"_inc", Add, Add, BAD_BINOP}, {"_sub", Sub, Sub, FSub},
      {"_dec", Sub, Sub, BAD_BINOP}, {"_and", And, And, BAD_BINOP}, {"_or", Or, Or, BAD_BINOP},
      {"_xor", Xor, Xor, BAD_BINOP}, {"_min", Min, UMin, FMin},     {"_max", Max, UMax, FMax},
  };
  for (const Operation& operation : operations) {
    if (!b.signature.stem.contains(operation.name))
      continue;
    if (b.generic.is(reals))
      return operation.if_real;
    return b.is_signed() ? operation.if_signed : operation.if_unsigned;
  }
  return Xchg;
}

Value* update(Body& b, Value* operand, AtomicOrdering order, SyncScope::ID scope) {
  return b.CreateAtomicRMW(operation_named(b), b.x(), operand, alignment(b), order, scope);
}

Value* store(Body& b, Value* value, AtomicOrdering order, SyncScope::ID scope) {
  b.CreateAlignedStore(value, b.x(), alignment(b))->setAtomic(order, scope);
  return nullptr;
}

Value* legacy_update(Body& b) {
  Value* operand = b.args.size() == 2 ? b.y() : ConstantInt::get(b.type_of(b.generic), 1);
  return update(b, operand, Monotonic, sync_scope(b, is_local(b)));
}

Value* legacy_compare_exchange(Body& b) {
  Value* outcome = b.CreateAtomicCmpXchg(b.x(), b.y(), b.z(), alignment(b), Monotonic, Monotonic,
                                         sync_scope(b, is_local(b)));
  return b.CreateExtractValue(outcome, 0);
}

Value* atomic_update(Body& b) {
  return ordered(b, 2, for_update,
                 [&](auto order, auto scope) { return update(b, b.y(), order, scope); });
}

Value* atomic_load(Body& b) {
  return ordered(b, 1, {Monotonic, Acquire}, [&](auto order, auto scope) {
    LoadInst* load = b.CreateAlignedLoad(b.type_of(b.generic), b.x(), alignment(b));
    load->setAtomic(order, scope);
    return load;
  });
}

Value* atomic_store(Body& b) {
  return ordered(b, 2, {Monotonic, Release},
                 [&](auto order, auto scope) { return store(b, b.y(), order, scope); });
}

// The order on failure may not be stronger than the one on success, so that one serves for both.
Value* compare_exchange(Body& b) {
  Value* desired = b.as_bits(b.z());
  Value* expected = b.CreateAlignedLoad(desired->getType(), b.y(), alignment(b));
  const auto emit = [&](AtomicOrdering order, SyncScope::ID scope) {
    const AtomicOrdering on_failure = AtomicCmpXchgInst::getStrongestFailureOrdering(order);
    return b.CreateExtractValue(
        b.CreateAtomicCmpXchg(b.x(), expected, desired, alignment(b), order, on_failure, scope), 0);
  };
  Value* found = ordered(b, 3, for_update, emit, 2);
  Value* exchanged = b.CreateICmpEQ(found, expected);
  // Others may be reading a shared `expected`; a private one is as well written unchanged.
  const bool is_private = space_of(*b.y()) == abi::AddressSpace::Private;
  b.only_if(is_private ? b.getTrue() : b.CreateNot(exchanged),
            [&] { b.CreateAlignedStore(found, b.y(), alignment(b)); });
  return exchanged;
}

Value* flag_test_and_set(Body& b) {
  return b.CreateIsNotNull(ordered(b, 1, for_update, [&](auto order, auto scope) {
    return b.CreateAtomicRMW(AtomicRMWInst::Xchg, b.x(), b.getInt32(1), alignment(b), order, scope);
  }));
}

Value* flag_clear(Body& b) {
  return ordered(b, 1, {Monotonic, Release},
                 [&](auto order, auto scope) { return store(b, b.getInt32(0), order, scope); });
}

Value* atomic_init(Body& b) {
  b.CreateAlignedStore(b.y(), b.x(), alignment(b));
  return nullptr;
}

Value* fence(Body& b, AtomicOrdering order, bool within_group) {
  if (order != Monotonic)
    b.CreateFence(order, sync_scope(b, within_group));
  return nullptr;
}

Value* spares_global_memory(Body& b) {
  return b.CreateIsNull(b.CreateAnd(b.x(), global_fence));
}

// OpenCL 1.x knows no scopes, and its programs use these fences between groups.
template <AtomicOrdering order>
Value* legacy_fence(Body& b) {
  return b.choose(spares_global_memory(b), [&](bool narrow) { return fence(b, order, narrow); });
}

Value* work_item_fence(Body& b) {
  Value* within_group = b.CreateOr(spares_global_memory(b), is_within_group(b, b.z()));
  return b.choose(within_group, [&](bool narrow) {
    return choose_order(b, b.y(), for_update,
                        [&](AtomicOrdering order) { return fence(b, order, narrow); });
  });
}

constexpr Scalars words = integers32 | integers64;

constexpr Overloads table[] = {
    {"atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor "
     "atom_add atom_sub atom_min atom_max atom_and atom_or atom_xor",
     words, "PT", legacy_update},
    {"atomic_xchg atom_xchg", words | only(Scalar::Float), "PT", legacy_update},
    {"atomic_inc atomic_dec atom_inc atom_dec", words, "P", legacy_update},
    {"atomic_cmpxchg atom_cmpxchg", words, "PTT", legacy_compare_exchange},
    {"mem_fence", {}, "i", legacy_fence<AcquireRelease>},
    {"read_mem_fence", {}, "i", legacy_fence<Acquire>},
    {"write_mem_fence", {}, "i", legacy_fence<Release>},

    {"atomic_init", words | reals, "PT", atomic_init},
    {"atomic_load atomic_load_explicit", words | reals, "P|ee", atomic_load},
    {"atomic_store atomic_store_explicit", words | reals, "PT|ee", atomic_store},
    {"atomic_exchange atomic_exchange_explicit", words | reals, "PT|ee", atomic_update},
    // `U`, because an atomic_uintptr_t takes a ptrdiff_t.
    {"atomic_fetch_add atomic_fetch_add_explicit atomic_fetch_sub atomic_fetch_sub_explicit "
     "atomic_fetch_min atomic_fetch_min_explicit atomic_fetch_max atomic_fetch_max_explicit "
     "atomic_fetch_and atomic_fetch_and_explicit atomic_fetch_or atomic_fetch_or_explicit "
     "atomic_fetch_xor atomic_fetch_xor_explicit",
     words, "PU|ee", atomic_update},
    {"atomic_fetch_add atomic_fetch_add_explicit atomic_fetch_sub atomic_fetch_sub_explicit "
     "atomic_fetch_min atomic_fetch_min_explicit atomic_fetch_max atomic_fetch_max_explicit",
     reals, "PT|ee", atomic_update},
    {"atomic_compare_exchange_strong atomic_compare_exchange_strong_explicit "
     "atomic_compare_exchange_weak atomic_compare_exchange_weak_explicit",
     words | reals, "PPT|eee", compare_exchange},
    {"atomic_flag_test_and_set atomic_flag_test_and_set_explicit", only(Scalar::Int), "P|ee",
     flag_test_and_set},
    {"atomic_flag_clear atomic_flag_clear_explicit", only(Scalar::Int), "P|ee", flag_clear},
    {"atomic_work_item_fence", {}, "iee", work_item_fence},
};

} // namespace

void fence_beyond_sub_group(Body& body, Value* scope) {
  Value* is_narrow = body.CreateOr(body.CreateICmpEQ(scope, body.getInt32(memory_scope_work_item)),
                                   body.CreateICmpEQ(scope, body.getInt32(memory_scope_sub_group)));
  body.only_if(body.CreateNot(is_narrow), [&] {
    body.choose(is_within_group(body, scope),
                [&](bool narrow) { return fence(body, AcquireRelease, narrow); });
  });
}

void fence_beyond_group(Body& body, Value* scope) {
  body.choose(is_within_group(body, scope),
              [&](bool narrow) { return fence(body, narrow ? Monotonic : AcquireRelease, false); });
}

std::span<const Overloads> atomic_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
