#include "compiler/targets/spirv/emitter.h"

#include <llvm/ADT/MapVector.h>

#include "compiler/ir.h"
#include "compiler/targets/spirv/instructions.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using enum spv::Op;
using spv::Capability;

namespace {

constexpr unsigned max_lanes = 4;

std::string text_of(const Type& type) {
  std::string text;
  raw_string_ostream(text) << type;
  return text;
}

} // namespace

Emitter::Emitter(Writer& writer, const gpu::Thread& thread, ArrayRef<Array> arrays,
                 Features features, abi::ShaderAbi& shader, Diagnostics& diagnostics)
    : writer_(writer), thread_(thread), arrays_(arrays), features_(features), shader_(shader),
      diagnostics_(diagnostics), current_(&thread.function().getEntryBlock().front()) {}

uint32_t Emitter::run(const Constructs& constructs) {
  for (const Capability capability :
       {Capability::Shader, Capability::PhysicalStorageBufferAddresses, Capability::Int64,
        Capability::VulkanMemoryModel, Capability::VulkanMemoryModelDeviceScope})
    writer_.require(capability);
  find_ordered_memory();

  const Id nothing = writer_.declare(OpTypeVoid, 0, {});
  const Id function =
      add(OpFunction, nothing,
          {spv::FunctionControlMask::MaskNone, writer_.declare(OpTypeFunction, 0, {nothing})});
  for (BasicBlock& block : thread_.function())
    emit_block(block, constructs);
  add(OpFunctionEnd, {});
  for (const auto& [place, value] : phi_operands_)
    writer_.words(Section::Code)[place] = id_of(value);
  declare_entry_point(function);
  return needed_;
}

void Emitter::declare_entry_point(Id function) {
  Words entry{spv::ExecutionModel::GLCompute, function};
  Writer::append_text(entry, shader_.name);
  append_range(entry, interface_);
  writer_.add(Section::EntryPoints, OpEntryPoint, entry);

  Words sizes;
  for (const unsigned d : seq(3U))
    sizes.emplace_back(specialization(abi::shader_constant::workgroup_size + d));
  writer_.declare(OpSpecConstantComposite, writer_.declare(OpTypeVector, 0, {integer_type(), 3}),
                  sizes, 0, [&](Id id) {
                    writer_.decorate({id, spv::Decoration::BuiltIn, spv::BuiltIn::WorkgroupSize});
                  });

  const auto set_mode = [&](uint32_t feature, Capability capability, spv::ExecutionMode mode,
                            unsigned bits) {
    if (!features_.has(feature))
      return;
    needed_ |= feature;
    writer_.require(capability);
    writer_.add(Section::Modes, OpExecutionMode, {function, mode, bits});
  };
  using enum spv::ExecutionMode;
  // Some devices want the same mode for each width, used or not.
  for (const auto& [bits, type, denormals] :
       {std::tuple{16, feature::float16, feature::denormals16},
        std::tuple{32, 0U, feature::denormals32},
        std::tuple{64, feature::float64, feature::denormals64}}) {
    if (!features_.has(type))
      continue;
    set_mode(denormals, Capability::DenormPreserve, DenormPreserve, bits);
    set_mode(feature::round_to_nearest, Capability::RoundingModeRTE, RoundingModeRTE, bits);
    set_mode(feature::special_values, Capability::SignedZeroInfNanPreserve,
             SignedZeroInfNanPreserve, bits);
  }
  if (shader_.sub_group_size != 0 && features_.has(feature::uniform_control_flow)) {
    needed_ |= feature::uniform_control_flow;
    writer_.require("SPV_KHR_subgroup_uniform_control_flow");
    writer_.add(Section::Modes, OpExecutionMode, {function, SubgroupUniformControlFlowKHR});
  }
}

Id Emitter::add(Op op, Id type, const Words& operands) {
  const Id result = writer_.new_id();
  Words all{type, result};
  append_range(all, operands);
  add(op, all);
  return result;
}

Id Emitter::refuse(const Twine& what) {
  diagnostics_.error(*current_, "a Vulkan shader cannot " + what);
  return writer_.new_id();
}

void Emitter::need(uint32_t feature, StringRef purpose) {
  if (!features_.has(feature) && (needed_ & feature) == 0)
    diagnostics_.error(*current_, "this Vulkan device has no " + purpose);
  needed_ |= feature;
}

Id Emitter::integer_type(unsigned bits) {
  if (bits == 8 || bits == 16)
    writer_.require(bits == 8 ? Capability::Int8 : Capability::Int16);
  return writer_.declare(OpTypeInt, 0, {bits, 0});
}

