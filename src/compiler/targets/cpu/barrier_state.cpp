#include "compiler/targets/cpu/barrier_state.h"

#include "compiler/primitives.h"
#include "compiler/targets/cpu/vectorizer/vectorize.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

using SlotShapes = DenseMap<const Value*, Shape>;

// On the load of a slot: the stride that was stored in it.
constexpr StringLiteral stride_metadata = "tenon.stride";
constexpr size_t max_compared_writes = 64;

using Loads = DenseSet<const Value*>;

// Work-items run at different times, so these may give them different values from one address. That
// need not be a race: the optimiser runs loads for work-items that never use the result.
Loads find_unstable_loads(const Regions& regions, Optimizer& optimizer) {
  Loads unstable;
  for (const Region& region : regions.list) {
    AAResults& aliases = optimizer.fresh_analyses().getResult<AAManager>(*region.function);
    SmallVector<const Instruction*> writes;
    for (const Instruction& instruction : instructions(*region.function))
      if (instruction.mayWriteToMemory())
        writes.push_back(&instruction);
    for (const Instruction& instruction : instructions(*region.function)) {
      const auto* load = dyn_cast<LoadInst>(&instruction);
      if (load == nullptr || !isModSet(aliases.getModRefInfoMask(MemoryLocation::get(load))))
        continue;
      if (!load->isSimple() || writes.size() > max_compared_writes ||
          any_of(writes, [&](const Instruction* write) {
            return isModSet(aliases.getModRefInfo(write, MemoryLocation::get(load)));
          }))
        unstable.insert(load);
    }
  }
  return unstable;
}

std::optional<Shape> across_group(const Value& value) {
  if (sub_group_primitive_called_by(value))
    return Shape::varying();
  const auto* argument = dyn_cast<Argument>(&value);
  if (argument == nullptr)
    return std::nullopt;
  const auto is = [&](Implicit which, unsigned dimension = 0) {
    return argument == implicit(*argument->getParent(), which, dimension);
  };
  const bool differs = is(Implicit::Position, 0) || is(Implicit::Position, 1) ||
                       is(Implicit::Position, 2) || is(Implicit::PrivateBlock) ||
                       is(Implicit::InterleavedBlock) || is(Implicit::Lane);
  return differs ? Shape::varying() : Shape::uniform();
}

// A slot's shape is the join of all that is stored in it.
SlotShapes find_slot_shapes(const Regions& regions, const Loads& unstable,
                            std::optional<Shape> (*parameters)(const Value&), unsigned lanes) {
  SlotShapes slots{{regions.next, {}}};
  for (const GlobalVariable* slot : regions.slots)
    slots[slot] = {};
  const auto seeds = [&](const Value& value) -> std::optional<Shape> {
    const auto* load = dyn_cast<LoadInst>(&value);
    if (load != nullptr && slots.contains(load->getPointerOperand()))
      return slots.at(load->getPointerOperand());
    return unstable.contains(&value) ? Shape::varying() : parameters(value);
  };

  DenseSet<const Function*> settled;
  while (settled.size() < regions.list.size()) {
    for (const Region& region : regions.list) {
      if (!settled.insert(region.function).second)
        continue;
      const ShapeAnalysis analysis(*region.function, seeds, lanes);
      for (const Instruction& instruction : instructions(*region.function)) {
        const auto* store = dyn_cast<StoreInst>(&instruction);
        const auto slot = store != nullptr ? slots.find(store->getPointerOperand()) : slots.end();
        if (slot == slots.end())
          continue;
        const Shape stored = analysis.shape(store->getValueOperand());
        const Shape joined = slot->second.join(stored.guarded ? Shape::varying() : stored);
        if (std::exchange(slot->second, joined) != joined)
          for (const User* user : slot->first->users())
            if (const auto* load = dyn_cast<LoadInst>(user))
              settled.erase(load->getFunction());
      }
    }
  }
  return slots;
}

SmallVector<Instruction*> accesses_of(GlobalVariable& slot) {
  return map_to_vector(slot.users(), [](User* user) { return cast<Instruction>(user); });
}

class SlotPlacer {
public:
  SlotPlacer(Regions& regions, PrivateMemory& memory) : regions_(regions), memory_(memory) {}

  void share(GlobalVariable& slot) {
    const DataLayout& layout = slot.getDataLayout();
    const uint64_t offset = alignTo(shared_bytes_, layout.getABITypeAlign(slot.getValueType()));
    shared_bytes_ = offset + layout.getTypeAllocSize(slot.getValueType());
    for (Instruction* access : accesses_of(slot)) {
      IRBuilder<> b(access);
      const Implicit side = isa<LoadInst>(access) ? Implicit::SharedIn : Implicit::SharedOut;
      access->replaceUsesOfWith(
          &slot,
          b.CreateInBoundsPtrAdd(implicit(*access->getFunction(), side), b.getInt64(offset)));
    }
    slot.eraseFromParent();
  }

