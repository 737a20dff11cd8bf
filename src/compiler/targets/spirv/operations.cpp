#include "compiler/targets/spirv/operations.h"

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/targets/common/steps.h"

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
  return own_operation<Operation>(value, prefix, names);
}

} // namespace tenon::compiler::spirv
