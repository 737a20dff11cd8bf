#include "abi/bindings.h"
#include "compiler/ir.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/spirv/emitter.h"
#include "compiler/targets/spirv/instructions.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using enum spv::Op;
using spv::BuiltIn;
using spv::Capability;
using spv::Decoration;
using spv::Scope;
using spv::StorageClass;

namespace {

constexpr uint32_t default_group_size = 64;
constexpr StringLiteral explicit_layout = "SPV_KHR_workgroup_memory_explicit_layout";

const CallInst* element_of(Instruction& access) {
  const Value* pointer = pointer_of(access)->get();
  return operation_called_by(*pointer) == Operation::Element ? cast<CallInst>(pointer) : nullptr;
}

} // namespace

bool Emitter::fences_global_memory(const CallInst& barrier) {
  const auto* flags = dyn_cast<ConstantInt>(barrier.getArgOperand(0));
  return flags == nullptr || (flags->getZExtValue() & ~uint64_t{local_fence}) != 0;
}

void Emitter::find_ordered_memory() {
  for (const Instruction& instruction : instructions(thread_.function())) {
    const auto primitive = sub_group_primitive_called_by(instruction);
    if (primitive && primitive != SubGroupPrimitive::Id && primitive != SubGroupPrimitive::Lane)
      shader_.sub_group_size = thread_.abi().sub_group_size;
    if (primitive_called_by(instruction) == Primitive::Barrier) {
      orders_local_ = true;
      orders_global_ |= fences_global_memory(cast<CallInst>(instruction));
    } else if (primitive == SubGroupPrimitive::Barrier ||
               (instruction.isAtomic() && isStrongerThanMonotonic(ordering_of(instruction)))) {
      orders_local_ = orders_global_ = true;
    }
  }
}

// All of a module's entry points share these, and the first to ask gives the default.
Id Emitter::specialization(uint32_t id) {
  namespace constants = abi::shader_constant;
  const abi::Extent& block = shader_.footprint.block;
  abi::Extent size = block[0] != 0 ? block : abi::Extent{default_group_size, 1, 1};
  if (shader_.sub_group_size != 0 && id < constants::local_bytes)
    size = {abi::product(size), 1, 1};
  const uint64_t initial = id == constants::local_bytes ? 0 : size[id % constants::local_size];
  return writer_.specialization(id, integer_type(), initial);
}

Id Emitter::variable(Id type, StorageClass storage, const std::vector<Words>& decorations) {
  const Id id = writer_.new_id();
  const bool is_global = storage != StorageClass::Function;
  const Id pointer = writer_.declare(OpTypePointer, 0, {storage, type});
  writer_.add(is_global ? Section::Globals : Section::Code, OpVariable, {pointer, id, storage});
  if (is_global)
    interface_.emplace_back(id);
  for (Words decoration : decorations) {
    decoration.insert(decoration.begin(), id);
    writer_.decorate(decoration);
  }
  return id;
}

Id Emitter::block_type(Id member, bool is_read_only) {
  return writer_.declare(OpTypeStruct, 0, {member}, is_read_only ? 1 : 0, [&](Id id) {
    writer_.decorate({id, Decoration::Block});
    writer_.add(Section::Decorations, OpMemberDecorate, {id, 0, Decoration::Offset, 0});
    if (is_read_only)
      for (const Decoration promise : {Decoration::NonWritable, Decoration::Restrict})
        writer_.add(Section::Decorations, OpMemberDecorate, {id, 0, promise});
  });
}

