#include "compiler/targets/visa/sub_groups.h"

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/ir.h"
#include "compiler/targets/common/sub_groups.h"

namespace tenon::compiler::visa {

using namespace llvm;

namespace {

constexpr StringLiteral word_suffix = ".word";

Value* word_primitive(IRBuilderBase& b, StringRef name, ArrayRef<Value*> arguments) {
  const auto types = map_to_vector(arguments, [](const Value* each) { return each->getType(); });
  FunctionCallee callee = b.GetInsertBlock()->getModule()->getOrInsertFunction(
      (sub_group_prefix + name + word_suffix).str(),
      FunctionType::get(b.getInt32Ty(), types, false));
  CallInst* result = b.CreateCall(callee, arguments);
  result->setDoesNotThrow();
  result->addFnAttr(Attribute::WillReturn);
  if (arguments.empty())
    result->setDoesNotAccessMemory();
  else
    result->setConvergent();
  return result;
}

Value* lowered(CallInst& primitive, const Payload& payload, unsigned lanes) {
  IRBuilder<> b(&primitive);
  Value* value = primitive.getOperand(0);
  const auto ballot = [&](Value* condition) {
    return b.CreateAnd(word_primitive(b, "ballot", {condition}), (1U << lanes) - 1);
  };
  const auto value_in = [&](Value* lane) {
    lane = b.CreateAnd(lane, lanes - 1);
    return by_words(b, value,
                    [&](Value* word) { return word_primitive(b, "shuffle", {word, lane}); });
  };
  const auto combined = [&](Value* first, Value* end) {
    return combine_lanes(b, ballot(b.getTrue()), value,
                         static_cast<Combiner>(constant_argument(primitive, 1)), first, end,
                         value_in);
  };
  switch (*sub_group_primitive_called_by(primitive)) {
  case SubGroupPrimitive::Id:
    return payload.sub_group_id(b);
  case SubGroupPrimitive::Lane:
    return lane_id(b);
  case SubGroupPrimitive::Ballot:
    return b.CreateZExt(ballot(value), primitive.getType());
  case SubGroupPrimitive::Shuffle:
    return value_in(primitive.getArgOperand(1));
  case SubGroupPrimitive::Reduce: {
    const unsigned cluster = constant_argument(primitive, 2);
    Value* first = cluster < lanes ? b.CreateAnd(lane_id(b), ~(cluster - 1)) : b.getInt32(0);
    return combined(first, b.CreateAdd(first, b.getInt32(cluster)));
  }
  case SubGroupPrimitive::Scan:
    return combined(b.getInt32(0),
                    b.CreateAdd(lane_id(b), b.getInt32(constant_argument(primitive, 2))));
  case SubGroupPrimitive::Barrier: // A thread's own accesses are in order.
    break;
  }
  return nullptr;
}

} // namespace

Value* lane_id(IRBuilderBase& b) {
  return word_primitive(b, "lane", {});
}

void lower_sub_groups(Function& function, const Payload& payload, const Machine& machine) {
  for (CallInst* call : all_of_kind<CallInst>(function)) {
    if (!sub_group_primitive_called_by(*call) ||
        call->getCalledFunction()->getName().ends_with(word_suffix))
      continue;
    if (Value* result = lowered(*call, payload, machine.lanes))
      call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

} // namespace tenon::compiler::visa
