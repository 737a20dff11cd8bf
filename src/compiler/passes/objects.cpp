#include "compiler/passes/objects.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CaptureTracking.h>

#include "abi/records.h"
#include "compiler/ir.h"
#include "compiler/passes/parameters.h"
#include "compiler/passes/signatures.h"

namespace tenon::compiler {
namespace {

using namespace llvm;
using abi::AllocationRecord;

// In the order of Measure.
constexpr auto field_offsets = std::to_array<uint64_t>(
    {offsetof(AllocationRecord, bytes), offsetof(AllocationRecord, writable_bytes),
     offsetof(AllocationRecord, element_size), offsetof(AllocationRecord, shape[0]),
     offsetof(AllocationRecord, shape[1]), offsetof(AllocationRecord, shape[2]),
     offsetof(AllocationRecord, address)});

Type* type_of(const Value& origin) {
  if (const auto* global = dyn_cast<GlobalVariable>(&origin))
    return global->getValueType();
  if (const auto* parameter = dyn_cast<Argument>(&origin))
    return parameter->getParamByValType();
  return cast<AllocaInst>(origin).getAllocatedType();
}

uint64_t fixed_element_size(const Value& origin, const DataLayout& layout) {
  // A global's type in the IR is that of its initialiser, which may have any shape.
  if (const auto* global = dyn_cast<GlobalVariable>(&origin))
    if (const abi::TypeRef type = element_type_of(*global))
      return element_size_of(type);
  Type* element = type_of(origin);
  while (element->isArrayTy())
    element = element->getArrayElementType();
  return std::max<uint64_t>(layout.getTypeAllocSize(element), 1);
}

// Of an object whose size is known when compiling.
uint64_t fixed_measure(const Value& origin, Measure what, const DataLayout& layout) {
  const auto* variable = dyn_cast<AllocaInst>(&origin);
  const auto* global = dyn_cast<GlobalVariable>(&origin);
  const uint64_t bytes =
      variable ? size_of(*variable) : layout.getTypeAllocSize(type_of(origin)).getFixedValue();
  switch (what) {
  case Measure::Bytes:
    return bytes;
  case Measure::WritableBytes:
    return global != nullptr && global->isConstant() ? 0 : bytes;
  case Measure::ElementSize:
    return fixed_element_size(origin, layout);
  case Measure::X:
    return bytes / fixed_element_size(origin, layout);
  default:
    return 1;
  }
}

// Constant memory is global memory that the kernel promises not to write.
abi::AddressSpace storage_of(abi::AddressSpace space) {
  return space == abi::AddressSpace::Constant ? abi::AddressSpace::Global : space;
}

} // namespace

Objects::Objects(Function& function, const abi::KernelAbi& kernel)
    : function_(function), kernel_(kernel), entry_(function.getContext()) {
  // A block of its own, which stays whole when others are split.
  BasicBlock& entry = function.getEntryBlock();
  BasicBlock* body = entry.splitBasicBlock(entry.begin());
  for (Instruction& instruction : make_early_inc_range(*body))
    if (isa<AllocaInst>(instruction))
      instruction.moveBefore(entry.getTerminator()->getIterator());
  entry_.SetInsertPoint(entry.getTerminator());
  entry_.SetCurrentDebugLocation({});

  for (const auto [id, allocation] : enumerate(kernel.allocations)) {
    Argument& parameter = parameter_for(function, kernel, allocation);
    allocation_ids_[&parameter] = id;
    exposed_.push_back(&parameter);
  }
  for (GlobalVariable& global : function.getParent()->globals())
    exposed_.push_back(&global);
  const auto add_if_it_escapes = [&](Value& variable) {
    if (PointerMayBeCaptured(&variable, true))
      exposed_.push_back(&variable);
  };
  for (Argument& parameter : function.args())
    if (parameter.hasByValAttr())
      add_if_it_escapes(parameter);
  for (Instruction& instruction : entry)
    if (isa<AllocaInst>(instruction))
      add_if_it_escapes(instruction);
}

Value* Objects::measure(Value* origin, Measure what) {
  const auto id = allocation_ids_.find(origin);
  if (id == allocation_ids_.end())
    return entry_.getInt64(origin ? fixed_measure(*origin, what, function_.getDataLayout()) : 0);
  Value*& loaded = loaded_[{id->second, what}];
  if (loaded == nullptr)
    loaded = load_record(abi::Resource::Metadata,
                         sizeof(abi::MetadataHeader) + id->second * sizeof(AllocationRecord) +
                             field_offsets.at(static_cast<size_t>(what)),
                         entry_.getInt64Ty());
  return loaded;
}

Value* Objects::load_record(abi::Resource table, uint64_t offset, Type* type) {
  Value* field = entry_.CreateInBoundsPtrAdd(&parameter_for(function_, kernel_, table),
                                             entry_.getInt64(offset));
  LoadInst* load = entry_.CreateLoad(type, field);
  load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(load->getContext(), {}));
  return load;
}

Value* Objects::lead_of(Value* origin) {
  if (origin == nullptr || !is_argument(*origin) ||
      kernel_.arguments[cast<Argument>(origin)->getArgNo()].kind != abi::ArgumentKind::Buffer)
    return entry_.getInt64(0);
  Value*& lead = leads_[origin];
  if (lead == nullptr)
    lead = entry_.CreateSub(entry_.CreatePtrToInt(origin, entry_.getInt64Ty()),
                            measure(origin, Measure::Address));
  return lead;
}

std::string Objects::name_of(const Value& origin) const {
  if (is_argument(origin))
    return kernel_.arguments[cast<Argument>(origin).getArgNo()].name;
  const auto id = allocation_ids_.find(&origin);
  const StringRef name = id != allocation_ids_.end()
                             ? StringRef(kernel_.allocations[id->second].name)
                             : origin.getName();
  const auto [before_dot, after_dot] = name.split('.');
  // Clang calls a function's static variable "function.name"; LLVM adds ".suffix" to copies.
  const bool is_in_function = !isa<AllocaInst>(origin) && !before_dot.empty() &&
                              !after_dot.empty() && !isDigit(after_dot.front());
  return (is_in_function ? after_dot.split('.').first : before_dot).str();
}

bool Objects::is_argument(const Value& origin) const {
  const auto* parameter = dyn_cast<Argument>(&origin);
  return parameter != nullptr && parameter->getArgNo() < kernel_.arguments.size();
}

SmallVector<Value*> Objects::reachable_from(abi::AddressSpace space) const {
  return to_vector(make_filter_range(exposed_, [&](const Value* origin) {
    return space == abi::AddressSpace::Generic ||
           storage_of(space) == storage_of(space_of(*origin));
  }));
}

Value* Objects::distance(IRBuilder<>& builder, Value& origin, Value& pointer) {
  Value* start = entry_.CreateAddrSpaceCast(&origin, pointer.getType());
  return builder.CreateSub(
      builder.CreatePtrToInt(&pointer, builder.getInt64Ty()),
      entry_.CreateSub(entry_.CreatePtrToInt(start, builder.getInt64Ty()), lead_of(&origin)));
}

} // namespace tenon::compiler
