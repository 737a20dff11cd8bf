#include "compiler/targets/visa/payload.h"

#include "compiler/ir.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler::visa {

using namespace llvm;
using Kind = abi::VisaInput::Kind;

namespace {

constexpr uint32_t address_bytes = 8;
constexpr uint32_t word_bytes = 4;
constexpr uint32_t max_payload_bytes = 3072; // Of the 4,096 in a thread's registers.
constexpr size_t max_inputs = 256;
constexpr std::array<unsigned, 3> group_id_elements{1, 6, 7}; // Of r0.

bool describes_range(Kind kind) {
  return kind >= Kind::GlobalOffset && kind <= Kind::WorkDim;
}

// The three local ids come first, and then the inputs that describe the range.
unsigned input_for(Kind kind) {
  return 3 + to_underlying(kind) - to_underlying(Kind::GlobalOffset);
}

Value* in_range(Value* read, uint64_t first, uint64_t end) {
  cast<CallInst>(read)->addRangeRetAttr(ConstantRange(APInt(32, first), APInt(32, end)));
  return read;
}

} // namespace

Payload::Payload(Function& function, const abi::KernelAbi& kernel, const Machine& machine)
    : function_(function), kernel_(kernel), machine_(machine) {
  launch_.required_group_size = kernel.required_group_size;
  for (const unsigned dimension : seq(3U))
    add({.kind = Kind::LocalId, .size = code::register_bytes, .index = dimension});
  for (const Kind kind : {Kind::GlobalOffset, Kind::LocalSize, Kind::EnqueuedLocalSize,
                          Kind::GroupCount, Kind::GlobalSize})
    add({.kind = kind, .size = 3 * word_bytes});
  add({.kind = Kind::WorkDim, .size = word_bytes});

  const auto add_binding = [&](const abi::Binding& binding) {
    add({.kind = Kind::Address,
         .size = address_bytes,
         .index = binding.argument,
         .resource = binding.resource,
         .surface = machine.uses_binding_table ? std::optional(binding.slot) : std::nullopt});
  };
  auto binding = kernel.bindings.begin(); // Those of arguments come first, in order.
  for (const auto [position, argument] : enumerate(kernel.arguments)) {
    const auto index = static_cast<uint32_t>(position);
    first_inputs_.push_back(launch_.inputs.size());
    if (argument.is_bound())
      add_binding(*binding++);
    else if (argument.kind == abi::ArgumentKind::Local)
      add({.kind = Kind::Local, .size = word_bytes, .index = index});
    else
      for (uint32_t offset = 0; offset < argument.size; offset += code::register_bytes)
        add({.size = std::min(argument.size - offset, code::register_bytes),
             .index = index,
             .source_offset = offset});
  }
  for (; binding != kernel.bindings.end(); ++binding) {
    first_inputs_.push_back(launch_.inputs.size());
    add_binding(*binding);
  }
}

unsigned Payload::add(abi::VisaInput input) {
  launch_.inputs.push_back(input);
  return launch_.inputs.size() - 1;
}

unsigned Payload::address_of(abi::Resource resource) {
  const auto known = std::ranges::find(launch_.inputs, resource, &abi::VisaInput::resource);
  if (known != launch_.inputs.end())
    return known - launch_.inputs.begin();
  abi::VisaInput input{.kind = Kind::Address, .size = address_bytes, .resource = resource};
  // Intel's driver has no surface for private memory.
  if (machine_.uses_binding_table && resource != abi::Resource::PrivateScratch)
    input.surface = kernel_.bindings.empty() ? 0 : kernel_.bindings.back().slot + 1;
  return add(input);
}

Value* Payload::read(IRBuilderBase& b, unsigned input, Type* type, uint32_t offset) const {
  if (type->isIntegerTy(64) && !machine_.has_64_bits) {
    Value* lower = b.CreateZExt(read(b, input, b.getInt32Ty(), offset), type);
    Value* upper = b.CreateZExt(read(b, input, b.getInt32Ty(), offset + word_bytes), type);
    return b.CreateOr(lower, b.CreateShl(upper, 32));
  }
  return call(b, Operation::Input, type,
              {b.getInt32(input + offset / code::register_bytes),
               b.getInt32(offset % code::register_bytes)});
}

void Payload::lower_value(Argument& parameter, uint32_t size) {
  IRBuilder<> b(&function_.getEntryBlock().front());
  const unsigned input = input_of(parameter);
  Type* type = parameter.getType();
  if (type->isPointerTy()) {
    AllocaInst* copy = b.CreateAlloca(parameter.getParamByValType());
    copy->setAlignment(std::max(copy->getAlign(), parameter.getParamAlign().valueOrOne()));
    for (uint32_t offset = 0, bytes = 0; offset < size; offset += bytes) {
      bytes = std::bit_floor(std::min(size - offset, word_bytes));
      b.CreateAlignedStore(read(b, input, b.getIntNTy(bytes * 8), offset),
                           b.CreateInBoundsPtrAdd(copy, b.getInt64(offset)),
                           commonAlignment(copy->getAlign(), offset));
    }
    parameter.replaceAllUsesWith(copy);
  } else if (const auto* vector = dyn_cast<FixedVectorType>(type)) {
    Value* value = PoisonValue::get(type);
    for (const unsigned lane : seq(vector->getNumElements()))
      value = b.CreateInsertElement(
          value, read(b, input, type->getScalarType(), lane * type->getScalarSizeInBits() / 8),
          lane);
    parameter.replaceAllUsesWith(value);
  } else {
    parameter.replaceAllUsesWith(read(b, input, type));
  }
}

