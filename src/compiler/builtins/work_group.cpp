// Linear ids, barriers and asynchronous copies, all made of the primitives.
#include "compiler/builtins/groups.h"

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

Value* linear_id(Body& b, Primitive size, function_ref<Value*(unsigned)> id) {
  Value* linear = id(2);
  for (const unsigned dimension : {1, 0}) {
    Value* rows = b.CreateMul(linear, query(b, size, dimension), "", true, true);
    linear = b.CreateAdd(rows, id(dimension), "", true, true);
  }
  return linear;
}

Value* global_linear_id(Body& b) {
  return linear_id(b, Primitive::GlobalSize, [&](unsigned d) {
    Value* id = query(b, Primitive::GlobalId, d);
    return b.CreateNUWSub(id, query(b, Primitive::GlobalOffset, d));
  });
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
  Value* items = group_size(b);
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
    const bool local = space_of(*base) == abi::AddressSpace::Local;
    return b.CreateInBoundsGEP(element, base, local ? index : b.CreateMul(index, global_stride));
  };
  const Align alignment(element->getScalarSizeInBits() / 8);
  Value* value = b.CreateAlignedLoad(element, address(b.y()), alignment);
  b.CreateAlignedStore(value, address(b.x()), alignment);
  index->addIncoming(first, entry);
  index->addIncoming(b.CreateNUWAdd(index, items), step);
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
     [](Body& b) { return barrier(b, b.getInt32(local_fence | global_fence)); }},
};

} // namespace

Value* local_linear_id(Body& b) {
  return linear_id(b, Primitive::LocalSize,
                   [&](unsigned d) { return query(b, Primitive::LocalId, d); });
}

std::span<const Overloads> work_group_overloads() {
  return table;
}

} // namespace tenon::compiler::builtins
