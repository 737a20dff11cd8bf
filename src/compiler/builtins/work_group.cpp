// Linear ids, barriers and asynchronous copies, all made of the primitives.
#include <llvm/IR/Module.h>

#include "compiler/builtins/body.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

constexpr unsigned local_and_global_fence = 3;

CallInst* call_primitive(Body& b, StringRef mangled_name, Type* result, Value* argument) {
  Module& module = *b.GetInsertBlock()->getModule();
  auto* callee =
      cast<Function>(module.getOrInsertFunction(mangled_name, result, b.getInt32Ty()).getCallee());
  callee->setCallingConv(CallingConv::SPIR_FUNC);
  callee->setConvergent();
  callee->setDoesNotThrow();
  if (!result->isVoidTy()) {
    callee->setDoesNotAccessMemory();
    callee->setWillReturn();
  }
  CallInst* call = b.CreateCall(callee, argument);
  call->setCallingConv(CallingConv::SPIR_FUNC);
  return call;
}

Value* query(Body& b, StringRef name, unsigned dimension) {
  return call_primitive(b, fmt::format("_Z{}{}j", name.size(), name.str()), b.getInt64Ty(),
                        b.getInt32(dimension));
}

Value* linear_id(Body& b, StringRef size, function_ref<Value*(unsigned)> id) {
  Value* linear = id(2);
  for (const unsigned dimension : {1, 0}) {
    Value* rows = b.CreateMul(linear, query(b, size, dimension), "", true, true);
    linear = b.CreateAdd(rows, id(dimension), "", true, true);
  }
  return linear;
}

Value* local_linear_id(Body& b) {
  return linear_id(b, "get_local_size", [&](unsigned d) { return query(b, "get_local_id", d); });
}

Value* global_linear_id(Body& b) {
  return linear_id(b, "get_global_size", [&](unsigned d) {
    Value* id = query(b, "get_global_id", d);
    return b.CreateNUWSub(id, query(b, "get_global_offset", d));
  });
}

Value* barrier(Body& b, Value* flags) {
  call_primitive(b, "_Z7barrierj", b.getVoidTy(), flags);
  return nullptr;
}

Value* work_group_barrier(Body& b) {
  const bool has_scope = b.args.size() == 2;
  if (has_scope)
    fence_beyond_group(b, b.y());
  barrier(b, b.x());
  if (has_scope)
    fence_beyond_group(b, b.y());
  return nullptr;
}

// The work-items share the elements out and copy them at once; waiting is then a barrier.
Value* group_copy(Body& b, Value* global_stride) {
  Type* element = b.type_of({b.generic.scalar, bit_ceil(b.generic.lanes)});
  Value* group_size = query(b, "get_local_size", 0);
  for (const unsigned dimension : {1, 2})
    group_size = b.CreateNUWMul(group_size, query(b, "get_local_size", dimension));
  Value* first = local_linear_id(b);

  BasicBlock* entry = b.GetInsertBlock();
  BasicBlock* header = b.new_block();
  BasicBlock* step = b.new_block();
  BasicBlock* done = b.new_block();
  b.CreateBr(header);
  b.SetInsertPoint(header);
  PHINode* index = b.CreatePHI(b.getInt64Ty(), 2);
  b.CreateCondBr(b.CreateICmpULT(index, b.z()), step, done);

  b.SetInsertPoint(step);
  const auto address = [&](Value* base) {
    const bool local = base->getType()->getPointerAddressSpace() == local_address_space;
    return b.CreateInBoundsGEP(element, base, local ? index : b.CreateMul(index, global_stride));
  };
  const Align alignment(element->getScalarSizeInBits() / 8);
  Value* value = b.CreateAlignedLoad(element, address(b.y()), alignment);
  b.CreateAlignedStore(value, address(b.x()), alignment);
  index->addIncoming(first, entry);
  index->addIncoming(b.CreateNUWAdd(index, group_size), step);
  b.CreateBr(header);

  b.SetInsertPoint(done);
  return b.args.back();
}

constexpr Overloads table[] = {
    {"get_local_linear_id", {}, "", local_linear_id},
    {"get_global_linear_id", {}, "", global_linear_id},
    {"work_group_barrier", {}, "i|e", work_group_barrier},
    {"async_work_group_copy", numbers, "PPze",
     [](Body& b) { return group_copy(b, b.getInt64(1)); }},
    {"async_work_group_strided_copy", numbers, "PPzze",
     [](Body& b) { return group_copy(b, b.args[3]); }},
    {"wait_group_events",
     {},
     "ip",
     [](Body& b) { return barrier(b, b.getInt32(local_and_global_fence)); }},
};

} // namespace

std::span<const Overloads> work_group_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