Value* Payload::answer(IRBuilderBase& b, Kind kind, unsigned dimension) const {
  if (kind == Kind::LocalSize && !kernel_.allows_non_uniform_groups)
    kind = Kind::EnqueuedLocalSize;
  if (kind == Kind::EnqueuedLocalSize && kernel_.required_group_size)
    return b.getInt32((*kernel_.required_group_size)[dimension]);
  Value* value = read(b, input_for(kind), b.getInt32Ty(), dimension * word_bytes);
  return kind == Kind::LocalSize || kind == Kind::EnqueuedLocalSize
             ? in_range(value, 1, UINT16_MAX + 2)
             : value;
}

Value* Payload::local_id(IRBuilderBase& b, unsigned dimension) const {
  const uint64_t end =
      kernel_.required_group_size ? (*kernel_.required_group_size)[dimension] : UINT16_MAX + 1;
  return in_range(call(b, Operation::LaneInput, b.getInt32Ty(), {b.getInt32(dimension)}), 0, end);
}

// From the local id in the first lane, which every thread has.
Value* Payload::sub_group_id(IRBuilderBase& b) const {
  Value* linear = b.getInt32(0);
  for (const unsigned dimension : reverse(seq(3U))) {
    linear = b.CreateMul(linear, answer(b, Kind::LocalSize, dimension));
    linear = b.CreateAdd(linear, b.CreateZExt(read(b, dimension, b.getInt16Ty()), b.getInt32Ty()));
  }
  return b.CreateUDiv(linear, b.getInt32(machine_.lanes));
}

void Payload::lower_work_item_function(CallInst& question) {
  IRBuilder<> b(&question);
  const Primitive primitive = *primitive_called_by(question);
  if (primitive == Primitive::WorkDim)
    return replace(question, answer(b, Kind::WorkDim, 0));
  const auto in_dimension = [&](unsigned dimension) -> Value* {
    const auto group_id = [&] {
      return call(b, Operation::GroupId, b.getInt32Ty(),
                  {b.getInt32(group_id_elements[dimension])});
    };
    switch (primitive) {
    case Primitive::GlobalId: {
      Value* id = group_id();
      id = b.CreateNUWMul(id, answer(b, Kind::EnqueuedLocalSize, dimension));
      id = b.CreateZExt(b.CreateNUWAdd(id, local_id(b, dimension)), b.getInt64Ty());
      return b.CreateAdd(id, b.CreateZExt(answer(b, Kind::GlobalOffset, dimension), id->getType()));
    }
    case Primitive::LocalId:
      return local_id(b, dimension);
    case Primitive::GroupId:
      return group_id();
    case Primitive::GlobalSize:
      return answer(b, Kind::GlobalSize, dimension);
    case Primitive::GlobalOffset:
      return answer(b, Kind::GlobalOffset, dimension);
    case Primitive::LocalSize:
      return answer(b, Kind::LocalSize, dimension);
    case Primitive::EnqueuedLocalSize:
      return answer(b, Kind::EnqueuedLocalSize, dimension);
    default:
      return answer(b, Kind::GroupCount, dimension);
    }
  };
  replace(question, answer_by_dimension(b, primitive, question, in_dimension));
}

void Payload::lower_values() {
  for (auto [argument, parameter] : zip(kernel_.arguments, function_.args()))
    if (!argument.has_allocation())
      lower_value(parameter, argument.size);
  for (CallInst* call : all_of_kind<CallInst>(function_))
    if (const auto primitive = primitive_called_by(*call);
        primitive && primitive != Primitive::Barrier)
      lower_work_item_function(*call);
}

void Payload::lay_out(Diagnostics& diagnostics) {
  std::vector<SmallVector<CallInst*>> reads(launch_.inputs.size());
  for (CallInst* call : all_of_kind<CallInst>(function_))
    if (operation_of(*call) == Operation::Input)
      reads[constant_argument(*call, 0)].push_back(call);

  uint32_t end = code::register_bytes;
  const std::vector<abi::VisaInput> candidates = std::exchange(launch_.inputs, {});
  for (auto [candidate, its_reads] : zip(candidates, reads)) {
    if (describes_range(candidate.kind) && its_reads.empty())
      continue;
    abi::VisaInput input = candidate;
    input.offset = round_up(end, std::bit_ceil(input.size)); // So none straddles two registers.
    end = input.offset + input.size;
    const unsigned number = add(input);
    for (CallInst* call : its_reads)
      call->setArgOperand(0, ConstantInt::get(call->getArgOperand(0)->getType(), number));
    if (input.surface.value_or(0) == abi::visa_surface_count)
      refuse(
          function_,
          fmt::format("needs more than the {} indices of a binding table", abi::visa_surface_count),
          diagnostics);
  }
  if (end > max_payload_bytes || launch_.inputs.size() > max_inputs)
    refuse(function_,
           fmt::format("needs {} inputs of {} bytes for its arguments, but vISA has room for {} "
                       "inputs of {} bytes",
                       launch_.inputs.size(), end, max_inputs, max_payload_bytes),
           diagnostics);
}

} // namespace tenon::compiler::visa
