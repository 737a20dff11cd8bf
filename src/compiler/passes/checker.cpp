#include "compiler/passes/checker.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir.h"
#include "compiler/passes/device_records.h"
#include "compiler/passes/device_support.h"
#include "compiler/passes/parameters.h"

namespace tenon::compiler {
namespace {

using namespace llvm;
using abi::AccessKind;

constexpr Align record_alignment = Align::Constant<8>();

template <class Record>
StringRef bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

PointerType* constant_pointer(LLVMContext& context) {
  return PointerType::get(context, number_of(abi::AddressSpace::Constant));
}

} // namespace

Value* Access::size(IRBuilder<>& builder) const {
  if (auto* block = dyn_cast<MemIntrinsic>(instruction))
    return builder.CreateZExt(block->getLength(), builder.getInt64Ty());
  Type* type = isa<LoadInst, StoreInst>(instruction) ? getLoadStoreType(instruction)
                                                     : instruction->getOperand(1)->getType();
  return builder.getInt64(instruction->getDataLayout().getTypeStoreSize(type));
}

SmallVector<Access, 2> accesses_of(Instruction& instruction) {
  if (isa<LoadInst>(instruction))
    return {{&instruction, 0, AccessKind::Read}};
  if (isa<StoreInst>(instruction))
    return {{&instruction, 1, AccessKind::Write}};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return {{&instruction, 0, AccessKind::Atomic}};
  if (isa<MemTransferInst>(instruction))
    return {{&instruction, 1, AccessKind::Read}, {&instruction, 0, AccessKind::Write}};
  if (isa<MemSetInst>(instruction))
    return {{&instruction, 0, AccessKind::Write}};
  return {};
}

Checker::Checker(Function& function, const abi::KernelAbi& kernel)
    : function(function), kernel(kernel), objects(function, kernel),
      origins(function, Origins::Integers::Opaque),
      description_{constant_pointer(function.getContext()),
                   [this](Value* origin) { return description_of(origin); }} {
  IRBuilder<>& entry = objects.at_entry();
  for (const uint32_t dimension : {0, 1, 2})
    global_id_.push_back(
        call_support(entry, entry.getInt64Ty(), "global_id", {entry.getInt32(dimension)}));
}

Value* Checker::call_reporting(IRBuilder<>& builder, Type* result, const char* name, Check check,
                               AccessKind kind, Value* object, ArrayRef<Value*> arguments) {
  const DILocation* location = builder.getCurrentDebugLocation();
  const StringRef file = location != nullptr ? location->getFilename() : "";
  const FaultSite site{static_cast<uint32_t>(sites_.size() + 1), kind,
                       location != nullptr ? location->getLine() : 0,
                       location != nullptr ? location->getColumn() : 0};
  Constant*& site_record =
      sites_[{check, file, site.line, site.column, kind, dyn_cast_or_null<Constant>(object)}];
  if (site_record == nullptr)
    site_record = new_constant(bytes_of(site));
  Constant*& file_name = files_[file];
  if (file_name == nullptr)
    file_name = new_constant(file.take_back(sizeof(abi::Fault::file) - 1).str() + '\0');

  SmallVector<Value*, 16> all{&parameter_for(function, kernel, abi::Resource::FaultReport),
                              site_record, file_name};
  all.append(global_id_);
  if (object != nullptr)
    all.push_back(object);
  append_range(all, arguments);
  return call_support(builder, result, name, all);
}

Constant* Checker::description_of(Value* origin) {
  if (origin == nullptr)
    return ConstantPointerNull::get(constant_pointer(function.getContext()));
  Constant*& description = descriptions_[origin];
  if (description == nullptr) {
    FaultObject object{number_of(space_of(*origin)), objects.is_argument(*origin)};
    objects.name_of(*origin).copy(object.name, sizeof object.name - 1);
    description = new_constant(bytes_of(object));
  }
  return description;
}

Value* Checker::description_of_origin_of(Value& pointer) {
  return origins.property_of(pointer, description_);
}

GlobalVariable* Checker::new_local_variable(uint64_t size) {
  Type* type = ArrayType::get(Type::getInt8Ty(function.getContext()), size);
  auto* variable = new GlobalVariable(
      *function.getParent(), type, false, GlobalValue::InternalLinkage, UndefValue::get(type),
      "tenon.checker", nullptr, GlobalValue::NotThreadLocal, number_of(abi::AddressSpace::Local));
  variable->setAlignment(record_alignment);
  return variable;
}

AllocaInst* Checker::new_private_variable(uint64_t size) {
  // At the very start, since inlining may split the entry block.
  return new AllocaInst(ArrayType::get(Type::getInt8Ty(function.getContext()), size), 0, nullptr,
                        record_alignment, "", function.getEntryBlock().begin());
}

Constant* Checker::new_constant(StringRef bytes) {
  Constant* contents = ConstantDataArray::getString(function.getContext(), bytes, false);
  auto* constant = new GlobalVariable(
      *function.getParent(), contents->getType(), true, GlobalValue::InternalLinkage, contents,
      "tenon.fault", nullptr, GlobalValue::NotThreadLocal, number_of(abi::AddressSpace::Constant));
  constant->setAlignment(record_alignment);
  return constant;
}

} // namespace tenon::compiler