Id Emitter::array_type(Type* element, const Array& array, bool has_stride) {
  const uint32_t size = element->getPrimitiveSizeInBits() / 8;
  Words operands{type_of(element)};
  if (array.first_argument) {
    const auto compute = [&](const Words& operation, Id type = 0) {
      return writer_.declare(OpSpecConstantOp, type != 0 ? type : integer_type(), operation);
    };
    const Id end = specialization(abi::shader_constant::local_bytes);
    const Id least = number(*array.first_argument + 1);
    Id bytes = compute({OpSelect, compute({OpULessThan, end, least}, bool_type()), least, end});
    bytes = compute({OpIAdd, bytes, number(array.bytes - *array.first_argument + size - 1)});
    operands.emplace_back(compute({OpUDiv, bytes, number(size)}));
  } else if (array.storage != StorageClass::StorageBuffer) {
    operands.emplace_back(number(std::max<uint64_t>(divide_up(array.bytes, size), 1)));
  }
  const Op op = operands.size() == 1 ? OpTypeRuntimeArray : OpTypeArray;
  return writer_.declare(op, 0, operands, has_stride ? 1 : 0, [&](Id id) {
    if (has_stride)
      writer_.decorate({id, Decoration::ArrayStride, size});
  });
}

Id Emitter::array_variable(uint32_t number, Type* element) {
  Id& id = array_variables_[{number, element}];
  if (id != 0)
    return id;
  const Array& array = arrays_[number];
  if (array.storage == StorageClass::StorageBuffer) {
    const uint32_t slot = abi::find_binding(thread_.abi(), abi::Resource::Metadata)->slot;
    shader_.descriptors.push_back({abi::Resource::Metadata, slot});
    return id = variable(block_type(array_type(element, array, true), true), array.storage,
                         {{Decoration::DescriptorSet, 0}, {Decoration::Binding, slot}});
  }
  shader_.has_local_arguments |= array.first_argument.has_value();
  if (array.element != nullptr)
    return id = variable(array_type(element, array, false), array.storage);
  needed_ |= feature::explicit_layout;
  writer_.require(Capability::WorkgroupMemoryExplicitLayoutKHR, explicit_layout);
  if (element->isIntegerTy(8))
    writer_.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR);
  if (element->isIntegerTy(16))
    writer_.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR);
  return id = variable(block_type(array_type(element, array, true), false), array.storage,
                       {{Decoration::Aliased}});
}

Id Emitter::input(BuiltIn which, std::optional<unsigned> dimension) {
  const Id type =
      dimension ? writer_.declare(OpTypeVector, 0, {integer_type(), 3}) : integer_type();
  Id& id = inputs_[which];
  if (id == 0)
    id = variable(type, StorageClass::Input, {{Decoration::BuiltIn, which}});
  const Id value = add(OpLoad, type, {id});
  return dimension ? add(OpCompositeExtract, integer_type(), {value, *dimension}) : value;
}

Id Emitter::emit_input(BuiltIn which, unsigned dimension) {
  const bool is_flat = shader_.sub_group_size != 0;
  const auto size = [&](unsigned d) {
    return specialization(
        (is_flat ? abi::shader_constant::local_size : abi::shader_constant::workgroup_size) + d);
  };
  if (which == BuiltIn::WorkgroupSize)
    return size(dimension);
  if (which == BuiltIn::SubgroupLocalInvocationId) {
    writer_.require(Capability::GroupNonUniform);
    return input(which);
  }
  if (which != BuiltIn::LocalInvocationId || !is_flat)
    return input(which, dimension);
  Id rest = input(BuiltIn::LocalInvocationIndex);
  for (const unsigned d : seq(dimension))
    rest = add(OpUDiv, integer_type(), {rest, size(d)});
  return add(OpUMod, integer_type(), {rest, size(dimension)});
}

Id Emitter::emit_parameter(uint32_t offset) {
  constexpr StorageClass storage = StorageClass::PushConstant;
  if (push_constants_ == 0) {
    const Array words{.storage = storage, .bytes = shader_.push_constant_bytes()};
    push_constants_ =
        variable(block_type(array_type(current_->getType(), words, true), false), storage);
  }
  const Id pointer = writer_.declare(OpTypePointer, 0, {storage, integer_type()});
  return add(OpLoad, integer_type(),
             {add(OpAccessChain, pointer, {push_constants_, number(0), number(offset / 4)})});
}

StorageClass Emitter::storage_of(Instruction& access) const {
  const CallInst* element = element_of(access);
  return element != nullptr ? arrays_[constant_argument(*element, 0)].storage
                            : StorageClass::PhysicalStorageBuffer;
}