Id Emitter::type_of(Type* type) {
  const unsigned bits = type->isPointerTy() ? 64 : type->getScalarSizeInBits();
  if (const auto* vector = dyn_cast<FixedVectorType>(type)) {
    if (const unsigned lanes = vector->getNumElements(); lanes > 1 && lanes <= max_lanes)
      return writer_.declare(OpTypeVector, 0, {type_of(vector->getElementType()), lanes});
  } else if (type->isIntegerTy(1)) {
    return bool_type();
  } else if (type->isIntOrPtrTy() && is_contained({8U, 16U, 32U, 64U}, bits)) {
    return integer_type(bits);
  } else if (type->isHalfTy() && !features_.has(feature::float16)) {
    return integer_type(bits); // It can still be moved about.
  } else if (type->isHalfTy() || type->isFloatTy() || type->isDoubleTy()) {
    if (!type->isFloatTy()) {
      need(type->isHalfTy() ? feature::float16 : feature::float64, "double precision");
      writer_.require(type->isHalfTy() ? Capability::Float16 : Capability::Float64);
    }
    return writer_.declare(OpTypeFloat, 0, {bits});
  }
  return refuse("do this with a value of type " + text_of(*type));
}

Id Emitter::id_of(Value* value) {
  if (const Id known = ids_.lookup(value))
    return known;
  Id id = 0;
  if (isa<BasicBlock>(value))
    id = writer_.new_id();
  else if (auto* fixed = dyn_cast<Constant>(value))
    id = constant(*fixed);
  else
    id = refuse("reach this operand (internal error)");
  return ids_[value] = id;
}

Id Emitter::constant(Constant& value) {
  const Id type = type_of(value.getType());
  if (isa<UndefValue>(value))
    return writer_.declare(OpUndef, type, {});
  if (const auto* vector = dyn_cast<FixedVectorType>(value.getType())) {
    Words lanes;
    for (const unsigned lane : seq(vector->getNumElements()))
      if (Constant* element = value.getAggregateElement(lane))
        lanes.emplace_back(id_of(element));
    return writer_.declare(OpConstantComposite, type, lanes);
  }
  if (value.getType()->isIntegerTy(1) && isa<ConstantInt>(value))
    return writer_.declare(value.isNullValue() ? OpConstantFalse : OpConstantTrue, type, {});
  APInt bits(64, 0);
  if (const auto* integer = dyn_cast<ConstantInt>(&value))
    bits = integer->getValue();
  else if (const auto* real = dyn_cast<ConstantFP>(&value))
    bits = real->getValue().bitcastToAPInt();
  else if (Operator::getOpcode(&value) == Instruction::IntToPtr &&
           isa<ConstantInt>(value.getOperand(0)))
    bits = cast<ConstantInt>(value.getOperand(0))->getValue().zextOrTrunc(64);
  else if (!isa<ConstantPointerNull>(value))
    return refuse("take this address");
  const uint64_t all = bits.getLimitedValue();
  return writer_.declare(OpConstant, type,
                         bits.getBitWidth() > 32 ? Words{all, all >> 32} : Words{all});
}

void Emitter::emit_block(BasicBlock& block, const Constructs& constructs) {
  add(OpLabel, {id_of(&block)});
  if (block.isEntryBlock())
    for (const auto [number, array] : enumerate(arrays_))
      if (array.storage == spv::StorageClass::Function)
        array_variable(number, array.element);
  for (Instruction& instruction : drop_end(block)) {
    current_ = &instruction;
    const Id result = emit(instruction);
    ids_[&instruction] = result;
  }

  if (const Construct construct = constructs.lookup(&block); construct.latch != nullptr)
    add(OpLoopMerge,
        {id_of(construct.merge), id_of(construct.latch), spv::LoopControlMask::MaskNone});
  else if (construct.merge != nullptr)
    add(OpSelectionMerge, {id_of(construct.merge), spv::SelectionControlMask::MaskNone});
  auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  if (branch == nullptr)
    add(isa<ReturnInst>(block.getTerminator()) ? OpReturn : OpUnreachable, {});
  else if (branch->isUnconditional())
    add(OpBranch, {id_of(branch->getSuccessor(0))});
  else
    add(OpBranchConditional, {id_of(branch->getCondition()), id_of(branch->getSuccessor(0)),
                              id_of(branch->getSuccessor(1))});
}

