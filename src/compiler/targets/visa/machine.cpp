#include "compiler/targets/visa/machine.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/targets/common/steps.h"

namespace tenon::compiler::visa {

using namespace llvm;

namespace {

constexpr StringLiteral prefix = "tenon.visa.";

// In the order of Operation.
constexpr auto names = std::to_array<StringLiteral>({"input", "lane_input", "group_id", "scratch",
                                                     "instruction", "join", "upper", "part", "load",
                                                     "store", "atomic", "fence", "barrier"});

} // namespace

CallInst* call(IRBuilderBase& b, Operation operation, Type* result, ArrayRef<Value*> arguments) {
  std::string name = (prefix + names[to_underlying(operation)]).str();
  raw_string_ostream suffixes(name);
  suffixes << '.' << *result;
  SmallVector<Type*> types;
  for (const Value* argument : arguments)
    suffixes << '.' << *types.emplace_back(argument->getType());

  Module& module = *b.GetInsertBlock()->getModule();
  Function* callee = module.getFunction(name);
  if (callee == nullptr) {
    callee = Function::Create(FunctionType::get(result, types, false), Function::ExternalLinkage,
                              name, module);
    callee->setDoesNotThrow();
    callee->setWillReturn();
    if (operation < Operation::Load)
      callee->setDoesNotAccessMemory();
    if (operation < Operation::Part)
      callee->setSpeculatable();
    if (operation == Operation::Part || operation == Operation::Barrier)
      callee->setConvergent();
  }
  return b.CreateCall(callee, arguments);
}

Value* instruction(IRBuilderBase& b, code::Opcode opcode, ArrayRef<Value*> sources, bool is_signed,
                   Type* result) {
  SmallVector<Value*> arguments{b.getInt32(to_underlying(opcode)), b.getInt32(is_signed ? 1 : 0)};
  append_range(arguments, sources);
  return call(b, Operation::Instruction, result != nullptr ? result : sources[0]->getType(),
              arguments);
}

std::optional<Operation> operation_of(const Value& value) {
  return own_operation<Operation>(value, prefix, names);
}

void refuse(const Function& kernel, const std::string& predicate, Diagnostics& diagnostics) {
  const auto all = instructions(kernel);
  const auto first = find_if(all, [](const Instruction& each) {
    return each.getDebugLoc() && each.getDebugLoc().getLine() != 0;
  });
  diagnostics.error(first != all.end() ? *first : *all.begin(),
                    "kernel '" + kernel.getName() + "' " + predicate);
}

} // namespace tenon::compiler::visa
