#include "compiler/spirv_reader/types.h"

#include "abi/layout.h"
#include "compiler/image_types.h"
#include "compiler/ir.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

abi::AddressSpace address_space_of(spv::StorageClass storage) {
  using enum spv::StorageClass;
  switch (storage) {
  case Function:
  case Input: // A function that takes a built-in variable's address gets a copy of its own.
    return abi::AddressSpace::Private;
  case CrossWorkgroup:
  case DeviceOnlyINTEL:
  case HostOnlyINTEL:
    return abi::AddressSpace::Global;
  case UniformConstant:
    return abi::AddressSpace::Constant;
  case Workgroup:
    return abi::AddressSpace::Local;
  case Generic:
    return abi::AddressSpace::Generic;
  default:
    throw Refusal("storage class " + Twine(to_underlying(storage)) + " is not supported");
  }
}

abi::TypeRef share(abi::Type type) {
  return std::make_shared<const abi::Type>(std::move(type));
}

} // namespace

void Types::define(const Operation& operation, function_ref<uint64_t(Id)> length) {
  LLVMContext& context = module_.getContext();
  Entry made;
  switch (operation.opcode) {
  case Op::OpTypeVoid:
    made = {Type::getVoidTy(context)};
    break;
  case Op::OpTypeBool:
    made = {Type::getInt1Ty(context), share({.name = "bool", .scalar = abi::Scalar::Bool})};
    break;
  case Op::OpTypeInt:
  case Op::OpTypeFloat:
    made = number(operation);
    break;
  case Op::OpTypeVector:
    made = vector(operation);
    break;
  case Op::OpTypeArray:
    made = array(operation, length(operation[1]));
    break;
  case Op::OpTypeStruct:
    made = record(operation);
    break;
  case Op::OpTypeOpaque:
    made = {StructType::create(context, operation.text(0))};
    break;
  case Op::OpTypePointer:
    made = pointer(operation.as<spv::StorageClass>(0));
    break;
  case Op::OpTypeForwardPointer:
    entries_[operation[0]] = pointer(operation.as<spv::StorageClass>(1));
    return;
  case Op::OpTypeFunction:
    made = {signature(operation)};
    break;
  case Op::OpTypeImage:
    made = {image(operation)};
    break;
  case Op::OpTypeSampledImage: // Its value is the image; a read looks up the sampler by itself.
    made = entry(operation[0]);
    break;
  case Op::OpTypeSampler:
    made = {TargetExtType::get(context, sampler_type_name)};
    break;
  default:
    made = {TargetExtType::get(context, "spirv.Event")};
  }
  require(made.depth < abi::max_type_depth, "the type is nested too deeply");
  entries_[operation.result] = std::move(made);
}

Types::Entry Types::number(const Operation& operation) const {
  using enum abi::Scalar;
  LLVMContext& context = module_.getContext();
  const uint32_t bits = operation[0];
  const bool is_real = operation.opcode == Op::OpTypeFloat;
  require(is_contained({8U, 16U, 32U, 64U}, bits) && !(is_real && bits == 8),
          "numbers of " + Twine(bits) + " bits are not supported");
  require(!is_real || bits != 64 || is_contained(features_.extensions, "cl_khr_fp64"),
          "this device has no doubles");
  const unsigned rank = Log2_32(bits / 8);
  const abi::Scalar scalar =
      is_real ? std::array{F16, F32, F64}[rank - 1] : std::array{I8, I16, I32, I64}[rank];
  const std::array reals{Type::getHalfTy(context), Type::getFloatTy(context),
                         Type::getDoubleTy(context)};
  return {is_real ? reals[rank - 1] : Type::getIntNTy(context, bits),
          share({.name = std::string(abi::name_of(scalar)), .scalar = scalar})};
}

