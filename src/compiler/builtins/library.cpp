#include "compiler/builtins/library.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/TypedPointerType.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir.h"
#include "compiler/primitives.h"

// From bitcode.S.
extern "C" const char tenon_builtins_bitcode[], tenon_builtins_bitcode_end[]; // NOLINT(*-c-arrays)

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

// Answers the library's `has_fma()` and `has_doubles()`, and drops the code that is then
// unreachable.
void choose_paths(Function& function, const LibraryMode& mode) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    const StringRef name = call != nullptr ? call->getCalledFunction()->getName() : "";
    if (name == "_Z7has_fmav" || name == "_Z11has_doublesv") {
      const bool answer = name == "_Z7has_fmav" ? mode.has_fma : mode.has_doubles;
      replace(instruction, ConstantInt::getBool(function.getContext(), answer));
    }
  }
  removeUnreachableBlocks(function);
}

// A pointer is given as a TypedPointerType.
std::string mangle(StringRef name, ArrayRef<Type*> parameters) {
  std::string mangled = fmt::format("_Z{}{}", name.size(), name.str());
  for (const Type* type : parameters) {
    if (const auto* vector = dyn_cast<FixedVectorType>(type))
      mangled += fmt::format("Dv{}_", vector->getNumElements());
    const Type* scalar = type->getScalarType();
    if (const auto* pointer = dyn_cast<TypedPointerType>(scalar)) {
      mangled += 'P';
      scalar = pointer->getElementType();
    }
    if (scalar->isIntegerTy())
      mangled += StringRef("csil")[Log2_32(scalar->getIntegerBitWidth() / 8)];
    else
      mangled += scalar->isDoubleTy() ? 'd' : 'f';
  }
  return mangled;
}

} // namespace

Library::Library(Module& destination, const LibraryMode& mode)
    : destination_(destination), mode_(mode) {}

Library::~Library() = default;

Function* Library::import(StringRef name, ArrayRef<Type*> parameters) {
  if (!source_) {
    const StringRef bitcode(tenon_builtins_bitcode,
                            tenon_builtins_bitcode_end - tenon_builtins_bitcode);
    source_ = cantFail(getLazyBitcodeModule({bitcode, "built-ins"}, destination_.getContext()));
  }
  Function* source = source_->getFunction(mangle(name, parameters));
  if (source == nullptr)
    return nullptr;
  auto* copy = cast<Function>(MapValue(source, copies_, RF_None, nullptr, this));
  while (!without_body_.empty()) {
    const auto [from, to] = without_body_.pop_back_val();
    move_body(*from, *to);
  }
  return copy;
}

Value* Library::materialize(Value* value) {
  if (auto* function = dyn_cast<Function>(value))
    return declare(*function);
  auto* table = dyn_cast<GlobalVariable>(value);
  if (table == nullptr)
    return nullptr;
  auto* copy = new GlobalVariable(destination_, table->getValueType(), /*isConstant=*/true,
                                  GlobalValue::InternalLinkage, table->getInitializer(),
                                  "tenon." + table->getName(), nullptr, GlobalValue::NotThreadLocal,
                                  table->getAddressSpace());
  copy->setAlignment(table->getAlign());
  copy->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  return copy;
}

Function* Library::declare(Function& source) {
  if (source.getIntrinsicID() == Intrinsic::fma && !mode_.has_fma) {
    Function* emulation =
        source_->getFunction(mangle("emulated_fma", source.getFunctionType()->params()));
    if (Value* known = copies_.lookup(emulation))
      return cast<Function>(known);
    Function* copy = declare(*emulation);
    copies_[emulation] = copy;
    return copy;
  }
  if (source.isIntrinsic())
    return cast<Function>(
        destination_.getOrInsertFunction(source.getName(), source.getFunctionType()).getCallee());
  Function* copy = Function::Create(source.getFunctionType(), GlobalValue::InternalLinkage,
                                    "tenon." + source.getName(), destination_);
  copy->setCallingConv(source.getCallingConv());
  copy->setAttributes(source.getAttributes());
  if (source.hasFnAttribute(Attribute::NoInline))
    copy->addFnAttr(outlined_attribute);
  without_body_.emplace_back(&source, copy);
  return copy;
}

void Library::move_body(Function& source, Function& copy) {
  cantFail(source.materialize());
  choose_paths(source, mode_);
  copy.stealArgumentListFrom(source);
  copy.splice(copy.end(), &source);
  RemapFunction(copy, copies_, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges, nullptr, this);
  // An intrinsic may have become a function.
  for (Instruction& instruction : instructions(copy))
    if (auto* call = dyn_cast<CallInst>(&instruction))
      call->setCallingConv(call->getCalledFunction()->getCallingConv());
}

} // namespace tenon::compiler::builtins
