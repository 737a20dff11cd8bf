#include "compiler/targets/visa/memory.h"

#include <llvm/Analysis/Utils/Local.h>

#include "compiler/ir.h"
#include "compiler/passes/origins.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/common/constant_data.h"
#include "compiler/targets/common/integers.h"
#include "compiler/targets/common/rewriter.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/visa/sub_groups.h"
#include "formats/visa/launch.h"

namespace tenon::compiler::visa {

using namespace llvm;
using Space = abi::AddressSpace;

namespace {

// A local or private pointer is this plus an offset, so that none is null.
constexpr uint32_t pointer_bias = 1 << 28;

// A pointer that may lead into more buffers than this is used as an address.
constexpr size_t max_surface_choices = 16;
constexpr Align word_alignment = Align::Constant<4>();

constexpr auto atomics = std::to_array<std::pair<AtomicRMWInst::BinOp, code::Atomic>>({
    {AtomicRMWInst::Add, code::Atomic::Add},
    {AtomicRMWInst::Sub, code::Atomic::Sub},
    {AtomicRMWInst::Xchg, code::Atomic::Xchg},
    {AtomicRMWInst::And, code::Atomic::And},
    {AtomicRMWInst::Or, code::Atomic::Or},
    {AtomicRMWInst::Xor, code::Atomic::Xor},
    {AtomicRMWInst::Min, code::Atomic::SignedMin},
    {AtomicRMWInst::Max, code::Atomic::SignedMax},
    {AtomicRMWInst::UMin, code::Atomic::Min},
    {AtomicRMWInst::UMax, code::Atomic::Max},
});

std::optional<code::Atomic> atomic_for(const AtomicRMWInst& update) {
  for (const auto& [operation, atomic] : atomics)
    if (operation == update.getOperation())
      return atomic;
  return std::nullopt;
}

void fence(IRBuilderBase& b, uint32_t flags = local_fence | global_fence) {
  call(b, Operation::Fence, b.getVoidTy(), {b.getInt32(flags)});
}

// The messages for one access to one surface.
class Messages {
public:
  Messages(IRBuilderBase& b, Instruction& access, int32_t surface, Value* address,
           const Machine& machine)
      : b_(b), access_(access), type_(accessed_type(access)), surface_(surface), address_(address),
        machine_(machine) {}

  // Returns what was in memory, or null for a store.
  Value* send() {
    // Only an atomic operation is sure to get past the caches.
    if (!isa<LoadInst, StoreInst>(access_) || (access_.isAtomic() && surface_ != local_surface))
      return update();
    auto* store = dyn_cast<StoreInst>(&access_);
    SmallVector<Value*> parts;
    if (store != nullptr)
      parts = elements_as_integers(b_, store->getValueOperand());
    const uint64_t size = access_.getDataLayout().getTypeStoreSize(type_);
    for (uint64_t offset = 0; offset < size;) {
      const Align alignment = commonAlignment(getLoadStoreAlignment(&access_), offset);
      const auto [bytes, count] = next_piece(size - offset, alignment);
      SmallVector<Value*> arguments{
          b_.getInt32(surface_),
          b_.CreateAdd(address_, ConstantInt::get(address_->getType(), offset)),
          b_.getInt32(alignment >= word_alignment && bytes >= 4 ? 1 : 0)};
      if (store != nullptr) {
        for (const unsigned index : seq(count))
          arguments.push_back(extract_bits(b_, parts, (offset + index * bytes) * 8, bytes * 8));
        call(b_, Operation::Store, b_.getVoidTy(), arguments);
      } else {
        arguments.push_back(b_.getInt32(count));
        Value* first = call(b_, Operation::Load, b_.getIntNTy(bytes * 8), arguments);
        parts.push_back(first);
        for (const unsigned index : seq(1U, count))
          parts.push_back(call(b_, Operation::Part, b_.getInt32Ty(), {first, b_.getInt32(index)}));
      }
      offset += bytes * count;
    }
    return store != nullptr ? nullptr : assemble_bits(b_, parts, type_);
  }

private:
  // The size and number of the elements that the next message carries.
  std::pair<unsigned, unsigned> next_piece(uint64_t left, Align alignment) const {
    if (left < 4 || alignment < word_alignment)
      return {std::bit_floor(std::min<uint64_t>(left, 4)), 1};
    const unsigned words = std::min<uint64_t>(left / 4, 4);
    if (surface_ != no_surface)
      return {4, words};
    if (machine_.has_64_bits && alignment >= 8 &&
        access_.getDataLayout().getTypeSizeInBits(type_->getScalarType()) == 64)
      return {8, 1};
    return {4, std::bit_floor(words)};
  }

