#include "compiler/targets/spirv/arrays.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ConstantFolding.h>

#include "abi/bindings.h"
#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/common/integers.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using namespace PatternMatch;
using Space = abi::AddressSpace;
using spv::StorageClass;

namespace {

// Each array has addresses of its own, from here on, so that pointers compare as they should.
constexpr uint64_t first_address = 4096;
constexpr uint64_t max_address = uint64_t{1} << 30;
constexpr uint64_t max_local_bytes = 1 << 20; // What local arguments are assumed to stay below.
constexpr unsigned max_search_depth = 6;

bool is_offset(const Value* value) {
  return value->getType()->isPointerTy() &&
         is_contained({Space::Private, Space::Local}, space_of(*value));
}

uint64_t bytes_in(Type* type) {
  return type->getPrimitiveSizeInBits() / 8;
}

// Takes a sum's constant term off it.
int64_t take_constant(Value*& sum) {
  const APInt* term = nullptr;
  Value* rest = ConstantInt::get(sum->getType(), 0);
  if (!match(sum, m_APInt(term)) && !match(sum, m_Add(m_Value(), m_APInt(term))))
    return 0;
  sum = isa<Constant>(sum) ? rest : cast<Instruction>(sum)->getOperand(0);
  return term->getSExtValue();
}

Value* add_constant(IRBuilder<>& b, Value* sum, uint64_t term) {
  const auto word = static_cast<uint32_t>(term);
  return word != 0 ? b.CreateAdd(sum, b.getInt32(word)) : sum;
}

// Divides the terms of a sum by 2^shift, if each is seen to be a multiple of that; or else null.
Value* divide_terms(IRBuilder<>& b, Value* sum, unsigned shift, unsigned depth = 0) {
  Value* x = nullptr;
  Value* y = nullptr;
  const APInt* factor = nullptr;
  if (match(sum, m_APInt(factor)) && factor->countr_zero() >= shift)
    return b.getInt(factor->ashr(shift));
  if (match(sum, m_Shl(m_Value(x), m_APInt(factor))) && factor->uge(shift))
    return b.CreateShl(x, *factor - shift);
  if (depth == max_search_depth)
    return nullptr;
  if (match(sum, m_Mul(m_Value(x), m_Value(y)))) {
    if (Value* part = divide_terms(b, y, shift, depth + 1))
      return b.CreateMul(x, part);
    x = divide_terms(b, x, shift, depth + 1);
    return x != nullptr ? b.CreateMul(x, y) : nullptr;
  }
  if (!match(sum, m_Add(m_Value(x), m_Value(y))))
    return nullptr;
  x = divide_terms(b, x, shift, depth + 1);
  y = x != nullptr ? divide_terms(b, y, shift, depth + 1) : nullptr;
  return y != nullptr ? b.CreateAdd(x, y) : nullptr;
}

// The objects that some pointers may reach, and the accesses through those.
struct Family {
  Array array;
  SmallVector<Value*> objects;
  SmallVector<Instruction*> accesses;
  uint64_t address = 0;
};

// Rewrites pointers as 32-bit addresses.
class Addresses {
public:
  void define(Value* pointer, Value* address) { known_[pointer] = address; }

  Value* of(Value* pointer) {
    Value* address = find_or_make(pointer);
    while (!unfinished_.empty()) {
      PHINode* old = unfinished_.pop_back_val();
      for (const Use& incoming : old->incoming_values()) {
        Value* value = find_or_make(incoming);
        cast<PHINode>(known_[old])->addIncoming(value, old->getIncomingBlock(incoming));
      }
    }
    return address;
  }

private:
  Value* find_or_make(Value* pointer) {
    if (Value* known = known_.lookup(pointer))
      return known;
    auto* instruction = dyn_cast<Instruction>(pointer);
    if (instruction == nullptr)
      return ConstantInt::get(Type::getInt32Ty(pointer->getContext()), 0);
    Value* address = make(*instruction);
    return known_[pointer] = address;
  }

  Value* make(Instruction& pointer) {
    IRBuilder<> b(&pointer);
    if (auto* phi = dyn_cast<PHINode>(&pointer)) {
      unfinished_.push_back(phi);
      return b.CreatePHI(b.getInt32Ty(), phi->getNumIncomingValues());
    }
    if (isa<SelectInst>(pointer)) {
      Value* first = find_or_make(pointer.getOperand(1));
      return b.CreateSelect(pointer.getOperand(0), first, find_or_make(pointer.getOperand(2)));
    }
    if (isa<IntToPtrInst>(pointer))
      return narrow(b, pointer.getOperand(0));
    Value* address = find_or_make(pointer.getOperand(0));
    auto* step = dyn_cast<GetElementPtrInst>(&pointer);
    if (step == nullptr) // A freeze.
      return address;
    SmallMapVector<Value*, APInt, 4> terms;
    APInt constant(64, 0);
    step->collectOffset(pointer.getDataLayout(), 64, terms, constant);
    constant += take_constant(address);
    for (const auto& [index, scale] : terms) {
      Value* count = narrow(b, index);
      constant += scale * take_constant(count);
      address = b.CreateAdd(address, b.CreateMul(count, b.getInt(scale.trunc(32))));
    }
    return add_constant(b, address, constant.getZExtValue());
  }

