// Atomics and fences.
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;
using enum Sign;

// As OpenCL C numbers them. The last that is set holds.
Typed memory_order(Reader& r, Id semantics) {
  using enum spv::MemorySemanticsMask;
  Value* bits = r.scalar(semantics, 32);
  Value* order = r.getInt32(0);
  for (const auto& [bit, number] :
       {std::pair(Acquire, 2), std::pair(Release, 3), std::pair(AcquireRelease, 4),
        std::pair(SequentiallyConsistent, 5)})
    order = r.CreateSelect(r.CreateIsNotNull(r.CreateAnd(bits, to_underlying(bit))),
                           r.getInt32(number), order);
  return {.value = order, .enumeration = "memory_order"};
}

Typed atomic_object(Reader& r, const Operation& op, Sign sign) {
  return {r.pointer(op[0]), sign, r.pointee(op[0]), "V", true};
}

// Every atomic starts with the operands pointer, scope and semantics.
Value* atomic(Reader& r, const Operation& op, StringRef name, Type* result, Sign sign = Signed,
              Value* operand = nullptr) {
  SmallVector<Typed, 4> arguments{atomic_object(r, op, sign)};
  if (operand != nullptr)
    arguments.push_back({operand, sign});
  arguments.append({memory_order(r, op[2]), memory_scope(r, op[1])});
  return r.call("atomic_" + name + "_explicit", result, arguments);
}

Value* update(Reader& r, const Operation& op, StringRef name, Sign sign = Signed) {
  return atomic(r, op, name, r.pointee(op[0]), sign, r.value(op[3], r.pointee(op[0])));
}

Value* step(Reader& r, const Operation& op, StringRef name) {
  Type* type = r.pointee(op[0]);
  require(type->isIntegerTy(), "its object is not an integer");
  return atomic(r, op, name, type, Signed, ConstantInt::get(type, 1));
}

// The result is what the object held, so the weak form too must not fail without cause.
Value* compare_exchange(Reader& r, const Operation& op) {
  Type* type = r.pointee(op[0]);
  Value* expected = r.allocate(type);
  r.CreateStore(r.value(op[5], type), expected);
  r.call("atomic_compare_exchange_strong_explicit", r.getInt1Ty(),
         {atomic_object(r, op, Signed),
          {expected, Signed, type},
          {r.value(op[4], type)},
          memory_order(r, op[2]),
          memory_order(r, op[3]),
          memory_scope(r, op[1])});
  return r.CreateLoad(type, expected);
}

Value* fence(Reader& r, const Operation& op) {
  return r.call("atomic_work_item_fence", r.getVoidTy(),
                {fence_flags(r, op[1]), memory_order(r, op[1]), memory_scope(r, op[0])});
}

constexpr auto translators = std::to_array<Translator>({
    {Op::OpAtomicLoad, TRANSLATE(atomic(r, op, "load", r.pointee(op[0])))},
    {Op::OpAtomicStore,
     TRANSLATE(atomic(r, op, "store", r.getVoidTy(), Signed, r.value(op[3], r.pointee(op[0]))))},
    {Op::OpAtomicExchange, TRANSLATE(update(r, op, "exchange"))},
    {Op::OpAtomicCompareExchange, compare_exchange},
    {Op::OpAtomicCompareExchangeWeak, compare_exchange},
    {Op::OpAtomicIIncrement, TRANSLATE(step(r, op, "fetch_add"))},
    {Op::OpAtomicIDecrement, TRANSLATE(step(r, op, "fetch_sub"))},
    {Op::OpAtomicIAdd, TRANSLATE(update(r, op, "fetch_add"))},
    {Op::OpAtomicISub, TRANSLATE(update(r, op, "fetch_sub"))},
    {Op::OpAtomicSMin, TRANSLATE(update(r, op, "fetch_min"))},
    {Op::OpAtomicUMin, TRANSLATE(update(r, op, "fetch_min", Unsigned))},
    {Op::OpAtomicSMax, TRANSLATE(update(r, op, "fetch_max"))},
    {Op::OpAtomicUMax, TRANSLATE(update(r, op, "fetch_max", Unsigned))},
    {Op::OpAtomicAnd, TRANSLATE(update(r, op, "fetch_and"))},
    {Op::OpAtomicOr, TRANSLATE(update(r, op, "fetch_or"))},
    {Op::OpAtomicXor, TRANSLATE(update(r, op, "fetch_xor"))},
    {Op::OpAtomicFAddEXT, TRANSLATE(update(r, op, "fetch_add"))},
    {Op::OpAtomicFMinEXT, TRANSLATE(update(r, op, "fetch_min"))},
    {Op::OpAtomicFMaxEXT, TRANSLATE(update(r, op, "fetch_max"))},
    {Op::OpAtomicFlagTestAndSet, TRANSLATE(atomic(r, op, "flag_test_and_set", r.getInt1Ty()))},
    {Op::OpAtomicFlagClear, TRANSLATE(atomic(r, op, "flag_clear", r.getVoidTy()))},
    {Op::OpMemoryBarrier, fence},
});

} // namespace

Typed memory_scope(Reader& r, Id scope) {
  // From the right, OpenCL C's numbers for CrossDevice, Device, Workgroup, Subgroup and Invocation.
  constexpr uint32_t digits = 0x04123;
  Value* place = r.CreateShl(r.CreateAnd(r.scalar(scope, 32), 7), 2);
  return {.value = r.CreateAnd(r.CreateLShr(r.getInt32(digits), place), 0xF),
          .enumeration = "memory_scope"};
}

Typed fence_flags(Reader& r, Id semantics) {
  // Bits 8, 9 and 11 are those for local memory, global memory and images.
  Value* bits = r.scalar(semantics, 32);
  Value* buffers = r.CreateAnd(r.CreateLShr(bits, 8), 3);
  return {r.CreateOr(buffers, r.CreateAnd(r.CreateLShr(bits, 9), 4)), Unsigned};
}

std::span<const Translator> atomic_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