  Value* update() {
    const auto integer = [&](unsigned operand) {
      return elements_as_integers(b_, access_.getOperand(operand))[0];
    };
    Type* bits = b_.getIntNTy(access_.getDataLayout().getTypeSizeInBits(type_));
    code::Atomic atomic = code::Atomic::Or;
    SmallVector<Value*, 2> sources{Constant::getNullValue(bits)};
    if (isa<StoreInst>(access_)) {
      atomic = code::Atomic::Xchg;
      sources = {integer(0)};
    } else if (isa<AtomicCmpXchgInst>(access_)) {
      atomic = code::Atomic::Cmpxchg;
      sources = {integer(2), integer(1)};
    } else if (const auto* update = dyn_cast<AtomicRMWInst>(&access_)) {
      atomic = *atomic_for(*update);
      sources = {integer(1)};
    }
    if ((atomic == code::Atomic::Add || atomic == code::Atomic::Sub) &&
        sources[0] == ConstantInt::get(bits, 1)) {
      atomic = atomic == code::Atomic::Add ? code::Atomic::Inc : code::Atomic::Dec;
      sources.clear();
    }
    SmallVector<Value*> arguments{b_.getInt32(surface_), address_,
                                  b_.getInt32(to_underlying(atomic))};
    append_range(arguments, sources);
    Value* old = call(b_, Operation::Atomic, bits, arguments);
    return isa<StoreInst>(access_) ? nullptr : b_.CreateBitOrPointerCast(old, type_);
  }

  IRBuilderBase& b_;
  Instruction& access_;
  Type* type_;
  int32_t surface_;
  Value* address_;
  const Machine& machine_;
};

// The numbers that phis and selects may choose.
void collect_choices(Value* choice, SmallPtrSetImpl<Value*>& seen,
                     SmallVectorImpl<int32_t>& found) {
  if (!seen.insert(choice).second)
    return;
  if (const auto* number = dyn_cast<ConstantInt>(choice))
    found.push_back(static_cast<int32_t>(number->getSExtValue()));
  else if (auto* merge = dyn_cast<Instruction>(choice))
    for (Value* operand : drop_begin(merge->operand_values(), isa<SelectInst>(merge) ? 1 : 0))
      collect_choices(operand, seen, found);
}

class Lowering {
public:
  Lowering(Function& function, Payload& payload, const Machine& machine, Diagnostics& diagnostics)
      : function_(function), payload_(payload), machine_(machine), diagnostics_(diagnostics),
        constants_(pointer_in(Space::Constant)), locals_(pointer_in(Space::Local)),
        privates_(pointer_in(Space::Private)), entry_(function.getContext()) {}

  void run() {
    place_variables();
    entry_.SetInsertPoint(&function_.getEntryBlock().front());
    // Accesses and variables go, so the entry needs an instruction that stays.
    entry_.SetInsertPoint(entry_.CreateIntrinsic(Intrinsic::donothing, {}));

    // All are located before any is replaced, since a load's result may be a pointer.
    Origins origins(function_, Origins::Integers::Opaque);
    SmallVector<Access> accesses;
    for (Instruction* access : all_of_kind<Instruction>(function_))
      if (const Use* pointer = pointer_of(*access))
        accesses.push_back(locate(*access, *pointer->get(), origins));
    for (const Access& access : accesses)
      lower(access);

    for (Argument* origin : {&constants_, &locals_, &privates_})
      replace_origin(*origin);
    for (Argument& parameter : function_.args())
      replace_origin(parameter);
  }

private:
  struct Access {
    Instruction* instruction;
    WeakTrackingVH surface;
    WeakTrackingVH address;
  };

  Type* pointer_in(Space space) const {
    return PointerType::get(function_.getContext(), number_of(space));
  }

  void require_room(StringRef kind, uint64_t bytes, uint64_t most) {
    if (bytes > most)
      refuse(function_,
             fmt::format("has {} bytes of {} variables, but the vISA target has room for {}", bytes,
                         kind.str(), most),
             diagnostics_);
  }

  void place_variables() {
    abi::VisaLaunch& launch = payload_.launch();
    ConstantData constants = pack_constants(function_, constants_, diagnostics_);
    require_room("constant", constants.bytes.size(), code::max_constant_bytes);

    launch.constants = std::move(constants.bytes);
    launch.constant_addresses.assign(constants.addresses.begin(), constants.addresses.end());

    const uint64_t local_bytes = place_local_variables(function_, locals_, diagnostics_);
    require_room("local", local_bytes, abi::visa_max_local_bytes);
    launch.local_bytes = local_bytes;

    uint64_t end = 0;
    Align widest = word_alignment;
    for (AllocaInst* variable : all_of_kind<AllocaInst>(function_)) {
      if (!isa<Constant>(variable->getArraySize()))
        diagnostics_.error(*variable, "the vISA target needs to know each array's size");
      IRBuilder<> b(variable);
      const uint64_t offset = alignTo(end, variable->getAlign());
      end = offset + std::max<uint64_t>(size_of(*variable), 1);
      widest = std::max(widest, variable->getAlign());
      replace(*variable, b.CreatePtrAdd(&privates_, b.getInt64(offset)));
    }
    end = alignTo(end, widest);
    require_room("private", end, max_private_bytes);
    launch.private_bytes = end;
  }