  // Indices are mostly 32-bit values that were widened and then combined.
  static Value* narrow(IRBuilder<>& b, Value* index, unsigned depth = 0) {
    auto* step = dyn_cast<Instruction>(index);
    if (step == nullptr || !index->getType()->isIntegerTy(64) || depth == max_search_depth)
      return b.CreateSExtOrTrunc(index, b.getInt32Ty());
    if (isa<ZExtInst, SExtInst>(step))
      return b.CreateIntCast(step->getOperand(0), b.getInt32Ty(), isa<SExtInst>(step));
    const APInt* count = nullptr;
    if (!step->isBitwiseLogicOp() &&
        !is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul}, step->getOpcode()) &&
        !(match(step, m_Shl(m_Value(), m_APInt(count))) && count->ult(32)))
      return b.CreateTrunc(index, b.getInt32Ty());
    Value* first = narrow(b, step->getOperand(0), depth + 1);
    return b.CreateBinOp(cast<BinaryOperator>(step)->getOpcode(), first,
                         narrow(b, step->getOperand(1), depth + 1));
  }

  DenseMap<Value*, Value*> known_;
  SmallVector<PHINode*> unfinished_;
};

class Lowering {
public:
  Lowering(const gpu::Thread& thread, Features features, Diagnostics& diagnostics)
      : thread_(thread), function_(thread.function()), features_(features),
        diagnostics_(diagnostics) {}

  std::vector<Array> run() {
    relate_pointers();
    find_families();
    if (needs_views()) {
      for (Value* leader : make_first_range(families_))
        if (space_of(*leader) == Space::Local)
          related_.unionSets(unknown(Space::Local), leader);
      find_families();
      families_[leader_of(unknown(Space::Local))].array.element = nullptr;
    }
    for (Family& family : make_second_range(families_))
      place(family);
    add_metadata();
    if (diagnostics_.failed())
      return {};

    // In this order a pointer's operands have their addresses already, which keeps recursion short.
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_))
      for (Instruction* instruction : to_vector(make_pointer_range(*block)))
        replace_addresses(*instruction);
    std::vector<Array> arrays;
    for (const Family& family : make_second_range(families_)) {
      for (Instruction* access : family.accesses)
        rewrite(*access, family, arrays.size());
      arrays.push_back(family.array);
    }
    return arrays;
  }

