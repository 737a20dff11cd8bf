#include "compiler/passes/components.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/ir.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

bool is_unchanged_at(const LoadInst& load, const Instruction& user) {
  return load.getParent() == user.getParent() &&
         std::none_of(std::next(load.getIterator()), user.getIterator(),
                      [](const Instruction& between) { return between.mayWriteToMemory(); });
}

// Whether `value` is what the store's destination holds just before the store.
bool is_old_contents(const Value* value, const StoreInst& store) {
  const auto* load = dyn_cast<LoadInst>(value);
  return load != nullptr && load->getPointerOperand() == store.getPointerOperand() &&
         is_unchanged_at(*load, store);
}

// The address and alignment of one component of the vector that `whole` loads or stores.
std::pair<Value*, Align> locate_component(IRBuilder<>& builder, Instruction& whole, Value* index) {
  Type* type = getLoadStoreType(&whole)->getScalarType();
  return {
      builder.CreateGEP(type, getLoadStorePointerOperand(&whole),
                        builder.CreateZExtOrTrunc(index, builder.getInt64Ty())),
      commonAlignment(getLoadStoreAlignment(&whole), whole.getDataLayout().getTypeAllocSize(type))};
}

void store_component(IRBuilder<>& builder, StoreInst& whole, Value* index, Value* component) {
  const auto [address, alignment] = locate_component(builder, whole, index);
  builder.CreateAlignedStore(component, address, alignment, whole.isVolatile());
}

// The indices of the lanes that a loaded vector's only user reads; none if that is not known.
SmallVector<Value*> lanes_read(LoadInst& load) {
  const auto* type = dyn_cast<FixedVectorType>(load.getType());
  if (type == nullptr || !load.hasOneUse() || load.user_back()->getOperand(0) != &load)
    return {};
  if (auto* extract = dyn_cast<ExtractElementInst>(load.user_back()))
    return {extract->getIndexOperand()};
  SmallVector<Value*> lanes;
  if (const auto* shuffle = dyn_cast<ShuffleVectorInst>(load.user_back()))
    for (const int lane : shuffle->getShuffleMask())
      if (static_cast<unsigned>(lane) < type->getNumElements())
        lanes.push_back(ConstantInt::get(Type::getInt64Ty(load.getContext()), lane));
  return lanes;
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

void narrow_component_loads(Function& function) {
  for (LoadInst* load : all_of_kind<LoadInst>(function)) {
    const SmallVector<Value*> lanes = lanes_read(*load);
    if (lanes.empty() || !is_unchanged_at(*load, *load->user_back()) ||
        !is_contained({abi::AddressSpace::Local, abi::AddressSpace::Generic},
                      space_of(*load->getPointerOperand())))
      continue;
    IRBuilder<> builder(load->user_back()); // A lane's index may be worked out after the load.
    builder.SetCurrentDebugLocation(load->getDebugLoc());
    Value* vector = PoisonValue::get(load->getType());
    for (Value* lane : lanes) {
      const auto [address, alignment] = locate_component(builder, *load, lane);
      Value* component = builder.CreateAlignedLoad(load->getType()->getScalarType(), address,
                                                   alignment, load->isVolatile());
      vector = builder.CreateInsertElement(vector, component, lane);
    }
    replace(*load, vector);
  }
}

} // namespace tenon::compiler
