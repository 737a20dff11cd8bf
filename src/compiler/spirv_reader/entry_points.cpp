#include "compiler/spirv_reader/entry_points.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "abi/layout.h"
#include "compiler/ir.h"
#include "compiler/passes/signatures.h"
#include "compiler/spirv_reader/functions.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;
using Mode = spv::ExecutionMode;
using ParameterAttribute = spv::FunctionParameterAttribute;

uint32_t mode_value(Reader& r, const Operation& mode, size_t index) {
  const uint64_t value =
      mode.opcode == Op::OpExecutionModeId ? r.number(mode[2 + index]) : mode[2 + index];
  require(value != 0 && isUInt<32>(value), "a size in an execution mode is out of range");
  return value;
}

abi::Extent extent_of(Reader& r, const Operation& mode) {
  return {mode_value(r, mode, 0), mode_value(r, mode, 1), mode_value(r, mode, 2)};
}

std::string hinted_type(uint32_t code) {
  static constexpr auto scalars =
      std::to_array<StringLiteral>({"char", "short", "int", "long", "half", "float", "double"});
  const uint32_t scalar = code & 0xFFFF;
  const uint32_t lanes = code >> 16;
  require(scalar < scalars.size(), "its VecTypeHint names no type");
  return scalars[scalar].str() + (lanes > 1 ? std::to_string(lanes) : "");
}

void apply_mode(Reader& r, const Operation& mode, abi::KernelAbi& signature, KernelHints& hints) {
  switch (mode.as<Mode>(1)) {
  case Mode::LocalSize:
  case Mode::LocalSizeId:
    signature.required_group_size = extent_of(r, mode);
    break;
  case Mode::LocalSizeHint:
  case Mode::LocalSizeHintId:
    hints.group_size = extent_of(r, mode);
    break;
  case Mode::VecTypeHint:
    hints.vector_type = hinted_type(mode[2]);
    break;
  case Mode::SubgroupSize:
    signature.required_sub_group_size = mode_value(r, mode, 0);
    break;
  case Mode::SubgroupsPerWorkgroup:
  case Mode::SubgroupsPerWorkgroupId:
    signature.required_sub_group_count = mode_value(r, mode, 0);
    break;
  case Mode::ContractionOff: // It holds for the whole module.
  case Mode::DenormPreserve: // These three are what kernels do anyway.
  case Mode::SignedZeroInfNanPreserve:
  case Mode::RoundingModeRTE:
    break;
  default:
    throw Refusal("execution mode " + Twine(mode[1]) + " is not supported");
  }
}

abi::Argument describe_argument(Reader& r, const Operation& parameter, size_t index) {
  const Id id = parameter.result;
  const StringRef name = r.binary.name(id);
  abi::Argument argument{.name = name.empty() ? "arg" + std::to_string(index) : name.str()};
  const Value& value = *r.value(id);
  if (describe_handle(argument, *value.getType()))
    return argument;

  const bool is_pointer = value.getType()->isPointerTy();
  argument.type = r.types.tree(is_pointer ? r.pointee_id(id) : parameter.type);
  argument.type_name = argument.type ? abi::spelling(*argument.type) : "void";
  if (!is_pointer || r.has_attribute(id, ParameterAttribute::ByVal)) {
    require(argument.type && !value.getType()->isIntegerTy(1) &&
                (!is_pointer || space_of(value) == abi::AddressSpace::Private),
            "argument '" + argument.name + "' has a type that cannot be passed");
    return argument;
  }
  using enum abi::AddressSpace;
  argument.space = space_of(value);
  require(argument.space != Private && argument.space != Generic,
          "argument '" + argument.name + "' must point to global, constant or local memory");
  argument.kind = argument.space == Local ? abi::ArgumentKind::Local : abi::ArgumentKind::Buffer;
  argument.type_name += '*';
  argument.is_const =
      argument.space == Constant || r.has_attribute(id, ParameterAttribute::NoWrite);
  argument.is_volatile = r.binary.has(id, spv::Decoration::Volatile);
  argument.is_restrict = cast<Argument>(value).hasNoAliasAttr();
  return argument;
}

// A kernel takes a struct as a `byval` pointer, whichever way its function does.
Function& make_kernel(Reader& r, Lines& lines, Function& body, StringRef name) {
  SmallVector<Type*> types;
  for (Type* type : body.getFunctionType()->params())
    types.push_back(type->isAggregateType() ? r.getPtrTy() : type);
  Function& kernel = *Function::Create(FunctionType::get(r.getVoidTy(), types, false),
                                       GlobalValue::ExternalLinkage, name, r.module);
  require(kernel.getName() == name && !name.empty() && !kernel.isIntrinsic(),
          "the name '" + name + "' is taken");
  kernel.setAttributes(body.getAttributes());
  kernel.setCallingConv(CallingConv::SPIR_KERNEL);
  lines.enter(kernel);
  IRBuilder<> builder(BasicBlock::Create(r.getContext(), "", &kernel));
  builder.SetCurrentDebugLocation(lines.location());

  SmallVector<Value*> arguments;
  for (auto [outer, inner] : zip(kernel.args(), body.args())) {
    Type* type = inner.getType();
    if (type->isAggregateType())
      outer.addAttr(Attribute::getWithByValType(r.getContext(), type));
    if (outer.hasByValAttr())
      outer.addAttr(Attribute::getWithAlignment(
          r.getContext(), r.module.getDataLayout().getABITypeAlign(outer.getParamByValType())));
    arguments.push_back(type->isAggregateType() ? cast<Value>(builder.CreateLoad(type, &outer))
                                                : &outer);
  }
  CallInst* call = builder.CreateCall(&body, arguments);
  call->setCallingConv(body.getCallingConv());
  call->setAttributes(body.getAttributes());
  builder.CreateRetVoid();
  return kernel;
}

} // namespace

void add_kernel(Reader& r, Lines& lines, const Operation& entry_point,
                ArrayRef<const Operation*> modes) {
  require(entry_point.as<spv::ExecutionModel>(0) == spv::ExecutionModel::Kernel,
          "it is a shader, not a kernel");
  auto* body = dyn_cast<Function>(r.value(entry_point[1]));
  require(body != nullptr && !body->isDeclaration(), "its function has no body");
  const auto has_mode = [&](Mode wanted) {
    return any_of(modes, [&](const Operation* mode) { return mode->as<Mode>(1) == wanted; });
  };
  if (has_mode(Mode::Initializer))
    appendToGlobalCtors(r.module, body, /*Priority=*/65535);
  // Nothing can see what a finalizer does to the variables of a program that has gone.
  if (has_mode(Mode::Initializer) || has_mode(Mode::Finalizer))
    return;

  abi::KernelAbi signature;
  KernelHints hints;
  for (const Operation* mode : modes)
    apply_mode(r, *mode, signature, hints);
  const ArrayRef<Operation> operations(&r.binary.definition(entry_point[1]),
                                       r.binary.operations().end());
  for (const auto [index, parameter] : enumerate(parameters_of(operations)))
    signature.arguments.push_back(describe_argument(r, *parameter, index));
  Function& kernel = make_kernel(r, lines, *body, entry_point.text(2));
  if (const auto problem = finish_signature(kernel, std::move(signature), hints))
    throw Refusal(*problem);
}

} // namespace tenon::compiler::spirv_reader
