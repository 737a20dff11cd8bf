// Private variables, addresses, loads, stores and copies.
#include <llvm/IR/GetElementPtrTypeIterator.h>

#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

// How far back a pointer is followed, to see whether it points into a packed struct.
constexpr unsigned max_chain_length = 32;

// An access that names no alignment has its type's, unless it goes into a packed struct.
Align natural_alignment(Reader& r, Id pointer, Value* address) {
  const auto* step = dyn_cast<GEPOperator>(address);
  for (unsigned length = 0; step != nullptr && length < max_chain_length; ++length) {
    for (auto part = gep_type_begin(step); part != gep_type_end(step); ++part)
      if (part.isStruct() && part.getStructType()->isPacked())
        return Align(1);
    step = dyn_cast<GEPOperator>(step->getPointerOperand());
  }
  Type* type = r.types[r.pointee_id(pointer)];
  return type->isSized() ? r.module.getDataLayout().getABITypeAlign(type) : Align(1);
}

struct Access {
  Value* address;
  Align alignment;
  bool is_volatile;
  Operands rest; // What follows these memory operands.
};

Access access_to(Reader& r, Id pointer, Operands operands) {
  const uint32_t mask = operands.size() != 0 ? operands[0] : 0;
  const auto has = [&](spv::MemoryAccessMask bit) { return (mask & to_underlying(bit)) != 0; };
  Value* address = r.pointer(pointer);
  const bool is_aligned = has(spv::MemoryAccessMask::Aligned);
  require(!is_aligned || isPowerOf2_32(operands[1]), "its alignment is not a power of two");
  // Each of the other flags that has an operand has just one.
  constexpr uint32_t without_operand = 0x25;
  return {address, is_aligned ? Align(operands[1]) : natural_alignment(r, pointer, address),
          has(spv::MemoryAccessMask::Volatile) || r.binary.has(pointer, spv::Decoration::Volatile),
          operands.from(1 + llvm::popcount(mask & ~without_operand))};
}

Value* load(Reader& r, const Operation& op) {
  if (r.binary.has(op[0], spv::Decoration::BuiltIn))
    return load_builtin_variable(r, op[0]);
  const Access source = access_to(r, op[0], op.from(1));
  return r.CreateAlignedLoad(r.types.sized(op.type), source.address, source.alignment,
                             source.is_volatile);
}

Value* store(Reader& r, const Operation& op) {
  const Access target = access_to(r, op[0], op.from(2));
  return r.CreateAlignedStore(r.value(op[1]), target.address, target.alignment, target.is_volatile);
}

// One set of memory operands holds for both ends; of two, the first is the target's.
Value* copy(Reader& r, const Operation& op, Value* size, Operands operands) {
  Access target = access_to(r, op[0], operands);
  Access source = access_to(r, op[1], target.rest.size() != 0 ? target.rest : operands);
  return r.CreateMemCpy(target.address, target.alignment, source.address, source.alignment, size,
                        target.is_volatile || source.is_volatile);
}

Value* size_of_pointee(Reader& r, Id pointer, Type* type) {
  require(type->isIntegerTy(), "its result is not an integer");
  const uint64_t size = r.module.getDataLayout().getTypeAllocSize(r.pointee(pointer));
  return r.CreateZExtOrTrunc(r.getInt64(size), type);
}

Value* variable(Reader& r, const Operation& op) {
  Type* type = r.types.sized(r.types.pointee(op.type));
  AllocaInst* memory = r.allocate(type);
  memory->setName(r.binary.name(op.result));
  memory->setAlignment(r.alignment_of_variable(op.result, type));
  if (op.size() > 1)
    r.CreateStore(r.value(op[1], type), memory);
  return memory;
}

template <bool StartsWithElement, bool IsInBounds>
Value* access_chain(Reader& r, const Operation& op) {
  Value* base = r.pointer(op[0]);
  Id type = r.pointee_id(op[0]);
  SmallVector<Value*> indices;
  if (!StartsWithElement)
    indices.push_back(r.getInt64(0));
  for (const Id id : op.from(1)) {
    Value* index = r.integer(id);
    require(index->getType()->isIntegerTy(), "an index is not a scalar");
    if (!indices.empty()) {
      const bool is_field = r.types[type]->isStructTy();
      type = r.types.member(type, is_field ? r.number(id) : 0);
      if (is_field)
        index = r.getInt32(r.number(id));
    }
    indices.push_back(index);
  }
  return r.CreateGEP(r.pointee(op[0]), base, indices, "",
                     IsInBounds ? GEPNoWrapFlags::inBounds() : GEPNoWrapFlags::none());
}

Value* difference(Reader& r, const Operation& op) {
  require(r.types[op.type]->isIntegerTy(), "its result is not an integer");
  Value* end = r.pointer(op[0]);
  return r.CreateSExtOrTrunc(r.CreatePtrDiff(r.pointee(op[0]), end, r.value(op[1], end->getType())),
                             r.types[op.type]);
}

constexpr auto translators = std::to_array<Translator>({
    {Op::OpVariable, variable},
    {Op::OpLoad, load},
    {Op::OpStore, store},
    {Op::OpCopyMemory,
     TRANSLATE(copy(r, op, size_of_pointee(r, op[0], r.getInt64Ty()), op.from(2)))},
    {Op::OpCopyMemorySized, TRANSLATE(copy(r, op, r.integer(op[2]), op.from(3)))},
    {Op::OpAccessChain, access_chain<false, false>},
    {Op::OpInBoundsAccessChain, access_chain<false, true>},
    {Op::OpPtrAccessChain, access_chain<true, false>},
    {Op::OpInBoundsPtrAccessChain, access_chain<true, true>},
    {Op::OpPtrDiff, difference},
    {Op::OpSizeOf, TRANSLATE(size_of_pointee(r, op[0], r.types[op.type]))},
    {Op::OpLifetimeStart, TRANSLATE(nullptr)},
    {Op::OpLifetimeStop, TRANSLATE(nullptr)},
});

} // namespace

std::span<const Translator> memory_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