Id Emitter::emit(Instruction& instruction) {
  if (isa<BinaryOperator, UnaryOperator>(instruction))
    return emit_arithmetic(instruction);
  if (auto* conversion = dyn_cast<CastInst>(&instruction))
    return emit_conversion(*conversion);
  const auto lane = [&](unsigned index) {
    const auto* known = dyn_cast<ConstantInt>(instruction.getOperand(index));
    return known != nullptr ? known->getZExtValue() : refuse("index this vector");
  };
  switch (instruction.getOpcode()) {
  case Instruction::PHI: {
    auto& phi = cast<PHINode>(instruction);
    const Id type = type_of(phi.getType());
    Words operands;
    for (const Use& incoming : phi.incoming_values()) {
      phi_operands_.emplace_back(writer_.words(Section::Code).size() + 3 + operands.size(),
                                 incoming);
      operands.insert(operands.end(), {0, id_of(phi.getIncomingBlock(incoming))});
    }
    return add(OpPhi, type, operands);
  }
  case Instruction::ICmp:
  case Instruction::FCmp:
    return emit_comparison(cast<CmpInst>(instruction));
  case Instruction::Select:
    return add(OpSelect, type_of(instruction.getType()), {operand(0), operand(1), operand(2)});
  case Instruction::Freeze:
    return isa<UndefValue>(instruction.getOperand(0))
               ? id_of(Constant::getNullValue(instruction.getType()))
               : operand(0);
  case Instruction::ExtractElement:
    return add(OpCompositeExtract, type_of(instruction.getType()), {operand(0), lane(1)});
  case Instruction::InsertElement:
    return add(OpCompositeInsert, type_of(instruction.getType()),
               {operand(1), operand(0), lane(2)});
  case Instruction::ExtractValue: // Of a cmpxchg.
    return instruction.getType()->isIntegerTy(1) ? successes_.lookup(instruction.getOperand(0))
                                                 : operand(0);
  case Instruction::GetElementPtr:
    return emit_address(cast<GetElementPtrInst>(instruction));
  case Instruction::Load:
  case Instruction::Store:
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg:
    return instruction.isAtomic() ? emit_atomic(instruction) : emit_access(instruction);
  case Instruction::Fence:
    emit_fence(instruction);
    return 0;
  case Instruction::Call:
    return emit_call(cast<CallInst>(instruction));
  default:
    return refuse(Twine("do a '") + instruction.getOpcodeName() + "'");
  }
}

// Vulkan may otherwise fuse and reorder operations as it likes.
Id Emitter::exact(Id result) {
  if (current_->getType()->isHalfTy())
    need(feature::float16, "half precision");
  if (isa<FPMathOperator>(current_) && !current_->hasAllowReassoc())
    writer_.decorate({result, spv::Decoration::NoContraction});
  return result;
}

Id Emitter::emit_arithmetic(Instruction& instruction) {
  const Id type = type_of(instruction.getType());
  const unsigned opcode = instruction.getOpcode();
  if (instruction.getType()->isIntegerTy(1) && instruction.isBitwiseLogicOp()) {
    const Op op = opcode == Instruction::And  ? OpLogicalAnd
                  : opcode == Instruction::Or ? OpLogicalOr
                                              : OpLogicalNotEqual;
    return add(op, type, {operand(0), operand(1)});
  }
  // Vulkan leaves OpSRem of negative numbers undefined.
  if (opcode == Instruction::SRem) {
    const Id quotient = add(OpSDiv, type, {operand(0), operand(1)});
    return add(OpISub, type, {operand(0), add(OpIMul, type, {quotient, operand(1)})});
  }
  const std::optional<Op> op = plain_opcode(opcode);
  if (!op)
    return refuse(Twine("do a '") + instruction.getOpcodeName() + "'");
  return exact(
      add(*op, type, instruction.isUnaryOp() ? Words{operand(0)} : Words{operand(0), operand(1)}));
}

Id Emitter::emit_conversion(CastInst& conversion) {
  Type* from = conversion.getSrcTy();
  Type* to = conversion.getDestTy();
  const Id type = type_of(to);
  const unsigned opcode = conversion.getOpcode();
  if (opcode != Instruction::BitCast && (from->isHalfTy() || to->isHalfTy()))
    need(feature::float16, "half precision");
  if (from->isIntegerTy(1)) {
    const auto of_truth = [&](bool truth) {
      return id_of(ConstantFoldCastInstruction(opcode, ConstantInt::getBool(from, truth), to));
    };
    return add(OpSelect, type, {operand(0), of_truth(true), of_truth(false)});
  }
  if (to->isIntegerTy(1)) {
    const Id zero = id_of(Constant::getNullValue(from));
    if (from->isFloatingPointTy())
      return add(OpFOrdNotEqual, type, {operand(0), zero});
    const Id bit = add(OpBitwiseAnd, type_of(from), {operand(0), id_of(ConstantInt::get(from, 1))});
    return add(OpINotEqual, type, {bit, zero});
  }
  const std::optional<Op> op = plain_opcode(opcode);
  if (!op)
    return refuse("convert this pointer");
  if (type == type_of(from))
    return operand(0);
  const Id result = add(*op, type, {operand(0)});
  // Mesa would take a conversion to a real and back for none at all.
  if (opcode != Instruction::BitCast && (from->isFloatingPointTy() || to->isFloatingPointTy()))
    writer_.decorate({result, spv::Decoration::NoContraction});
  return result;
}