  unsigned input_of(const Argument& origin) const {
    return &origin == &constants_ ? payload_.address_of(abi::Resource::Constants)
                                  : payload_.input_of(origin);
  }

  // In local or private memory.
  Value* start_of(Value* origin) {
    if (origin == nullptr || origin == &locals_ || origin == &privates_)
      return entry_.getInt32(0);
    return payload_.read(entry_, input_of(*cast<Argument>(origin)), entry_.getInt32Ty());
  }

  // Nothing is ever accessed through a null pointer, so any surface will do for it.
  Value* surface_of(Value* origin) {
    if (origin == nullptr)
      return UndefValue::get(entry_.getInt32Ty());
    return entry_.getInt32(*payload_.launch().inputs[input_of(*cast<Argument>(origin))].surface);
  }

  // Work-items' private variables lie one after the other, by thread and lane.
  Value* in_scratch(IRBuilderBase& b, Value* offset) {
    if (scratch_ == nullptr) {
      scratch_ =
          payload_.read(entry_, payload_.address_of(abi::Resource::PrivateScratch), b.getInt64Ty());
      Value* thread = call(entry_, Operation::Scratch, b.getInt32Ty(), {});
      scratch_offset_ = entry_.CreateAdd(
          thread, entry_.CreateMul(lane_id(entry_), b.getInt32(payload_.launch().private_bytes)));
    }
    return b.CreateAdd(scratch_,
                       b.CreateZExt(b.CreateAdd(scratch_offset_, offset), b.getInt64Ty()));
  }

  Access locate(Instruction& access, Value& pointer, Origins& origins) {
    IRBuilder<> b(&access);
    const Space space = space_of(pointer);
    const bool is_traceable = origins.is_traceable(pointer);
    const auto offset = [&] { return b.CreateTrunc(origins.offset_of(pointer), b.getInt32Ty()); };
    if (space == Space::Local || space == Space::Private) {
      Value* place = is_traceable ? origins.property_of(pointer, starts_)
                                  : b.CreatePtrToInt(&pointer, b.getInt32Ty());
      place = b.CreateAdd(place, is_traceable ? offset() : b.getInt32(-pointer_bias));
      if (space == Space::Local)
        return {&access, b.getInt32(local_surface), place};
      return {&access, b.getInt32(no_surface), in_scratch(b, place)};
    }
    // Surfaces have no atomic operations on 64 bits.
    if (machine_.uses_binding_table && is_traceable && !is_wide_atomic(access)) {
      Value* surface = origins.property_of(pointer, surfaces_);
      if (const size_t count = choices_of(surface).size();
          count != 0 && count <= max_surface_choices)
        return {&access, surface, offset()};
    }
    return {&access, b.getInt32(no_surface), b.CreatePtrToInt(&pointer, b.getInt64Ty())};
  }

  static bool is_wide_atomic(Instruction& access) {
    return access.isAtomic() && accessed_bytes(access) > 4;
  }

  static SmallVector<int32_t> choices_of(Value* surface) {
    SmallPtrSet<Value*, 8> seen;
    SmallVector<int32_t> found;
    collect_choices(surface, seen, found);
    return found;
  }

  // A message names one surface, so a pointer that may lead into several needs a branch for each.
  Value* send(IRBuilder<>& b, const Access& access, ArrayRef<int32_t> surfaces) {
    const auto to_first = [&] {
      return Messages(b, *access.instruction, surfaces.front(), access.address, machine_).send();
    };
    if (surfaces.size() == 1)
      return to_first();
    Instruction* next = &*b.GetInsertPoint();
    std::array<Instruction*, 2> ends{};
    SplitBlockAndInsertIfThenElse(b.CreateICmpEQ(access.surface, b.getInt32(surfaces.front())),
                                  next->getIterator(), ends.data(), &ends[1]);
    b.SetInsertPoint(ends[0]);
    Value* first = to_first();
    b.SetInsertPoint(ends[1]);
    Value* other = send(b, access, surfaces.drop_front());
    b.SetInsertPoint(next);
    if (first == nullptr)
      return nullptr;
    PHINode* result = b.CreatePHI(first->getType(), 2);
    result->addIncoming(first, ends[0]->getParent());
    result->addIncoming(other, ends[1]->getParent());
    return result;
  }

