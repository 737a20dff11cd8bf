#include "compiler/frontend/constructors.h"

#include "compiler/passes/signatures.h"

namespace tenon::compiler {

using namespace llvm;

void gather_constructors(Module& module) {
  GlobalVariable* list = module.getNamedGlobal("llvm.global_ctors");
  if (list == nullptr || !list->hasInitializer())
    return;
  std::multimap<uint64_t, Function*> by_priority;
  for (const Value* entry : list->getInitializer()->operand_values())
    if (const auto* fields = dyn_cast<ConstantStruct>(entry))
      if (auto* constructor = dyn_cast<Function>(fields->getOperand(1));
          constructor != nullptr && constructor->arg_empty())
        by_priority.emplace(fields->getOperand(0)->getUniqueInteger().getZExtValue(), constructor);
  list->eraseFromParent();

  LLVMContext& context = module.getContext();
  Function* kernel = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                      GlobalValue::ExternalLinkage, initializer_name, module);
  kernel->setCallingConv(CallingConv::SPIR_KERNEL);
  kernel->setConvergent();
  IRBuilder<> builder(BasicBlock::Create(context, "", kernel));
  for (Function* constructor : make_second_range(by_priority)) {
    // Clang makes each a kernel of its own.
    constructor->setCallingConv(CallingConv::SPIR_FUNC);
    builder.CreateCall(constructor)->setCallingConv(CallingConv::SPIR_FUNC);
  }
  builder.CreateRetVoid();
  attach_signature(*kernel, {.name = kernel->getName().str(), .is_initializer = true});
}

} // namespace tenon::compiler
