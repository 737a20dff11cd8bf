#include "compiler/passes/device_support.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include "compiler/primitives.h"

// From support_bitcode.S.
extern "C" const char tenon_device_support[], tenon_device_support_end[]; // NOLINT(*-c-arrays)

namespace tenon::compiler {

using namespace llvm;

namespace {

// Users' functions cannot have a name with a dot.
constexpr StringLiteral source_prefix = "tenon_";
constexpr StringLiteral linked_prefix = "tenon.support.";

} // namespace

CallInst* call_support(IRBuilder<>& builder, Type* result, const Twine& name,
                       ArrayRef<Value*> arguments) {
  SmallVector<Type*> types;
  for (const Value* argument : arguments)
    types.push_back(argument->getType());
  const FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      (linked_prefix + name).str(), FunctionType::get(result, types, false));
  CallInst* call = builder.CreateCall(callee, arguments);
  call->setCallingConv(CallingConv::SPIR_FUNC);
  return call;
}

bool link_support(Module& module) {
  if (none_of(module, [](const Function& function) {
        return function.isDeclaration() && function.getName().starts_with(linked_prefix);
      }))
    return false;

  const StringRef bitcode(tenon_device_support, tenon_device_support_end - tenon_device_support);
  std::unique_ptr<Module> support =
      cantFail(getLazyBitcodeModule({bitcode, "device support"}, module.getContext()));
  for (Function& function : *support) {
    if (StringRef name = function.getName(); name.consume_front(source_prefix))
      function.setName((linked_prefix + name).str());
    if (function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(outlined_attribute);
  }
  if (Linker::linkModules(module, std::move(support), Linker::LinkOnlyNeeded))
    reportFatalInternalError("cannot link the code for printf and checked mode");
  return true;
}

} // namespace tenon::compiler
