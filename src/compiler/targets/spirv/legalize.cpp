#include "compiler/targets/spirv/legalize.h"

#include "compiler/ir.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/common/atomics.h"
#include "compiler/targets/common/divisions.h"
#include "compiler/targets/common/integers.h"
#include "compiler/targets/common/intrinsics.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/spirv/instructions.h"

namespace tenon::compiler::spirv {

using namespace llvm;

namespace {

constexpr uint64_t widest_access = 16;

// How `size` bytes of a value of this type are moved.
Type* piece_type(Type* whole, uint64_t size) {
  Type* element = whole->getScalarType();
  const bool is_natural = element->isFloatTy() || element->isDoubleTy() || element->isIntegerTy(64);
  if (!is_natural || element->getScalarSizeInBits() > 8 * size)
    element = IntegerType::get(whole->getContext(), 8 * std::min<uint64_t>(size, 4));
  const unsigned lanes = 8 * size / element->getScalarSizeInBits();
  return lanes == 1 ? element : FixedVectorType::get(element, lanes);
}

void split(Instruction& access) {
  IRBuilder<> b(&access);
  const DataLayout& layout = access.getDataLayout();
  Type* type = getLoadStoreType(&access);
  Type* plain = type->isPtrOrPtrVectorTy() ? type->getWithNewType(b.getInt64Ty()) : type;
  const uint64_t size = layout.getTypeStoreSize(type);
  const Align alignment = getLoadStoreAlignment(&access);
  if (isPowerOf2_64(size) && size <= std::min(alignment.value(), widest_access) &&
      piece_type(plain, size) == type)
    return;

  auto* store = dyn_cast<StoreInst>(&access);
  SmallVector<Value*> parts;
  if (store != nullptr)
    parts = elements_as_integers(b, b.CreateBitOrPointerCast(store->getValueOperand(), plain));
  for (uint64_t offset = 0, bytes = 0; offset < size; offset += bytes) {
    bytes = std::min({std::bit_floor(size - offset), alignment.value(), widest_access});
    Type* piece = piece_type(plain, bytes);
    Value* pointer = getLoadStorePointerOperand(&access);
    if (offset != 0)
      pointer = b.CreatePtrAdd(pointer, b.getInt64(offset));
    Instruction* copy = nullptr;
    if (store != nullptr) {
      StoreInst* part = b.CreateAlignedStore(slice_bits(b, parts, 8 * offset, piece), pointer,
                                             Align(bytes), access.isVolatile());
      part->setAtomic(store->getOrdering(), store->getSyncScopeID());
      copy = part;
    } else {
      LoadInst* part = b.CreateAlignedLoad(piece, pointer, Align(bytes), access.isVolatile());
      part->setAtomic(cast<LoadInst>(access).getOrdering(),
                      cast<LoadInst>(access).getSyncScopeID());
      append_range(parts, elements_as_integers(b, part));
      copy = part;
    }
    copy->copyMetadata(access, {LLVMContext::MD_invariant_load});
  }
  if (store == nullptr)
    access.replaceAllUsesWith(b.CreateBitOrPointerCast(assemble_bits(b, parts, plain), type));
  access.eraseFromParent();
}

// Vulkan's atomic loads, stores and exchanges of reals need features of their own.
void use_integers(Instruction& access) {
  IRBuilder<> b(&access);
  const bool is_load = isa<LoadInst>(access);
  Use* operand = is_load ? nullptr : &access.getOperandUse(isa<StoreInst>(access) ? 0 : 1);
  Type* type = accessed_type(access);
  if (!type->isFloatingPointTy())
    return;
  Type* bits = b.getIntNTy(type->getScalarSizeInBits());
  if (!is_load)
    *operand = b.CreateBitCast(*operand, bits);
  if (isa<StoreInst>(access))
    return;
  Instruction* copy = access.clone();
  copy->mutateType(bits);
  replace(access, b.CreateBitCast(b.Insert(copy), type));
}

// For the counters of printf and checked mode. Each sum is right once all additions are done, and
// the old values are exact until it passes 2^32.
void add_by_halves(AtomicRMWInst& update) {
  IRBuilder<> b(&update);
  const auto add = [&](uint64_t offset, Value* term) {
    return b.CreateAtomicRMW(AtomicRMWInst::Add,
                             b.CreatePtrAdd(update.getPointerOperand(), b.getInt64(offset)), term,
                             Align(4), update.getOrdering(), update.getSyncScopeID());
  };
  Value* lower_term = extract_bits(b, {update.getValOperand()}, 0, 32);
  Value* lower = add(0, lower_term);
  Value* carry = b.CreateZExt(b.CreateICmpUGT(lower, b.CreateNot(lower_term)), b.getInt32Ty());
  Value* upper = add(4, b.CreateAdd(extract_bits(b, {update.getValOperand()}, 32, 32), carry));
  replace(update, extract_bits(b, {lower, upper}, 0, 64));
}

void legalize_atomics(Function& function, Features features) {
  expand_atomics(function, [&](const AtomicRMWInst& update) {
    // The hardware's addition flushes denormals.
    if (update.getOperation() == AtomicRMWInst::FAdd)
      return update.getType()->isFloatTy() && features.has(feature::float_atomic_add) &&
             !features.has(feature::denormals32) &&
             space_of(*update.getPointerOperand()) == abi::AddressSpace::Global;
    return atomic_opcode(update.getOperation()).has_value();
  });
  for (Instruction* access : all_of_kind<Instruction>(function)) {
    auto* update = dyn_cast<AtomicRMWInst>(access);
    const bool is_move = update != nullptr ? update->getOperation() == AtomicRMWInst::Xchg
                                           : isa<LoadInst, StoreInst>(access) && access->isAtomic();
    if (is_move)
      use_integers(*access);
    else if (update != nullptr && update->getOperation() == AtomicRMWInst::Add &&
             update->getType()->isIntegerTy(64) && !features.has(feature::int64_atomics))
      add_by_halves(*update);
  }
}

} // namespace

void legalize(Function& function, Features features, Optimizer& optimizer) {
  legalize_atomics(function, features);
  optimizer.run(function, "lower-switch,scalarizer");
  for (Instruction* access : all_of_kind<Instruction>(function))
    if (isa<LoadInst, StoreInst>(access))
      split(*access);
  expand_vector_bitcasts(function, [](const BitCastInst&) { return true; });
  expand_intrinsics(function, has_instruction);
  optimizer.run(function, "scalarizer,instsimplify,adce");
  // NVIDIA's driver gets 64-bit remainders wrong where a shader has several.
  expand_divisions(function);
  expand_intrinsics(function, has_instruction);
  legalize_integers(function);
  expand_intrinsics(function, has_instruction);
  expand_constant_expressions(function);
}

} // namespace tenon::compiler::spirv
