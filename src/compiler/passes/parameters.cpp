#include "compiler/passes/parameters.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "abi/bindings.h"
#include "compiler/ir.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

auto added_bindings(const abi::KernelAbi& kernel) {
  return make_filter_range(kernel.bindings, [](const abi::Binding& binding) {
    return binding.resource != abi::Resource::Argument;
  });
}

Argument& find_parameter(Function& function, const abi::KernelAbi& kernel,
                         function_ref<bool(const abi::Binding&)> is_wanted) {
  unsigned position = kernel.arguments.size();
  for (const abi::Binding& binding : added_bindings(kernel)) {
    if (is_wanted(binding))
      return *function.getArg(position);
    ++position;
  }
  reportFatalInternalError("the ABI of kernel '" + function.getName() + "' lacks a binding");
}

void replace_variable(GlobalVariable& variable, Argument& parameter) {
  Function& function = *parameter.getParent();
  IRBuilder<> builder(&function.getEntryBlock(),
                      function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* address = builder.CreateAddrSpaceCast(&parameter, variable.getType());
  convertUsersOfConstantsToInstructions({&variable}, &function);
  variable.replaceUsesWithIf(address, [&](const Use& use) {
    const auto* user = dyn_cast<Instruction>(use.getUser());
    return user != nullptr && user->getFunction() == &function;
  });
}

Value* as_type(Argument& parameter, Type* type) {
  if (parameter.getType() == type)
    return &parameter;
  Function& function = *parameter.getParent();
  Function* wrap =
      Function::Create(FunctionType::get(type, {parameter.getType()}, false),
                       GlobalValue::ExternalLinkage, "tenon.handle", function.getParent());
  return CallInst::Create(wrap, {&parameter}, "",
                          function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
}

} // namespace

Function& add_binding_parameters(Function& function, const abi::KernelAbi& kernel) {
  LLVMContext& context = function.getContext();
  SmallVector<Type*> types(function.getFunctionType()->params());
  for (auto [argument, type] : zip(kernel.arguments, types))
    if (argument.kind == abi::ArgumentKind::Image)
      type = PointerType::get(context, number_of(abi::AddressSpace::Global));
    else if (argument.kind == abi::ArgumentKind::Sampler)
      type = Type::getInt32Ty(context);
  types.append(range_size(added_bindings(kernel)),
               PointerType::get(context, number_of(abi::AddressSpace::Global)));
  if (ArrayRef(types) == function.getFunctionType()->params())
    return function;

  Function& extended = *Function::Create(FunctionType::get(function.getReturnType(), types, false),
                                         function.getLinkage(), "", function.getParent());
  extended.copyAttributesFrom(&function);
  extended.copyMetadata(&function, 0);
  extended.takeName(&function);
  extended.splice(extended.end(), &function);
  for (auto [old_parameter, parameter] : zip(function.args(), extended.args())) {
    parameter.takeName(&old_parameter);
    old_parameter.replaceAllUsesWith(as_type(parameter, old_parameter.getType()));
  }
  for (auto [binding, parameter] :
       zip(added_bindings(kernel), drop_begin(extended.args(), function.arg_size()))) {
    parameter.setName(abi::name_of(binding.resource));
    if (binding.resource == abi::Resource::Metadata || binding.resource == abi::Resource::Images) {
      parameter.addAttr(Attribute::NoAlias);
      parameter.addAttr(Attribute::ReadOnly);
    }
  }
  function.clearMetadata();
  function.setCallingConv(CallingConv::SPIR_FUNC);

  for (const abi::Allocation& allocation : kernel.allocations)
    if (allocation.resource == abi::Resource::Variable)
      if (GlobalVariable* variable = extended.getParent()->getNamedGlobal(allocation.name))
        replace_variable(*variable, parameter_for(extended, kernel, allocation));
  return extended;
}

Argument& parameter_for(Function& function, const abi::KernelAbi& kernel, abi::Resource resource) {
  return find_parameter(function, kernel,
                        [&](const abi::Binding& binding) { return binding.resource == resource; });
}

Argument& parameter_for(Function& function, const abi::KernelAbi& kernel,
                        const abi::Allocation& allocation) {
  if (allocation.resource == abi::Resource::Argument)
    return *function.getArg(allocation.index);
  return find_parameter(function, kernel, [&](const abi::Binding& binding) {
    return binding.resource == abi::Resource::Variable && binding.argument == allocation.index;
  });
}

} // namespace tenon::compiler
