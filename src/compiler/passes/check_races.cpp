// Each byte of local memory has a ShadowByte, or two in a kernel with sub-group barriers. A
// variable's shadow is a variable; an argument's lies after the argument itself
// (KernelAbi::local_argument_room).
#include "compiler/ir.h"
#include "compiler/passes/checker.h"
#include "compiler/passes/device_records.h"
#include "compiler/passes/device_support.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// What a work-item does after one of these, up to the next barrier, may be under a lock.
bool may_take_lock(const Instruction& access) {
  if (access.use_empty() || !access.isAtomic())
    return false;
  const auto* update = dyn_cast<AtomicRMWInst>(&access);
  if (update != nullptr && update->getOperation() == AtomicRMWInst::Xchg)
    return true;
  return isa<AtomicCmpXchgInst>(access) ||
         isAcquireOrStronger(update != nullptr ? update->getOrdering()
                                               : cast<LoadInst>(access).getOrdering());
}

class RaceChecks {
public:
  RaceChecks(Checker& checker, ArrayRef<Value*> locals)
      : checker_(checker), entry_(checker.objects.at_entry()), locals_(locals),
        epoch_(checker.new_private_variable(sizeof(uint32_t))),
        sub_group_epoch_(checker.new_private_variable(sizeof(uint32_t))),
        may_hold_lock_(checker.new_private_variable(1)),
        item_(call_support(entry_, entry_.getInt32Ty(), "local_linear_id", {})),
        levels_(checker.kernel.shadow_per_byte / sizeof(ShadowByte)) {
    entry_.CreateStore(entry_.getInt32(1), epoch_);
    entry_.CreateStore(entry_.getInt32(1), sub_group_epoch_);
    entry_.CreateStore(entry_.getFalse(), may_hold_lock_);
    for (Value* origin : locals) {
      Value* bytes = checker.objects.measure(origin, Measure::Bytes);
      Value* shadow = shadows_[origin] = make_shadow(*origin, bytes);
      call_support(entry_, entry_.getVoidTy(), "clear_shadow",
                   {shadow, entry_.CreateMul(bytes, entry_.getInt64(levels_))});
    }
    // An object in another space has no room in which an access could race.
    Type* local_pointer = locals.front()->getType();
    shadow_ = {local_pointer, [this, local_pointer](Value* origin) {
                 return shadows_.lookup_or(origin, Constant::getNullValue(local_pointer));
               }};
    room_ = {entry_.getInt64Ty(), [this](Value* origin) {
               return checker_.objects.measure(shadows_.contains(origin) ? origin : nullptr,
                                               Measure::Bytes);
             }};
  }

  void track(const Access& access) {
    if (may_take_lock(*access.instruction)) {
      IRBuilder<> builder(access.instruction);
      builder.CreateStore(builder.getTrue(), may_hold_lock_);
    }
    Value& pointer = access.pointer();
    if (!is_contained({abi::AddressSpace::Local, abi::AddressSpace::Generic}, space_of(pointer)))
      return;
    IRBuilder<> builder(access.instruction);
    if (checker_.origins.is_traceable(pointer))
      return track(builder, access, pointer, checker_.origins.offset_of(pointer));
    for (Value* origin : locals_)
      track(builder, access, *origin, checker_.objects.distance(builder, *origin, pointer));
  }

  void count(CallInst& barrier) {
    IRBuilder<> builder(&barrier);
    static_assert(local_fence == 1);
    Value* step = builder.CreateAnd(barrier.getArgOperand(0), local_fence);
    advance(builder, *epoch_, step);
    advance(builder, *sub_group_epoch_, step);
    builder.CreateStore(builder.getFalse(), may_hold_lock_);
  }

  void count_sub_group_barrier(CallInst& barrier) {
    IRBuilder<> builder(&barrier);
    advance(builder, *sub_group_epoch_, builder.getInt32(1));
  }

private:
  static void advance(IRBuilder<>& builder, Value& epoch, Value* step) {
    builder.CreateStore(builder.CreateAdd(builder.CreateLoad(step->getType(), &epoch), step),
                        &epoch);
  }

  Value* make_shadow(Value& origin, Value* bytes) {
    if (const auto* variable = dyn_cast<GlobalVariable>(&origin))
      return checker_.new_local_variable(size_of(*variable) * checker_.kernel.shadow_per_byte);
    Value* rounded = entry_.CreateAnd(entry_.CreateAdd(bytes, entry_.getInt64(7)), ~uint64_t{7});
    return entry_.CreatePtrAdd(&origin, rounded);
  }

  // `traced` is a traceable pointer into the object that the access may touch.
  void track(IRBuilder<>& builder, const Access& access, Value& traced, Value* offset) {
    const auto* load = dyn_cast<LoadInst>(access.instruction);
    auto* store = dyn_cast<StoreInst>(access.instruction);
    Type* stored = store != nullptr ? store->getValueOperand()->getType() : builder.getVoidTy();
    const uint64_t bits = stored->getPrimitiveSizeInBits();

    AccessManner manner = AccessManner::Plain;
    Value* value = builder.getInt64(0);
    if (access.instruction->isAtomic() || (load != nullptr && load->isVolatile())) {
      manner = AccessManner::Synchronizing;
    } else if (bits != 0 && bits <= 64) {
      manner = AccessManner::KnownValue;
      Value* frozen = builder.CreateFreeze(store->getValueOperand());
      value = builder.CreateZExt(builder.CreateBitCast(frozen, builder.getIntNTy(bits)),
                                 builder.getInt64Ty());
    }
    checker_.call_reporting(
        builder, builder.getVoidTy(), "track_access", Checker::Check::Race, access.kind,
        checker_.description_of_origin_of(traced),
        {checker_.origins.property_of(traced, shadow_), checker_.origins.property_of(traced, room_),
         offset, access.size(builder), builder.CreateLoad(builder.getInt32Ty(), epoch_),
         builder.CreateLoad(builder.getInt32Ty(), sub_group_epoch_), item_,
         builder.getInt32(levels_ == 1 ? 0 : Log2_32(checker_.kernel.sub_group_size)),
         builder.CreateSelect(builder.CreateLoad(builder.getInt1Ty(), may_hold_lock_),
                              builder.getInt32(to_underlying(AccessManner::Synchronizing)),
                              builder.getInt32(to_underlying(manner))),
         value});
  }

  Checker& checker_;
  IRBuilder<>& entry_;
  ArrayRef<Value*> locals_;
  Value* epoch_;
  Value* sub_group_epoch_; // It counts both kinds of barrier.
  Value* may_hold_lock_;
  Value* item_;
  uint32_t levels_;
  DenseMap<Value*, Value*> shadows_;
  Origins::Property shadow_{};
  Origins::Property room_{};
};

} // namespace

bool check_races(Checker& checker, ArrayRef<Instruction*> accesses, ArrayRef<CallInst*> barriers) {
  const SmallVector<Value*> locals = checker.objects.reachable_from(abi::AddressSpace::Local);
  if (locals.empty())
    return false;
  RaceChecks checks(checker, locals);
  for (Instruction* instruction : accesses)
    for (const Access& access : accesses_of(*instruction))
      checks.track(access);
  for (CallInst* barrier : barriers)
    checks.count(*barrier);
  for (CallInst* call : all_of_kind<CallInst>(checker.function))
    if (sub_group_primitive_called_by(*call) == SubGroupPrimitive::Barrier)
      checks.count_sub_group_barrier(*call);
  return true;
}

} // namespace tenon::compiler
