#include "compiler/passes/component_stores.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/ir.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// Whether `value` is what the store's destination holds just before the store.
bool is_old_contents(const Value* value, const StoreInst& store) {
  const auto* load = dyn_cast<LoadInst>(value);
  if (load == nullptr || load->getPointerOperand() != store.getPointerOperand() ||
      load->getParent() != store.getParent())
    return false;
  return std::none_of(std::next(load->getIterator()), store.getIterator(),
                      [](const Instruction& between) { return between.mayWriteToMemory(); });
}

void store_component(IRBuilder<>& builder, StoreInst& whole, Value* index, Value* component) {
  Type* type = component->getType();
  const Align alignment =
      commonAlignment(whole.getAlign(), whole.getDataLayout().getTypeAllocSize(type));
  Value* position = builder.CreateZExtOrTrunc(index, builder.getInt64Ty());
  builder.CreateAlignedStore(component,
                             builder.CreateGEP(type, whole.getPointerOperand(), position),
                             alignment, whole.isVolatile());
}

// Returns whether it has stored the changed components, in front of `store`.
bool store_changed_components(StoreInst& store) {
  auto* merged = dyn_cast<Instruction>(store.getValueOperand());
  if (!isa_and_nonnull<InsertElementInst, ShuffleVectorInst>(merged) ||
      !is_old_contents(merged->getOperand(0), store))
    return false;
  IRBuilder<> builder(&store);
  if (isa<InsertElementInst>(merged)) {
    store_component(builder, store, merged->getOperand(2), merged->getOperand(1));
    return true;
  }
  const ArrayRef<int> mask = cast<ShuffleVectorInst>(merged)->getShuffleMask();
  const int lanes = mask.size();
  const auto keeps_or_replaces = [&](int lane) {
    return mask[lane] == lane || mask[lane] >= lanes;
  };
  if (merged->getType() != merged->getOperand(0)->getType() ||
      !all_of(seq(lanes), keeps_or_replaces))
    return false;
  for (const int lane : seq(lanes))
    if (mask[lane] != lane)
      store_component(builder, store, builder.getInt64(lane),
                      builder.CreateExtractElement(merged->getOperand(1), mask[lane] - lanes));
  return true;
}

} // namespace

void narrow_component_stores(Function& function) {
  for (StoreInst* store : all_of_kind<StoreInst>(function)) {
    if (space_of(*store->getPointerOperand()) == abi::AddressSpace::Private || store->isAtomic() ||
        !store_changed_components(*store))
      continue;
    auto* merged = cast<Instruction>(store->getValueOperand());
    auto* old_contents = cast<LoadInst>(merged->getOperand(0));
    store->eraseFromParent();
    if (merged->use_empty())
      merged->eraseFromParent();
    if (old_contents->use_empty())
      old_contents->eraseFromParent();
  }
}

} // namespace tenon::compiler
