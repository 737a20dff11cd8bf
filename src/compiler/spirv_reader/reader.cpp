#include "compiler/spirv_reader/reader.h"

#include <llvm/IR/MDBuilder.h>

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

const Translator* translator_of(Op opcode) {
  static const auto index = [] {
    DenseMap<unsigned, const Translator*> index;
    for (const auto family :
         {arithmetic_translators(), atomic_translators(), composite_translators(),
          constant_translators(), conversion_translators(), extended_translators(),
          group_translators(), image_translators(), memory_translators()})
      for (const Translator& translator : family)
        index[to_underlying(translator.opcode)] = &translator;
    return index;
  }();
  return index.lookup(to_underlying(opcode) & 0xFFFF);
}

} // namespace

Reader::Reader(const Binary& binary, Module& module, const formats::SpirvModule& spirv,
               const SpirvOptions& options, const formats::Features& features)
    : IRBuilder(module.getContext()), binary(binary), module(module), spirv(spirv),
      types(binary, module, features), fast_math(options.fast_math),
      exact_division_(options.exact_division) {}

void Reader::translate(const Operation& operation) {
  const Translator* translator = translator_of(operation.opcode);
  require(translator != nullptr, "this instruction is not supported");
  setFastMathFlags(fast_math_of(operation.result));
  Value* result = translator->translate(*this, operation);
  if (result == nullptr || operation.type == 0)
    return;
  require(result->getType() == types[operation.type], "its result cannot have that type");
  define(operation.result, result);
}

FastMathFlags Reader::fast_math_of(Id result) const {
  FastMathFlags flags = fast_math;
  if (const auto mode = binary.decoration(result, spv::Decoration::FPFastMathMode)) {
    using enum spv::FPFastMathModeShift;
    static constexpr auto setters =
        std::to_array<std::pair<spv::FPFastMathModeShift, void (FastMathFlags::*)(bool)>>({
            {NotNaN, &FastMathFlags::setNoNaNs},
            {NotInf, &FastMathFlags::setNoInfs},
            {NSZ, &FastMathFlags::setNoSignedZeros},
            {AllowRecip, &FastMathFlags::setAllowReciprocal},
            {Fast, &FastMathFlags::setFast},
            {AllowContractFastINTEL, &FastMathFlags::setAllowContract},
            {AllowReassocINTEL, &FastMathFlags::setAllowReassoc},
        });
    for (const auto& [bit, set] : setters)
      if (((*mode)[0] >> to_underlying(bit) & 1) != 0)
        (flags.*set)(true);
  }
  if (binary.has(result, spv::Decoration::NoContraction))
    flags.setAllowContract(false);
  return flags;
}

Value* Reader::value(Id id) {
  if (Value* known = values_.lookup(id))
    return known;
  const Operation& definition = binary.definition(id);
  if (definition.opcode == Op::OpConstantSampler)
    return make_sampler(*this, definition);
  require(definition.opcode == Op::OpVariable && binary.has(id, spv::Decoration::BuiltIn) &&
              types[definition.type] == getPtrTy(),
          "%" + Twine(id) + " is not a value here");
  Value* contents = load_builtin_variable(*this, id);
  Value* copy = allocate(contents->getType());
  CreateStore(contents, copy);
  return copy;
}

Value* Reader::value(Id id, Type* type) {
  Value* found = value(id);
  require(found->getType() == type, "%" + Twine(id) + " has the wrong type");
  return found;
}

Value* Reader::integer(Id id) {
  Value* found = value(id);
  require(found->getType()->isIntOrIntVectorTy(), "%" + Twine(id) + " is not an integer");
  return found;
}

Value* Reader::pointer(Id id) {
  Value* found = value(id);
  require(found->getType()->isPointerTy(), "%" + Twine(id) + " is not a pointer");
  return found;
}

