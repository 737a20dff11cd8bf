#include "compiler/builtins/body.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

#include "compiler/primitives.h"

namespace tenon::compiler::builtins {

using namespace llvm;

Body::Body(Function& function, Signature signature, Parameter generic, Library& library)
    : IRBuilder<>(BasicBlock::Create(function.getContext(), "", &function)),
      signature(std::move(signature)), generic(generic), args(make_pointer_range(function.args())),
      library_(library) {}

Type* Body::type_of(const Parameter& parameter) {
  const unsigned bits = bits_of(parameter.scalar);
  Type* scalar = getIntNTy(bits);
  if (parameter.is(reals))
    scalar = std::array{getHalfTy(), getFloatTy(), getDoubleTy()}[bits / 32];
  return parameter.lanes == 1 ? scalar : FixedVectorType::get(scalar, parameter.lanes);
}

Constant* Body::integer(const Value* like, int64_t value) {
  return ConstantInt::get(like->getType(), value, /*IsSigned=*/true, /*ImplicitTrunc=*/true);
}

Constant* Body::real(const Value* like, double value) {
  return ConstantFP::get(like->getType(), value);
}

Value* Body::as_bits(Value* value) {
  const Type* type = value->getType();
  return CreateBitCast(value, type->getWithNewType(getIntNTy(type->getScalarSizeInBits())));
}

Value* Body::unary(Intrinsic::ID id, Value* value) {
  return CreateUnaryIntrinsic(id, value);
}

Value* Body::mad(Value* a, Value* b, Value* c) {
  return CreateIntrinsic(Intrinsic::fmuladd, {a->getType()}, {a, b, c});
}

Value* Body::at_least(Value* value, Value* limit) {
  return CreateSelect(CreateFCmpOGT(value, limit), value, limit);
}

Value* Body::at_most(Value* value, Value* limit) {
  return CreateSelect(CreateFCmpOLT(value, limit), value, limit);
}

Value* Body::lane(Value* value, unsigned index) {
  return value->getType()->isVectorTy() ? CreateExtractElement(value, index) : value;
}

Value* Body::from_lanes(ArrayRef<Value*> lanes) {
  if (lanes.size() == 1)
    return lanes[0];
  Value* vector = PoisonValue::get(FixedVectorType::get(lanes[0]->getType(), lanes.size()));
  for (const auto& [index, value] : enumerate(lanes))
    vector = CreateInsertElement(vector, value, index);
  return vector;
}

Function* Body::library_function(StringRef name, ArrayRef<Type*> parameters) {
  Function* function = nullptr;
  if (mode().relaxed)
    function = library_.import(("relaxed_" + name).str(), parameters);
  if (function == nullptr)
    function = library_.import(name, parameters);
  assert(function != nullptr && "the table of overloads names a function that the library lacks");
  return function;
}

Value* Body::call(StringRef name, ArrayRef<Value*> arguments) {
  const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
  return call(library_function(name, types), arguments);
}

Value* Body::call(Function* callee, ArrayRef<Value*> arguments) {
  CallInst* call = CreateCall(callee, arguments);
  call->setCallingConv(callee->getCallingConv());
  return call;
}

Value* Body::call_by_lane(StringRef name, ArrayRef<Value*> arguments) {
  SmallVector<Value*, 16> results(lanes_of(arguments[0]->getType()));
  for (unsigned index = 0; index < results.size(); ++index)
    results[index] =
        call(name, map_to_vector(arguments, [&](Value* value) { return lane(value, index); }));
  return from_lanes(results);
}

Value* Body::by_lane(Value* value, function_ref<Value*(Value*)> compute) {
  SmallVector<Value*, 16> results(lanes_of(value->getType()));
  for (unsigned index = 0; index < results.size(); ++index)
    results[index] = compute(lane(value, index));
  return from_lanes(results);
}

Value* Body::choose(Value* condition, function_ref<Value*(bool)> emit) {
  if (const auto* known = dyn_cast<ConstantInt>(condition))
    return emit(known->isOne());
  const std::array blocks{new_block(), new_block()};
  BasicBlock* join = new_block();
  CreateCondBr(condition, blocks[1], blocks[0]);
  PHINode* merged = nullptr;
  for (const bool holds : {false, true}) {
    SetInsertPoint(blocks[holds ? 1 : 0]);
    if (Value* result = emit(holds)) {
      if (merged == nullptr)
        merged = PHINode::Create(result->getType(), 2, "", join);
      merged->addIncoming(result, GetInsertBlock());
    }
    CreateBr(join);
  }
  SetInsertPoint(join);
  return merged;
}

void Body::only_if(Value* condition, function_ref<void()> emit) {
  choose(condition, [&](bool holds) -> Value* {
    if (holds)
      emit();
    return nullptr;
  });
}

BasicBlock* Body::new_block() {
  return BasicBlock::Create(getContext(), "", GetInsertBlock()->getParent());
}

Value* call_helper(IRBuilder<>& builder, Library& library, const Twine& name, Type* result,
                   ArrayRef<Value*> arguments, bool is_outlined, function_ref<Value*(Body&)> emit) {
  Module& module = *builder.GetInsertBlock()->getModule();
  const std::string full_name = ("tenon." + name).str();
  Function* helper = module.getFunction(full_name);
  if (helper == nullptr) {
    const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
    helper = Function::Create(FunctionType::get(result, types, false), GlobalValue::InternalLinkage,
                              full_name, module);
    helper->setCallingConv(CallingConv::SPIR_FUNC);
    helper->setDoesNotThrow();
    helper->setWillReturn();
    if (is_outlined) {
      helper->addFnAttr(Attribute::NoInline);
      helper->addFnAttr(outlined_attribute);
    }
    Body body(*helper, {}, {}, library);
    Value* value = emit(body);
    body.Insert(ReturnInst::Create(body.getContext(), value));
  }
  CallInst* call = builder.CreateCall(helper, arguments);
  call->setCallingConv(CallingConv::SPIR_FUNC);
  return call;
}

} // namespace tenon::compiler::builtins
