#include "compiler/targets/common/accesses.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace tenon::compiler {

using namespace llvm;

namespace {

std::optional<unsigned> pointer_index(const Instruction& access) {
  if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(access))
    return std::nullopt;
  return isa<StoreInst>(access) ? 1 : 0;
}

} // namespace

Use* pointer_of(Instruction& access) {
  const std::optional<unsigned> index = pointer_index(access);
  return index ? &access.getOperandUse(*index) : nullptr;
}

const Value* accessed_pointer(const Instruction& access) {
  const std::optional<unsigned> index = pointer_index(access);
  return index ? access.getOperand(*index) : nullptr;
}

Type* accessed_type(const Instruction& access) {
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(access))
    return access.getOperand(1)->getType();
  return getLoadStoreType(&access);
}

int64_t accessed_bytes(const Instruction& access) {
  return static_cast<int64_t>(access.getDataLayout().getTypeStoreSize(accessed_type(access)));
}

AtomicOrdering ordering_of(const Instruction& access) {
  if (const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access))
    return exchange->getMergedOrdering();
  if (const auto* update = dyn_cast<AtomicRMWInst>(&access))
    return update->getOrdering();
  if (const auto* fence = dyn_cast<FenceInst>(&access))
    return fence->getOrdering();
  const auto* load = dyn_cast<LoadInst>(&access);
  return load != nullptr ? load->getOrdering() : cast<StoreInst>(access).getOrdering();
}

void make_plain(Instruction& access) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&access))
    lowerAtomicRMWInst(update);
  else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto* load = dyn_cast<LoadInst>(&access))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else
    cast<StoreInst>(access).setAtomic(AtomicOrdering::NotAtomic);
}

bool is_prefetch(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == Intrinsic::prefetch;
}

bool has_side_effect(const Instruction& instruction) {
  return instruction.mayWriteToMemory() && !is_prefetch(instruction);
}

} // namespace tenon::compiler