  void lower(const Access& access) {
    Instruction& old = *access.instruction;
    IRBuilder<> b(&old);
    if (is_wide_atomic(old) && access.surface == b.getInt32(local_surface))
      diagnostics_.error(old, "Intel's GPUs have no 64-bit atomic operations on local memory");

    if (isReleaseOrStronger(ordering_of(old)))
      fence(b);
    Value* result = send(b, access, choices_of(access.surface));
    if (isAcquireOrStronger(ordering_of(old)))
      fence(b);
    if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&old)) {
      Value* succeeded = b.CreateICmpEQ(result, exchange->getCompareOperand());
      for (User* user : make_early_inc_range(old.users())) {
        auto& field = cast<ExtractValueInst>(*user);
        replace(field, field.getIndices()[0] == 0 ? result : succeeded);
      }
    } else if (result != nullptr) {
      old.replaceAllUsesWith(result);
    }
    old.eraseFromParent();
  }

  void replace_origin(Argument& origin) {
    if (origin.use_empty())
      return;
    const Space space = space_of(origin);
    Value* address = space == Space::Local || space == Space::Private
                         ? entry_.CreateAdd(start_of(&origin), entry_.getInt32(pointer_bias))
                         : payload_.read(entry_, input_of(origin), entry_.getInt64Ty());
    origin.replaceAllUsesWith(entry_.Insert(
        new IntToPtrInst(entry_.CreateZExt(address, entry_.getInt64Ty()), origin.getType())));
  }

  Function& function_;
  Payload& payload_;
  const Machine& machine_;
  Diagnostics& diagnostics_;
  // Where each kind of variable starts. They belong to no function, and Origins takes them for
  // parameters.
  Argument constants_;
  Argument locals_;
  Argument privates_;

  IRBuilder<> entry_;
  Value* scratch_ = nullptr;
  Value* scratch_offset_ = nullptr;
  Origins::Property starts_{entry_.getInt32Ty(),
                            [this](Value* origin) { return start_of(origin); }};
  Origins::Property surfaces_{entry_.getInt32Ty(),
                              [this](Value* origin) { return surface_of(origin); }};
};

class PointerRewriter final : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  SmallVector<Type*, 2> part_types(Type* type) override {
    return SmallVector<Type*, 2>(type->isPointerTy() ? 1 : 0, builder().getInt64Ty());
  }

  Parts take_apart(Value& whole) override {
    return {builder().CreatePtrToInt(&whole, builder().getInt64Ty())};
  }

  Value* put_together(const Parts& parts, Type* type) override {
    return builder().CreateIntToPtr(parts[0], type);
  }

  Parts rewrite(Instruction& instruction) override {
    IRBuilderBase& b = builder();
    const auto address = [&](unsigned operand) {
      return parts_of(instruction.getOperand(operand))[0];
    };
    if (isa<GetElementPtrInst>(instruction))
      return {
          b.CreateAdd(address(0), emitGEPOffset(&b, instruction.getDataLayout(), &instruction))};
    if (isa<IntToPtrInst>(instruction))
      return {b.CreateZExtOrTrunc(instruction.getOperand(0), b.getInt64Ty())};
    if (isa<PtrToIntInst, PtrToAddrInst>(instruction))
      return {b.CreateZExtOrTrunc(address(0), instruction.getType())};
    if (isa<BitCastInst>(instruction))
      return {address(0)};
    if (const auto* comparison = dyn_cast<ICmpInst>(&instruction))
      return {b.CreateICmp(comparison->getPredicate(), address(0), address(1))};
    return {};
  }
};

} // namespace

bool is_native_atomic(const AtomicRMWInst& update) {
  return atomic_for(update).has_value();
}

void lower_accesses(Function& function, Payload& payload, const Machine& machine,
                    Diagnostics& diagnostics) {
  removeUnreachableBlocks(function);
  Lowering(function, payload, machine, diagnostics).run();
  for (Instruction* each : all_of_kind<Instruction>(function)) {
    const bool is_barrier = primitive_called_by(*each) == Primitive::Barrier;
    if (!is_barrier && !isa<FenceInst>(each))
      continue;
    IRBuilder<> b(each);
    if (is_barrier && isa<ConstantInt>(each->getOperand(0)))
      fence(b, constant_argument(*each, 0));
    else
      fence(b);
    if (is_barrier)
      call(b, Operation::Barrier, b.getVoidTy(), {});
    each->eraseFromParent();
  }
}

void lower_pointers(Function& function) {
  PointerRewriter(function).run();
}

} // namespace tenon::compiler::visa