Id Emitter::pointer_to(Instruction& access, Type* type) {
  const StorageClass storage = storage_of(access);
  Words chain;
  if (const CallInst* element = element_of(access)) {
    const uint32_t array = constant_argument(*element, 0);
    chain = {array_variable(array, type), id_of(element->getArgOperand(1))};
    if (storage == StorageClass::StorageBuffer || arrays_[array].element == nullptr)
      chain.insert(chain.begin() + 1, number(0));
  } else {
    if (type->isIntegerTy(8) || type->isIntegerTy(16))
      writer_.require(type->isIntegerTy(8) ? Capability::StorageBuffer8BitAccess
                                           : Capability::StorageBuffer16BitAccess);
    const Id block = block_type(type_of(type), access.hasMetadata(LLVMContext::MD_invariant_load));
    chain = {add(OpConvertUToPtr, writer_.declare(OpTypePointer, 0, {storage, block}),
                 {id_of(pointer_of(access)->get())}),
             number(0)};
  }
  return add(OpAccessChain, writer_.declare(OpTypePointer, 0, {storage, type_of(type)}), chain);
}

// OpenCL 1.x programs pass values between work-items through volatile accesses.
Words Emitter::access_operands(Instruction& access) {
  using enum spv::MemoryAccessMask;
  const StorageClass storage = storage_of(access);
  const bool is_global = storage == StorageClass::PhysicalStorageBuffer;
  if (!is_global && storage != StorageClass::Workgroup)
    return {};
  spv::MemoryAccessMask mask = MaskNone;
  Words operands{mask};
  if (is_global) {
    mask = Aligned;
    operands.emplace_back(
        access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)).getFixedValue());
  }
  if (access.isVolatile()) {
    mask = mask | Volatile | NonPrivatePointer |
           (isa<LoadInst>(access) ? MakePointerVisible : MakePointerAvailable);
    operands.emplace_back(number(is_global ? Scope::Device : Scope::Workgroup));
  } else if (is_global ? orders_global_ && !access.hasMetadata(LLVMContext::MD_invariant_load)
                       : orders_local_) {
    mask = mask | NonPrivatePointer;
  }
  operands[0] = mask;
  return operands;
}

Id Emitter::emit_access(Instruction& access) {
  Words operands{pointer_to(access, getLoadStoreType(&access))};
  if (isa<StoreInst>(access))
    operands.emplace_back(operand(0));
  append_range(operands, access_operands(access));
  if (isa<LoadInst>(access))
    return add(OpLoad, type_of(access.getType()), operands);
  add(OpStore, operands);
  return 0;
}

// Unless workgroups are the kernel's work-groups, a group's scope is the whole device.
Id Emitter::scope_of(Instruction& atomic) {
  const bool is_narrow = thread_.abi().uses_groups &&
                         getAtomicSyncScopeID(&atomic) == group_scope(atomic.getContext());
  return number(is_narrow ? Scope::Workgroup : Scope::Device);
}

Id Emitter::semantics(bool acquires, bool releases, bool includes_global) {
  using enum spv::MemorySemanticsMask;
  if (!acquires && !releases)
    return number(MaskNone);
  const spv::MemorySemanticsMask order = acquires && releases
                                             ? AcquireRelease | MakeVisible | MakeAvailable
                                         : acquires ? Acquire | MakeVisible
                                                    : Release | MakeAvailable;
  return number(order | WorkgroupMemory | (includes_global ? UniformMemory : MaskNone));
}