Value* Reader::scalar(Id id, unsigned bits) {
  Value* found = integer(id);
  require(found->getType()->isIntegerTy(), "%" + Twine(id) + " is not a scalar");
  return CreateZExtOrTrunc(found, getIntNTy(bits));
}

Constant* Reader::constant(Id id) {
  auto* found = dyn_cast<Constant>(value(id));
  require(found != nullptr, "%" + Twine(id) + " is not a constant");
  return found;
}

uint64_t Reader::number(Id id) {
  const auto* found = dyn_cast<ConstantInt>(value(id));
  require(found != nullptr, "%" + Twine(id) + " is not an integer constant");
  return found->getZExtValue();
}

bool Reader::has_attribute(Id parameter, spv::FunctionParameterAttribute attribute) const {
  return any_of(binary.decorations(parameter, spv::Decoration::FuncParamAttr),
                [&](Operands given) { return given[0] == to_underlying(attribute); });
}

Align Reader::alignment_of_variable(Id variable, Type* contents) {
  uint64_t asked = 1;
  if (const auto literal = binary.decoration(variable, spv::Decoration::Alignment))
    asked = (*literal)[0];
  // The constant may come later in the module than a variable does.
  if (const auto id = binary.decoration(variable, spv::Decoration::AlignmentId)) {
    if (const Operation& constant = binary.definition((*id)[0]); constant.opcode == Op::OpConstant)
      asked = constant[0];
    else
      asked = number((*id)[0]);
  }
  require(isPowerOf2_64(asked) && isUInt<32>(asked), "its alignment is not a power of two");
  return std::max(Align(asked), module.getDataLayout().getABITypeAlign(contents));
}

CallInst* Reader::call(const Twine& name, Type* result, ArrayRef<Typed> arguments) {
  SmallVector<Value*> values;
  for (const Typed& argument : arguments)
    values.push_back(argument.value);
  return call_unmangled(mangle(name.str(), arguments), result, values);
}

CallInst* Reader::call_unmangled(StringRef name, Type* result, ArrayRef<Value*> arguments) {
  require(result->isVoidTy() || result->isSized(), "its result cannot have that type");
  SmallVector<Type*> parameters;
  for (const Value* argument : arguments)
    parameters.push_back(argument->getType());
  const bool is_variadic = name == "printf";
  FunctionType* type = FunctionType::get(
      result, ArrayRef(parameters).take_front(is_variadic ? 1 : ~0U), is_variadic);
  auto* callee = dyn_cast<Function>(module.getOrInsertFunction(name, type).getCallee());
  require(callee != nullptr && callee->getFunctionType() == type,
          "the module has another '" + name + "'");
  callee->setCallingConv(CallingConv::SPIR_FUNC);
  callee->setConvergent();
  callee->setDoesNotThrow();
  CallInst* call = CreateCall(callee, arguments);
  call->setCallingConv(CallingConv::SPIR_FUNC);
  return call;
}

AllocaInst* Reader::allocate(Type* type) {
  BasicBlock& entry = GetInsertBlock()->getParent()->getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

Value* Reader::join_lanes(Type* vector, function_ref<Value*(unsigned)> lane) {
  if (!vector->isVectorTy())
    return lane(0);
  Value* joined = PoisonValue::get(vector);
  for (unsigned index = 0; index < lanes_of(vector); ++index) {
    Value* part = lane(index);
    require(part->getType() == vector->getScalarType(), "a lane has the wrong type");
    joined = CreateInsertElement(joined, part, index);
  }
  return joined;
}

Value* Reader::within_ulps(float ulps, Value* result) {
  if (auto* instruction = dyn_cast<Instruction>(result);
      instruction != nullptr && !exact_division_ && result->getType()->getScalarType()->isFloatTy())
    instruction->setMetadata(LLVMContext::MD_fpmath, MDBuilder(getContext()).createFPMath(ulps));
  return result;
}

} // namespace tenon::compiler::spirv_reader