Types::Entry Types::vector(const Operation& operation) const {
  const Entry& lane = entry(operation[0]);
  const uint32_t lanes = operation[1];
  require(lane.type->isIntegerTy() || lane.type->isFloatingPointTy(), "a lane is not a number");
  require(is_contained({2U, 3U, 4U, 8U, 16U}, lanes),
          "vectors of " + Twine(lanes) + " are not supported");
  return {
      FixedVectorType::get(lane.type, lanes),
      lane.type->isIntegerTy(1)
          ? nullptr
          : share({.kind = abi::TypeKind::Vector, .scalar = lane.tree->scalar, .count = lanes})};
}

Types::Entry Types::array(const Operation& operation, uint64_t length) const {
  Type* element = sized(operation[0]);
  const uint64_t stride = std::max<uint64_t>(module_.getDataLayout().getTypeAllocSize(element), 1);
  require(SaturatingMultiply(stride, length) <= abi::max_type_size, "the array is too large");
  const Entry& part = entry(operation[0]);
  return {ArrayType::get(element, length), part.tree ? abi::array_of(part.tree, length) : nullptr,
          part.depth + 1};
}

Types::Entry Types::record(const Operation& operation) const {
  // Compilers name a struct as LLVM's IR does.
  StringRef name = binary_.name(operation.result);
  for (const StringRef prefix : {"struct.", "union.", "class."})
    name.consume_front(prefix);
  abi::Type tree{.kind = abi::TypeKind::Struct,
                 .name = name.str(),
                 .packed = binary_.has(operation.result, spv::Decoration::CPacked)};
  SmallVector<Type*> members;
  uint32_t depth = 0;
  uint64_t size = 0;
  for (const auto [index, member] : enumerate(operation)) {
    members.push_back(sized(member));
    depth = std::max(depth, entry(member).depth);
    size += module_.getDataLayout().getTypeAllocSize(members.back());
    require(size <= abi::max_type_size, "the struct is too large");
    const StringRef given = binary_.member_name(operation.result, index);
    tree.fields.push_back(
        {given.empty() ? "field" + std::to_string(index) : given.str(), entry(member).tree});
  }
  Type* type = StructType::get(module_.getContext(), members, tree.packed);
  const bool has_layout = all_of(tree.fields, [](const abi::Field& field) { return field.type; });
  return {type, has_layout ? share(std::move(tree)) : nullptr, depth + 1};
}

Types::Entry Types::pointer(spv::StorageClass storage) const {
  return {PointerType::get(module_.getContext(), number_of(address_space_of(storage))),
          share({.scalar = abi::Scalar::Pointer})};
}

Type* Types::signature(const Operation& operation) const {
  SmallVector<Type*> parameters;
  for (const Id parameter : operation.from(1))
    parameters.push_back(sized(parameter));
  Type* result = (*this)[operation[0]];
  return FunctionType::get(result->isVoidTy() ? result : sized(operation[0]), parameters, false);
}

Type* Types::image(const Operation& operation) const {
  require(is_contained(features_.c_features, "__opencl_c_images"), "this device has no images");
  const unsigned is_depth = operation[2] == 1 ? 1 : 0;
  const unsigned access = operation.size() > 7 ? operation[7] : 0;
  LLVMContext& context = module_.getContext();
  return TargetExtType::get(context, image_type_name, Type::getVoidTy(context),
                            {operation[1], is_depth, operation[3], operation[4], 0, 0, access});
}

const Types::Entry& Types::entry(Id type) const {
  const auto found = entries_.find(type);
  require(found != entries_.end(), "%" + Twine(type) + " is not a type");
  return found->second;
}

Type* Types::sized(Id type) const {
  require((*this)[type]->isSized(), "the type %" + Twine(type) + " has no size");
  return (*this)[type];
}

Id Types::pointee(Id pointer) const {
  const Operation& definition = binary_.definition(pointer);
  require(definition.opcode == Op::OpTypePointer, "an operand is not a pointer");
  return definition[1];
}

Id Types::member(Id composite, uint64_t index) const {
  const Operation& definition = binary_.definition(composite);
  require(is_contained({Op::OpTypeStruct, Op::OpTypeArray, Op::OpTypeVector}, definition.opcode),
          "an index goes into a type that has no parts");
  return definition[definition.opcode == Op::OpTypeStruct ? index : 0];
}

} // namespace tenon::compiler::spirv_reader
