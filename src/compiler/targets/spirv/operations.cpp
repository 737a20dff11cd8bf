#include "compiler/targets/spirv/operations.h"

#include <llvm/ADT/SmallVectorExtras.h>

namespace tenon::compiler::spirv {

using namespace llvm;

namespace {

constexpr StringLiteral prefix = "tenon.shader.";

// In the order of Operation.
constexpr auto names =
    std::to_array<StringLiteral>({"input", "parameter", "element", "glsl", "core"});

} // namespace

CallInst* create_operation(IRBuilderBase& b, Operation operation, Type* type, uint32_t number,
                           ArrayRef<Value*> arguments) {
  SmallVector<Value*, 4> all{b.getInt32(number)};
  append_range(all, arguments);
  std::string name;
  raw_string_ostream(name) << prefix << names[to_underlying(operation)] << '.' << *type << '.'
                           << all.size();
  const auto types = map_to_vector(all, std::mem_fn(&Value::getType));
  auto* callee =
      cast<Function>(b.GetInsertBlock()
                         ->getModule()
                         ->getOrInsertFunction(name, FunctionType::get(type, types, false))
                         .getCallee());
  callee->setDoesNotAccessMemory();
  callee->setDoesNotThrow();
  callee->setWillReturn();
  callee->setSpeculatable();
  return b.CreateCall(callee, all);
}

std::optional<Operation> operation_called_by(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
  if (!name.consume_front(prefix))
    return std::nullopt;
  return static_cast<Operation>(find(names, name.split('.').first) - names.begin());
}

} // namespace tenon::compiler::spirv