Id Emitter::emit_comparison(CmpInst& comparison) {
  if (comparison.getOperand(0)->getType()->isHalfTy())
    need(feature::float16, "half precision");
  const Id type = type_of(comparison.getType());
  const auto test = [&](CmpInst::Predicate predicate) -> Id {
    if (predicate == CmpInst::FCMP_TRUE)
      return id_of(ConstantInt::getTrue(comparison.getType()));
    if (predicate == CmpInst::FCMP_UNO) {
      const Id first = add(OpIsNan, type, {operand(0)});
      return add(OpLogicalOr, type, {first, add(OpIsNan, type, {operand(1)})});
    }
    const std::optional<Op> op = comparison_opcode(predicate);
    return op ? add(*op, type, {operand(0), operand(1)}) : 0;
  };
  const Id result = test(comparison.getPredicate());
  return result != 0 ? result : add(OpLogicalNot, type, {test(comparison.getInversePredicate())});
}

Id Emitter::emit_address(GetElementPtrInst& address) {
  SmallMapVector<Value*, APInt, 4> terms;
  APInt offset(64, 0);
  address.collectOffset(address.getDataLayout(), 64, terms, offset);
  const Id type = type_of(address.getType());
  const auto fixed = [&](const APInt& value) {
    return id_of(ConstantInt::get(address.getContext(), value));
  };
  Id sum = operand(0);
  for (const auto& [index, scale] : terms) {
    Id term = id_of(index);
    if (!index->getType()->isIntegerTy(64))
      term = add(OpSConvert, type, {term});
    sum = add(OpIAdd, type, {sum, scale.isOne() ? term : add(OpIMul, type, {term, fixed(scale)})});
  }
  return offset.isZero() ? sum : add(OpIAdd, type, {sum, fixed(offset)});
}

Id Emitter::extended(GLSLstd450 instruction, Id type, const Words& operands) {
  Words all{Writer::glsl, instruction};
  append_range(all, operands);
  return add(OpExtInst, type, all);
}

Id Emitter::emit_call(CallInst& call) {
  if (auto* intrinsic = dyn_cast<IntrinsicInst>(&call); intrinsic && has_instruction(*intrinsic))
    return emit_intrinsic(*intrinsic);
  if (sub_group_primitive_called_by(call))
    return emit_sub_group(call);
  if (primitive_called_by(call) == Primitive::Barrier) {
    emit_barrier(spv::Scope::Workgroup, fences_global_memory(call));
    return 0;
  }
  const std::optional<Operation> operation = operation_called_by(call);
  if (!operation)
    return refuse("call '" + call.getCalledOperand()->getName() + "'");
  const uint32_t number = constant_argument(call, 0);
  if (operation == Operation::Element)
    return 0; // Its access does the work.
  if (operation == Operation::Parameter)
    return emit_parameter(number);
  if (operation == Operation::Input)
    return emit_input(static_cast<spv::BuiltIn>(number), constant_argument(call, 1));
  Words operands;
  for (Value* argument : drop_begin(call.args()))
    operands.emplace_back(id_of(argument));
  const Id type = type_of(call.getType());
  return exact(operation == Operation::Glsl
                   ? extended(static_cast<GLSLstd450>(number), type, operands)
                   : add(static_cast<Op>(number), type, operands));
}

Id Emitter::emit_intrinsic(IntrinsicInst& call) {
  const Id type = type_of(call.getType());
  const Intrinsic::ID id = call.getIntrinsicID();
  if (const auto instruction = glsl_instruction(id)) {
    Words operands;
    for (const unsigned index : seq(instruction->second))
      operands.emplace_back(operand(index));
    return exact(extended(instruction->first, type, operands));
  }
  // Both searches give -1 if no bit is set.
  if (id == Intrinsic::ctlz)
    return add(OpISub, type, {number(31), extended(GLSLstd450FindUMsb, type, {operand(0)})});
  if (id == Intrinsic::cttz)
    return extended(GLSLstd450UMin, type,
                    {extended(GLSLstd450FindILsb, type, {operand(0)}), number(32)});
  return add(id == Intrinsic::ctpop ? OpBitCount : OpBitReverse, type, {operand(0)});
}

} // namespace tenon::compiler::spirv
