#include "compiler/targets/cpu/private_memory.h"

#include "compiler/ir.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// Offsets within a block of this much for each lane still fit 32 bits.
constexpr uint64_t max_interleaved_bytes = uint64_t{1} << 22;

struct Uses {
  SetVector<Value*> pointers;
  SmallVector<Instruction*> accesses;
  SmallVector<Instruction*> mixers; // Of two pointers.
  uint64_t element_size = 1;        // Of the largest access.
};

// Nothing if the address escapes, mixes with another, or is used for an access that could
// straddle two elements.
std::optional<Uses> find_plain_uses(AllocaInst& variable) {
  Uses uses;
  uses.pointers.insert(&variable);
  for (size_t index = 0; index < uses.pointers.size(); ++index) {
    for (Use& use : uses.pointers[index]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<PHINode, SelectInst, ICmpInst>(user))
        uses.mixers.push_back(user);
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user))
        uses.pointers.insert(user);
      else if (isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1))
        uses.accesses.push_back(user);
      else if (!isa<ICmpInst>(user))
        return std::nullopt;
    }
  }
  for (Instruction* mixer : uses.mixers)
    for (Value* operand : mixer->operands())
      if (operand->getType()->isPointerTy() && !uses.pointers.contains(operand))
        return std::nullopt;
  for (Instruction* access : uses.accesses) {
    const uint64_t size = variable.getDataLayout().getTypeStoreSize(getLoadStoreType(access));
    if (!isPowerOf2_64(size) || getLoadStoreAlignment(access) < size || variable.getAlign() < size)
      return std::nullopt;
    uses.element_size = std::max(uses.element_size, size);
  }
  return uses;
}

} // namespace

uint64_t private_variable_bytes(const Function& item) {
  uint64_t bytes = 0;
  for (const Instruction& instruction : instructions(item))
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
      bytes += size_of(*variable);
  return bytes;
}

uint64_t PrivateMemory::reserve(uint64_t size, Align alignment) {
  const uint64_t place = alignTo(end_, alignment);
  end_ = place + size;
  alignment_ = std::max(alignment_, alignment);
  return place;
}

// `offset` is from the start of the lane's own data, and a multiple of the element's size.
Value* PrivateMemory::interleaved_address(IRBuilderBase& builder, uint64_t place,
                                          uint64_t element_size, Value* offset) const {
  const Function& item = *builder.GetInsertBlock()->getParent();
  Value* start = builder.CreatePtrAdd(implicit(item, Implicit::InterleavedBlock),
                                      builder.getInt64(place * width_));
  Value* index =
      builder.CreateNSWMul(implicit(item, Implicit::Lane), builder.getInt32(element_size));
  if (offset != nullptr)
    index = builder.CreateNSWAdd(builder.CreateNSWMul(offset, builder.getInt32(width_)), index);
  return builder.CreatePtrAdd(start, builder.CreateSExt(index, builder.getInt64Ty()));
}

// The variable's pointers are rebased on null, which makes each one its own offset.
bool PrivateMemory::try_interleaving(AllocaInst& variable, uint64_t size) {
  if (width_ == 1 || size > max_interleaved_bytes)
    return false;
  const std::optional<Uses> uses = find_plain_uses(variable);
  if (!uses)
    return false;
  const uint64_t element = uses->element_size;
  const uint64_t place = reserve(alignTo(size, element), Align(element));
  for (Instruction* access : uses->accesses) {
    IRBuilder<> b(access);
    Value* offset = b.CreatePtrToInt(getLoadStorePointerOperand(access), b.getInt32Ty());
    Value* address = nullptr;
    if (variable.getDataLayout().getTypeStoreSize(getLoadStoreType(access)) == element) {
      address = interleaved_address(b, place, element, offset);
    } else {
      Value* within = b.CreateAnd(offset, element - 1);
      address = b.CreatePtrAdd(interleaved_address(b, place, element, b.CreateSub(offset, within)),
                               b.CreateZExt(within, b.getInt64Ty()));
    }
    access->setOperand(isa<LoadInst>(access) ? 0 : 1, address);
  }
  for (Value* pointer : uses->pointers)
    cast<Instruction>(pointer)->dropPoisonGeneratingFlags();
  // A loop that counts down ends one element before the array.
  for (Instruction* mixer : uses->mixers) {
    if (auto* comparison = dyn_cast<ICmpInst>(mixer)) {
      comparison->setPredicate(comparison->getSignedPredicate());
      comparison->setSameSign(false);
    }
  }
  variable.replaceAllUsesWith(Constant::getNullValue(variable.getType()));
  return true;
}

void PrivateMemory::place_whole(AllocaInst& variable, uint64_t size) {
  const Function& item = *variable.getFunction();
  const Align given = std::min(variable.getAlign(), Align(abi::base_alignment));
  const uint64_t slack = variable.getAlign().value() - given.value();
  IRBuilder<> b(&variable);
  Value* start = b.CreatePtrAdd(implicit(item, Implicit::PrivateBlock),
                                b.getInt64(reserve(size + slack, given) * width_));
  if (slack != 0)
    start = b.CreatePtrAdd(
        start, b.CreateAnd(b.CreateNeg(b.CreatePtrToInt(start, b.getInt64Ty())), slack));
  variable.replaceAllUsesWith(
      b.CreateGEP(ArrayType::get(b.getInt8Ty(), size), start,
                  b.CreateZExt(implicit(item, Implicit::Lane), b.getInt64Ty())));
}

void PrivateMemory::place_variables(Function& item) {
  for (AllocaInst* variable : all_of_kind<AllocaInst>(item)) {
    const uint64_t size = alignTo(size_of(*variable), variable->getAlign());
    if (!try_interleaving(*variable, size))
      place_whole(*variable, size);
    variable->eraseFromParent();
  }
}

} // namespace tenon::compiler::cpu