Id Emitter::emit_atomic(Instruction& access) {
  Type* value_type = accessed_type(access);
  if (value_type->isIntegerTy(64)) {
    need(feature::int64_atomics, "64-bit atomic operations");
    writer_.require(Capability::Int64Atomics);
  } else if (value_type->isFloatTy()) {
    needed_ |= feature::float_atomic_add;
    writer_.require(Capability::AtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add");
  }
  // Vulkan has no sequential consistency; a fence before each such operation is the nearest.
  const AtomicOrdering order = ordering_of(access);
  if (order == AtomicOrdering::SequentiallyConsistent)
    emit_fence(access);
  const bool acquires = isAcquireOrStronger(order) && !isa<StoreInst>(access);
  const bool releases = isReleaseOrStronger(order) && !isa<LoadInst>(access);
  Words operands{pointer_to(access, value_type), scope_of(access), semantics(acquires, releases)};
  const Id type = type_of(value_type);
  if (isa<LoadInst>(access))
    return add(OpAtomicLoad, type, operands);
  if (isa<StoreInst>(access)) {
    operands.emplace_back(operand(0));
    add(OpAtomicStore, operands);
    return 0;
  }
  if (const auto* update = dyn_cast<AtomicRMWInst>(&access)) {
    operands.emplace_back(operand(1));
    return add(atomic_opcode(update->getOperation()).value_or(OpNop), type, operands);
  }
  operands.insert(operands.end(), {semantics(acquires, false), operand(2), operand(1)});
  const Id found = add(OpAtomicCompareExchange, type, operands);
  successes_[&access] = add(OpIEqual, bool_type(), {found, operand(1)});
  return found;
}

void Emitter::emit_fence(Instruction& atomic) {
  const AtomicOrdering order = ordering_of(atomic);
  add(OpMemoryBarrier,
      {scope_of(atomic), semantics(isAcquireOrStronger(order), isReleaseOrStronger(order))});
}

void Emitter::emit_barrier(Scope scope, bool includes_global) {
  add(OpControlBarrier, {number(scope), number(scope), semantics(true, true, includes_global)});
}

Id Emitter::emit_sub_group(CallInst& call) {
  const SubGroupPrimitive primitive =
      sub_group_primitive_called_by(call).value_or(SubGroupPrimitive::Id);
  const uint32_t size = thread_.abi().sub_group_size;
  if (size == 0)
    return refuse("use sub-group or work-group functions on a device without sub-groups");
  if (primitive == SubGroupPrimitive::Id || primitive == SubGroupPrimitive::Lane)
    return add(primitive == SubGroupPrimitive::Id ? OpUDiv : OpUMod, integer_type(),
               {input(BuiltIn::LocalInvocationIndex), number(size)});
  need(feature::sub_groups, "sub-group operations");
  writer_.require(Capability::GroupNonUniform);
  if (primitive == SubGroupPrimitive::Barrier) {
    emit_barrier(Scope::Subgroup, true);
    return 0;
  }

  const Id type = type_of(call.getType());
  Words operands{number(Scope::Subgroup), operand(0)};
  if (primitive == SubGroupPrimitive::Ballot) {
    writer_.require(Capability::GroupNonUniformBallot);
    const auto vector_type = [&](unsigned lanes) {
      return writer_.declare(OpTypeVector, 0, {integer_type(), lanes});
    };
    const Id words = add(OpGroupNonUniformBallot, vector_type(4), operands);
    return add(OpBitcast, type, {add(OpVectorShuffle, vector_type(2), {words, words, 0, 1})});
  }
  if (primitive == SubGroupPrimitive::Shuffle) {
    writer_.require(Capability::GroupNonUniformShuffle);
    operands.emplace_back(add(OpBitwiseAnd, integer_type(), {operand(1), number(size - 1)}));
    return add(OpGroupNonUniformShuffle, type, operands);
  }
  using enum spv::GroupOperation;
  const uint32_t detail = constant_argument(call, 2);
  spv::GroupOperation manner = detail != 0 ? InclusiveScan : ExclusiveScan;
  if (primitive == SubGroupPrimitive::Reduce)
    manner = detail < size ? ClusteredReduce : Reduce;
  writer_.require(Capability::GroupNonUniformArithmetic);
  operands.insert(operands.begin() + 1, manner);
  if (manner == ClusteredReduce) {
    writer_.require(Capability::GroupNonUniformClustered);
    operands.emplace_back(number(detail));
  }
  const auto combiner = static_cast<Combiner>(constant_argument(call, 1));
  return add(group_opcode(combiner, call.getType()->isFloatingPointTy()), type, operands);
}

} // namespace tenon::compiler::spirv
