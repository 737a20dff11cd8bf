#include "compiler/builtins/groups.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

Value* call_primitive(Body& b, StringRef name, Type* result, ArrayRef<Value*> arguments,
                      MemoryEffects effects) {
  const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
  auto* callee = cast<Function>(
      b.module().getOrInsertFunction(name, FunctionType::get(result, types, false)).getCallee());
  callee->setCallingConv(CallingConv::SPIR_FUNC);
  callee->setDoesNotThrow();
  callee->setMemoryEffects(effects);
  if (!effects.doesNotAccessMemory())
    callee->setConvergent();
  if (!result->isVoidTy())
    callee->setWillReturn();
  return b.call(callee, arguments);
}

Value* sub_group_query(Body& b, StringRef name) {
  return call_primitive(b, (sub_group_prefix + name).str(), b.getInt32Ty(), {},
                        MemoryEffects::none());
}

Value* across_lanes(Body& b, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const std::string typed_name =
      fmt::format("{}{}.{}{}", sub_group_prefix.str(), name.str(),
                  result->isIntegerTy() ? 'i' : 'f', result->getScalarSizeInBits());
  return call_primitive(b, typed_name, result, arguments, MemoryEffects::inaccessibleMemOnly());
}

Value* narrow_group_size(Body& b, Primitive size_query) {
  return b.CreateTrunc(group_size(b, size_query), b.getInt32Ty(), "", true, true);
}

} // namespace

Value* query(Body& b, Primitive primitive, unsigned dimension) {
  return call_primitive(b, mangled_name_of(primitive), b.getInt64Ty(), b.getInt32(dimension),
                        MemoryEffects::none());
}

Value* group_size(Body& b, Primitive size_query) {
  Value* size = query(b, size_query, 0);
  for (const unsigned dimension : {1, 2})
    size = b.CreateNUWMul(size, query(b, size_query, dimension));
  return size;
}

Value* barrier(Body& b, Value* flags) {
  call_primitive(b, mangled_name_of(Primitive::Barrier), b.getVoidTy(), flags,
                 MemoryEffects::unknown());
  return nullptr;
}

Value* sub_group_id(Body& b) {
  return sub_group_query(b, "id");
}

Value* sub_group_lane(Body& b) {
  return sub_group_query(b, "lane");
}

Value* sub_group_size(Body& b) {
  Value* full = b.getInt32(b.mode().sub_group_size);
  Value* before = b.CreateMul(sub_group_id(b), full, "", true, true);
  Value* rest = b.CreateSub(narrow_group_size(b, Primitive::LocalSize), before, "", true, true);
  return b.CreateBinaryIntrinsic(Intrinsic::smin, rest, full);
}

Value* sub_group_count(Body& b, Primitive size_query) {
  const unsigned full = b.mode().sub_group_size;
  return b.CreateLShr(b.CreateNUWAdd(narrow_group_size(b, size_query), b.getInt32(full - 1)),
                      Log2_32(full));
}

void sub_group_barrier(Body& b) {
  call_primitive(b, (sub_group_prefix + "barrier").str(), b.getVoidTy(), {},
                 MemoryEffects::unknown());
}

IntegerType* lane_set_type(Body& b) {
  return b.getIntNTy(std::max(b.mode().sub_group_size, 32U));
}

Value* ballot(Body& b, Value* condition) {
  return b.CreateTrunc(across_lanes(b, "ballot", b.getInt64Ty(), condition), lane_set_type(b));
}

Value* shuffle(Body& b, Value* value, Value* lane) {
  Type* type = value->getType();
  const uint64_t bits = type->getPrimitiveSizeInBits();
  if (type->getScalarSizeInBits() >= 32)
    return b.by_lane(value, [&](Value* element) {
      return across_lanes(b, "shuffle", element->getType(), {element, lane});
    });
  if (bits % 32 == 0) {
    Type* words = b.type_of({Scalar::Int, static_cast<unsigned>(bits / 32)});
    return b.CreateBitCast(shuffle(b, b.CreateBitCast(value, words), lane), type);
  }
  return b.by_lane(value, [&](Value* element) {
    Value* narrow = b.as_bits(element);
    Value* moved = shuffle(b, b.CreateZExt(narrow, b.getInt32Ty()), lane);
    return b.CreateBitCast(b.CreateTrunc(moved, narrow->getType()), element->getType());
  });
}

Value* reduce(Body& b, Value* value, Combiner combiner, unsigned cluster) {
  return across_lanes(b, "reduce", value->getType(),
                      {value, b.getInt32(to_underlying(combiner)), b.getInt32(cluster)});
}

Value* scan(Body& b, Value* value, Combiner combiner, bool inclusive) {
  return across_lanes(b, "scan", value->getType(),
                      {value, b.getInt32(to_underlying(combiner)), b.getInt1(inclusive)});
}

} // namespace tenon::compiler::builtins