  void keep_per_item(GlobalVariable& slot, Shape shape) {
    Type* type = slot.getValueType();
    Type* stored = type;
    if (type->isIntegerTy()) { // A boolean is kept as wide as the masks that it comes from.
      const unsigned bits = type->getIntegerBitWidth();
      stored = Type::getIntNTy(slot.getContext(), bits < 8 ? 32 : PowerOf2Ceil(bits));
    }
    const uint64_t size = slot.getDataLayout().getTypeAllocSize(stored);
    const uint64_t place = memory_.reserve(size, slot.getDataLayout().getABITypeAlign(stored));
    for (Instruction* access : accesses_of(slot)) {
      IRBuilder<> b(access);
      Value* address = memory_.interleaved_address(b, place, size);
      if (auto* store = dyn_cast<StoreInst>(access)) {
        b.CreateStore(b.CreateSExtOrBitCast(store->getValueOperand(), stored), address);
      } else {
        LoadInst* value = b.CreateLoad(stored, address);
        if (shape.is_affine())
          value->setMetadata(
              stride_metadata,
              MDNode::get(b.getContext(), ConstantAsMetadata::get(b.getInt64(shape.stride))));
        access->replaceAllUsesWith(type->isIntegerTy(1) ? b.CreateIsNeg(value)
                                                        : b.CreateTruncOrBitCast(value, type));
      }
      access->eraseFromParent();
    }
    slot.eraseFromParent();
  }

  // The group goes on with the highest number that any work-item waits for.
  void track_each_item(Optimizer& optimizer) {
    GlobalVariable& own = *regions_.next;
    auto* highest = new GlobalVariable(*own.getParent(), own.getValueType(), false,
                                       GlobalValue::InternalLinkage, own.getInitializer());
    const auto vote = [&](IRBuilder<>& b, Value* number) {
      b.CreateAtomicRMW(AtomicRMWInst::UMax, highest, number, Align(4), AtomicOrdering::Monotonic);
    };
    for (Instruction* store : accesses_of(own)) {
      IRBuilder<> b(store);
      vote(b, store->getOperand(0));
    }
    for (const auto [index, region] : drop_begin(enumerate(regions_.list))) {
      BasicBlock* work = &region.function->getEntryBlock();
      IRBuilder<> b(BasicBlock::Create(own.getContext(), "roll_call", region.function, work));
      Value* number = b.CreateLoad(own.getValueType(), &own);
      BasicBlock* absent = BasicBlock::Create(own.getContext(), "absent", region.function);
      b.CreateCondBr(b.CreateICmpEQ(number, b.getInt32(index + 1)), work, absent)
          ->setMetadata(coherent_metadata, MDNode::get(own.getContext(), {}));
      b.SetInsertPoint(absent);
      vote(b, number);
      b.CreateRetVoid();
      normalize_control_flow(*region.function, optimizer);
    }
    for (Region& region : regions_.list)
      region.successors = to_vector<2>(seq<unsigned>(regions_.list.size() + 1));
    share(*highest);
    keep_per_item(own, Shape::varying());
  }

  uint64_t shared_bytes() const { return shared_bytes_; }

private:
  Regions& regions_;
  PrivateMemory& memory_;
  uint64_t shared_bytes_ = 0;
};

} // namespace

std::optional<Shape> across_lanes(const Value& value) {
  const auto* argument = dyn_cast<Argument>(&value);
  if (argument != nullptr && (argument == implicit(*argument->getParent(), Implicit::Position) ||
                              argument == implicit(*argument->getParent(), Implicit::Lane)))
    return Shape::strided(1);
  const auto* load = dyn_cast<LoadInst>(&value);
  const MDNode* note =
      load != nullptr && load->hasMetadata() ? load->getMetadata(stride_metadata) : nullptr;
  if (note == nullptr)
    return std::nullopt;
  // The stride is tested again: lane 0 may hold a value that it never uses, and that broke it.
  const int64_t stride = mdconst::extract<ConstantInt>(note->getOperand(0))->getSExtValue();
  const bool is_narrow =
      value.getType()->isIntegerTy() && value.getType()->getIntegerBitWidth() < 64;
  return stride == 0 ? Shape::uniform() : Shape{Shape::Kind::Affine, true, !is_narrow, stride};
}

uint64_t place_slots(Regions& regions, PrivateMemory& memory, Optimizer& optimizer,
                     unsigned lanes) {
  if (!regions.has_barriers())
    return 0;
  const Loads unstable = find_unstable_loads(regions, optimizer);
  const SlotShapes in_group = find_slot_shapes(regions, unstable, across_group, lanes);
  const bool stays_together = !in_group.at(regions.next).is_varying();
  SlotShapes in_vector =
      lanes > 1 ? find_slot_shapes(regions, unstable, across_lanes, lanes) : SlotShapes();
  // A uniform value is taken on trust from lane 0, which must not have left.
  for (auto& [slot, shape] : in_vector)
    if (!stays_together && shape.is_uniform())
      shape = Shape::varying();

  SlotPlacer placer(regions, memory);
  if (stays_together)
    placer.share(*regions.next);
  else
    placer.track_each_item(optimizer);
  for (GlobalVariable* slot : std::exchange(regions.slots, {})) {
    if (in_group.at(slot).is_uniform())
      placer.share(*slot);
    else
      placer.keep_per_item(*slot, in_vector.lookup(slot));
  }
  regions.next = nullptr;
  return placer.shared_bytes();
}

} // namespace tenon::compiler::cpu