private:
  // Stands for whatever a pointer that was made from an integer may reach.
  Value* unknown(Space space) const {
    return PoisonValue::get(PointerType::get(function_.getContext(), number_of(space)));
  }

  Value* leader_of(Value* pointer) { return related_.getOrInsertLeaderValue(pointer); }

  void relate_pointers() {
    SmallVector<Value*> exposed;
    Value* local_argument = nullptr;
    for (Argument& parameter : function_.args())
      if (is_offset(&parameter) && space_of(parameter) == Space::Local)
        related_.unionSets(&parameter,
                           local_argument = local_argument ? local_argument : &parameter);
    for (Instruction& instruction : instructions(function_)) {
      if (isa<IntToPtrInst>(instruction) && is_offset(&instruction))
        related_.unionSets(&instruction, unknown(space_of(instruction)));
      for (Value* operand : instruction.operands()) {
        if (!is_offset(operand) || isa<ConstantData, Function>(operand))
          continue;
        if (is_offset(&instruction))
          related_.unionSets(&instruction, operand);
        if (isa<PtrToIntInst, PtrToAddrInst>(instruction))
          exposed.push_back(operand);
        if (isa<AllocaInst, GlobalVariable>(operand) ||
            (isa<Argument>(operand) && space_of(*operand) == Space::Local))
          objects_.insert(operand);
      }
    }
    for (Value* pointer : exposed)
      if (related_.contains(unknown(space_of(*pointer))))
        related_.unionSets(pointer, unknown(space_of(*pointer)));
  }

  void find_families() {
    families_.clear();
    std::multimap<Align, Value*, std::greater<>> most_aligned_first;
    for (Value* object : objects_)
      most_aligned_first.emplace(alignment_for(object), object);
    for (Value* object : make_second_range(most_aligned_first))
      families_[leader_of(object)].objects.push_back(object);
    for (Instruction& access : instructions(function_))
      if (const Use* pointer = pointer_of(access); pointer != nullptr && is_offset(*pointer))
        families_[leader_of(*pointer)].accesses.push_back(&access);
    for (auto& [leader, family] : families_) {
      if (space_of(*leader) == Space::Local)
        family.array.storage = StorageClass::Workgroup;
      family.array.element = element_for(family.accesses);
    }
  }

  // The narrowest access decides, unless atomic operations need a wider element.
  Type* element_for(ArrayRef<Instruction*> accesses) const {
    Type* element = nullptr;
    bool is_punned = false;
    for (Instruction* access : accesses) {
      Type* type = accessed_type(*access);
      if (access->isAtomic())
        return type;
      is_punned |= element != nullptr && type->getScalarType() != element->getScalarType();
      if (element == nullptr || bytes_in(type) < bytes_in(element))
        element = type;
    }
    if (element == nullptr)
      return Type::getInt32Ty(function_.getContext());
    return is_punned ? element->getWithNewType(
                           Type::getIntNTy(function_.getContext(), element->getScalarSizeInBits()))
                     : element;
  }

  // Views keep wide accesses whole, but all of them overlay one block of memory.
  bool needs_views() const {
    return features_.has(feature::explicit_layout) &&
           any_of(make_second_range(families_), [](const Family& family) {
             return family.array.storage == StorageClass::Workgroup &&
                    any_of(family.accesses, [&](Instruction* access) {
                      return bytes_in(accessed_type(*access)) != bytes_in(family.array.element);
                    });
           });
  }

  static Align alignment_for(const Value* object) {
    if (const auto* variable = dyn_cast<AllocaInst>(object))
      return variable->getAlign();
    const auto* variable = dyn_cast<GlobalVariable>(object);
    return variable != nullptr ? alignment_of(*variable) : Align(abi::base_alignment);
  }

  void place(Family& family) {
    IRBuilder<> b(&function_.getEntryBlock().front());
    family.address = family.objects.empty()
                         ? next_address_
                         : alignTo(next_address_, alignment_for(family.objects[0]));
    Array& array = family.array;
    for (Value* object : make_filter_range(family.objects, std::not_fn(IsaPred<Argument>))) {
      const auto* variable = dyn_cast<AllocaInst>(object);
      array.bytes = alignTo(array.bytes, alignment_for(object));
      addresses_.define(object, b.getInt32((family.address + array.bytes) % max_address));
      array.bytes +=
          variable != nullptr ? size_of(*variable) : size_of(cast<GlobalVariable>(*object));
      if (variable != nullptr &&
          (!isa<Constant>(variable->getArraySize()) || family.address + array.bytes > max_address))
        diagnostics_.error(*cast<Instruction>(variable->user_back()),
                           "a shader's private memory must have a fixed size, below 1 GiB");
    }
    for (Value* object : make_filter_range(family.objects, IsaPred<Argument>)) {
      array.bytes = alignTo(array.bytes, abi::base_alignment);
      array.first_argument = alignTo(thread_.abi().local_bytes, abi::base_alignment);
      Constant* fixed = fixed_bytes(cast<Argument>(*object), thread_.variant());
      Value* offset =
          fixed != nullptr
              ? ConstantFoldLoadFromConst(fixed, b.getInt32Ty(), function_.getDataLayout())
              : own_uses_.emplace_back(b.CreatePtrToInt(object, b.getInt32Ty()));
      addresses_.define(
          object, add_constant(b, offset, family.address + array.bytes - *array.first_argument));
    }
    next_address_ = alignTo(
        family.address + array.bytes + (array.first_argument ? max_local_bytes : 1), first_address);
  }

  // The table also has an address, for any pointer that may lead elsewhere too.
  void add_metadata() {
    const abi::Binding* binding = abi::find_binding(thread_.abi(), abi::Resource::Metadata);
    if (binding == nullptr)
      return;
    Argument* table = nullptr;
    for (const auto [parameter, offset] : zip(function_.args(), thread_.parameter_offsets()))
      table = offset == binding->offset ? &parameter : table;
    IRBuilder<> b(function_.getContext());
    addresses_.define(table, b.getInt32(0));
    for (LoadInst* load : all_of_kind<LoadInst>(function_)) {
      SmallVector<const Value*, 2> objects;
      getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, /*MaxLookup=*/0);
      if (objects.size() != 1 || objects[0] != table)
        continue;
      families_[table].array = {StorageClass::StorageBuffer, b.getInt64Ty()};
      families_[table].accesses.push_back(load);
    }
  }

  void replace_addresses(Instruction& user) {
    if (is_offset(&user) && !isa<CallInst>(user))
      addresses_.of(&user);
    if (!isa<ICmpInst, PtrToIntInst, PtrToAddrInst>(user) || !is_offset(user.getOperand(0)) ||
        is_contained(own_uses_, &user))
      return;
    Value* first = addresses_.of(user.getOperand(0));
    IRBuilder<> b(&user);
    const auto* comparison = dyn_cast<ICmpInst>(&user);
    user.replaceAllUsesWith(comparison != nullptr ? b.CreateICmp(comparison->getPredicate(), first,
                                                                 addresses_.of(user.getOperand(1)))
                                                  : b.CreateSExtOrTrunc(first, user.getType()));
  }

  void rewrite(Instruction& access, const Family& family, uint32_t number) {
    Use& pointer = *pointer_of(access);
    Type* type = accessed_type(access);
    Type* element = family.array.element != nullptr ? family.array.element : type;
    const uint64_t size = bytes_in(element);

    // Whole elements of the constant part are added last, where an instruction takes them for free.
    Value* address = addresses_.of(pointer);
    const int64_t constant = take_constant(address) - static_cast<int64_t>(family.address);
    const unsigned shift = Log2_64(size);
    IRBuilder<> b(&access);
    address = add_constant(b, address, constant & (size - 1));
    Value* first = divide_terms(b, address, shift);
    first = first != nullptr ? first : b.CreateAShr(address, shift);
    const auto element_at = [&](uint64_t index) {
      return create_operation(b, Operation::Element, b.getPtrTy(), number,
                              {add_constant(b, first, (constant >> shift) + index)});
    };

    if (type == element)
      return pointer.set(element_at(0));
    if (access.isAtomic())
      return diagnostics_.error(access,
                                "this device cannot use atomic operations of two sizes on one "
                                "object in local memory");
    auto* store = dyn_cast<StoreInst>(&access);
    SmallVector<Value*> parts;
    if (store != nullptr)
      parts = elements_as_integers(b, store->getValueOperand());
    if (bytes_in(type) < size) {
      Value* bit = b.CreateZExt(b.CreateShl(b.CreateAnd(address, size - 1), 3), element);
      if (store != nullptr)
        store_inside(b, assemble_bits(b, parts, element), bytes_in(type), bit, element_at);
      else
        parts.push_back(
            b.CreateLShr(b.CreateLoad(element, element_at(0), access.isVolatile()), bit));
    }
    for (const uint64_t index : seq(bytes_in(type) / size)) {
      if (store != nullptr) {
        Value* part = slice_bits(b, parts, 8 * size * index, element);
        b.CreateStore(part, element_at(index), access.isVolatile());
      } else {
        append_range(parts, elements_as_integers(
                                b, b.CreateLoad(element, element_at(index), access.isVolatile())));
      }
    }
    if (store == nullptr)
      access.replaceAllUsesWith(assemble_bits(b, parts, type));
    access.eraseFromParent();
  }

  // Other work-items may be writing the element's other bytes.
  static void store_inside(IRBuilder<>& b, Value* value, uint64_t size, Value* shift,
                           function_ref<Value*(uint64_t)> element_at) {
    Value* mask = ConstantInt::get(value->getType(), maskTrailingOnes<uint64_t>(8 * size));
    const SyncScope::ID group = group_scope(b.getContext());
    for (const auto& [operation, operand] :
         {std::pair{AtomicRMWInst::And, b.CreateNot(b.CreateShl(mask, shift))},
          std::pair{AtomicRMWInst::Or, b.CreateShl(value, shift)}})
      b.CreateAtomicRMW(operation, element_at(0), operand, {}, AtomicOrdering::Monotonic, group);
  }

  const gpu::Thread& thread_;
  Function& function_;
  Features features_;
  Diagnostics& diagnostics_;
  EquivalenceClasses<Value*> related_;
  SetVector<Value*> objects_;
  MapVector<Value*, Family> families_; // By their leader in `related_`.
  Addresses addresses_;
  SmallVector<Value*> own_uses_; // These read a local argument as the offset that the block holds.
  uint64_t next_address_ = first_address;
};

} // namespace

std::vector<Array> lower_arrays(const gpu::Thread& thread, Features features,
                                Diagnostics& diagnostics) {
  return Lowering(thread, features, diagnostics).run();
}

uint64_t extra_local_bytes(ArrayRef<Array> arrays, const abi::KernelAbi& kernel) {
  uint64_t used = 0;
  uint64_t allowed = kernel.local_bytes;
  for (const Array& array : arrays) {
    used += array.storage == StorageClass::Workgroup ? array.bytes : 0;
    allowed = array.first_argument.value_or(allowed);
  }
  return used - std::min(used, allowed);
}

} // namespace tenon::compiler::spirv
