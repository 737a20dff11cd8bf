// Until they are placed, parameters are numbered as if the range lay before the argument block.
#include "compiler/targets/spirv/parameters.h"

#include <set>

#include <llvm/ADT/SmallVectorExtras.h>

#include "abi/bindings.h"
#include "compiler/ir.h"
#include "compiler/targets/common/integers.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using abi::ShaderParameter;
using Source = ShaderParameter::Source;

namespace {

constexpr uint32_t block_start = round_up(sizeof(abi::ShaderRange), abi::base_alignment);

bool is_struct(const Argument& parameter) {
  return parameter.getType()->isPointerTy() && space_of(parameter) == abi::AddressSpace::Private;
}

using Reads = SmallVector<std::pair<LoadInst*, uint64_t>>;

// The loads from a struct, with their offsets; nothing if it has another use.
std::optional<Reads> reads_of(Argument& parameter) {
  Reads reads;
  const DataLayout& layout = parameter.getParent()->getDataLayout();
  for (SmallVector<std::pair<Value*, uint64_t>> pointers{{&parameter, 0}}; !pointers.empty();) {
    const auto [pointer, offset] = pointers.pop_back_val();
    for (User* user : pointer->users()) {
      auto* address = dyn_cast<GetElementPtrInst>(user);
      if (APInt step(64, 0); address != nullptr && address->accumulateConstantOffset(layout, step))
        pointers.emplace_back(address, offset + step.getZExtValue());
      else if (isa<LoadInst>(user) && offset < parameter.getDereferenceableBytes())
        reads.emplace_back(cast<LoadInst>(user), offset);
      else
        return std::nullopt;
    }
  }
  return reads;
}

Value* read_word(IRBuilder<>& b, uint32_t offset) {
  return create_operation(b, Operation::Parameter, b.getInt32Ty(), offset);
}

Value* read_long(IRBuilder<>& b, uint32_t offset) {
  Value* pair = PoisonValue::get(FixedVectorType::get(b.getInt32Ty(), 2));
  for (const unsigned half : seq(2U))
    pair = b.CreateInsertElement(pair, read_word(b, offset + 4 * half), half);
  return b.CreateBitCast(pair, b.getInt64Ty());
}

// A scalar or vector.
Value* read(IRBuilder<>& b, Type* type, uint32_t offset) {
  const unsigned bits =
      b.GetInsertBlock()->getDataLayout().getTypeStoreSizeInBits(type->getScalarType());
  const auto* vector = dyn_cast<FixedVectorType>(type);
  SmallVector<Value*, 4> lanes;
  for (const unsigned lane : seq(vector != nullptr ? vector->getNumElements() : 1)) {
    const uint32_t start = offset + lane * bits / 8;
    if (bits == 64 && start % 4 == 0) {
      lanes.push_back(read_long(b, start));
      continue;
    }
    SmallVector<Value*, 3> words;
    for (uint32_t word = start / 4 * 4; word < start + bits / 8; word += 4)
      words.push_back(read_word(b, word));
    lanes.push_back(extract_bits(b, words, start % 4 * 8, bits));
  }
  return assemble_bits(b, lanes, type);
}

// In the order of their offsets, with the block's first.
std::vector<ShaderParameter> all_parameters(const abi::KernelAbi& kernel) {
  std::vector<ShaderParameter> all;
  all.reserve(kernel.arguments.size());
  for (const abi::Argument& argument : kernel.arguments)
    all.push_back({argument.name, Source::Block, argument.offset, 0, argument.size});
  for (const abi::Binding& binding : kernel.bindings) {
    std::string name(abi::name_of(binding.resource));
    if (binding.resource == abi::Resource::Variable)
      name += fmt::format(".{}", binding.argument);
    if (binding.resource != abi::Resource::Argument)
      all.push_back({std::move(name), Source::Block, binding.offset, 0, sizeof(uint64_t)});
  }
  const auto add_field = [&](std::string name, uint32_t offset, uint32_t size) {
    all.push_back({std::move(name), Source::Range, offset, 0, size});
  };
  const auto add_extent = [&](std::string_view name, uint32_t offset, uint32_t size) {
    for (const unsigned d : seq(3U))
      add_field(fmt::format("{}.{}", name, "xyz"[d]), offset + d * size, size);
  };
  add_extent("global_size", offsetof(abi::GpuRange, global_size), sizeof(uint64_t));
  add_extent("global_offset", offsetof(abi::GpuRange, global_offset), sizeof(uint64_t));
  add_extent("group_count", offsetof(abi::GpuRange, block_count), sizeof(uint64_t));
  add_field("dimensions", offsetof(abi::GpuRange, dimensions), sizeof(uint32_t));
  add_field("zero", offsetof(abi::GpuRange, zero), sizeof(uint32_t));
  add_extent("first_group", offsetof(abi::ShaderRange, first_group), sizeof(uint64_t));
  add_extent("enqueued_size", offsetof(abi::ShaderRange, enqueued_size), sizeof(uint32_t));
  add_field("constant_data", offsetof(abi::ShaderRange, constant_data), sizeof(uint64_t));
  return all;
}

uint32_t start_of(const ShaderParameter& parameter) {
  return parameter.from + (parameter.source == Source::Block ? block_start : 0);
}

// With `keeps_block`, the whole argument block comes first, as it is. Otherwise only what is read
// gets a place. Either way, each byte keeps its place in its word.
void lay_out(const abi::KernelAbi& kernel, const std::set<uint32_t>& words, bool keeps_block,
             abi::ShaderAbi& shader) {
  shader.parameters.clear();
  uint32_t end = 0;
  for (ShaderParameter& parameter : all_parameters(kernel)) {
    const bool is_kept = keeps_block && parameter.source == Source::Block;
    const uint32_t start = start_of(parameter);
    const auto word = words.lower_bound(start / 4 * 4);
    if (!is_kept && (word == words.end() || *word >= start + parameter.size))
      continue;
    const uint32_t unit = parameter.size >= 8 && start % 8 == 0 ? 8 : 4;
    parameter.to = is_kept ? parameter.from : alignTo(end, unit, start);
    end = parameter.to + parameter.size;
    shader.parameters.push_back(std::move(parameter));
  }
  shader.parameter_bytes = alignTo(end, 4);
}

void copy_struct(Argument& parameter) {
  IRBuilder<> b(&parameter.getParent()->getEntryBlock().front());
  const uint64_t size = parameter.getDereferenceableBytes();
  AllocaInst* copy = b.CreateAlloca(ArrayType::get(b.getInt8Ty(), size));
  copy->setAlignment(Align(abi::base_alignment));
  parameter.replaceAllUsesWith(copy);
  const Align unit = std::min(parameter.getParamAlign().valueOrOne(), Align(4));
  for (uint64_t offset = 0; offset < size; offset += unit.value()) {
    Value* source = b.CreatePtrAdd(&parameter, b.getInt64(offset));
    Value* value = b.CreateAlignedLoad(b.getIntNTy(8 * unit.value()), source, unit);
    b.CreateAlignedStore(value, b.CreatePtrAdd(copy, b.getInt64(offset)), unit);
  }
}

} // namespace

void read_values(const gpu::Thread& thread) {
  const SmallVector<uint32_t> offsets = thread.parameter_offsets();
  for (Argument& parameter : thread.function().args()) {
    const unsigned index = parameter.getArgNo();
    const uint32_t start = index < offsets.size() ? block_start + offsets[index] : 0;
    if (!parameter.getType()->isPointerTy()) {
      IRBuilder<> b(&thread.function().getEntryBlock().front());
      parameter.replaceAllUsesWith(read(b, parameter.getType(), start));
    }
    if (!is_struct(parameter))
      continue;
    if (!reads_of(parameter))
      copy_struct(parameter);
    for (const auto& [load, offset] : reads_of(parameter).value_or(Reads())) {
      IRBuilder<> b(load);
      replace(*load, read(b, load->getType(), start + offset));
    }
  }
}

Value* read_zero(IRBuilder<>& b) {
  return read_word(b, offsetof(abi::GpuRange, zero));
}

void place_parameters(const gpu::Thread& thread, uint32_t push_constant_bytes,
                      abi::ShaderAbi& shader) {
  Function& function = thread.function();
  IRBuilder<> b(&function.getEntryBlock().front());
  for (const auto [parameter, offset] : zip(function.args(), thread.parameter_offsets()))
    if (!is_struct(parameter) && !parameter.use_empty())
      parameter.replaceAllUsesWith(read(b, parameter.getType(), block_start + offset));

  const auto reads = filter_to_vector(all_of_kind<CallInst>(function), [](const CallInst* call) {
    return operation_called_by(*call) == Operation::Parameter;
  });
  std::set<uint32_t> words;
  for (const CallInst* call : reads)
    words.insert(constant_argument(*call, 0));
  lay_out(thread.abi(), words, /*keeps_block=*/true, shader);
  if (shader.parameter_bytes > push_constant_bytes)
    lay_out(thread.abi(), words, /*keeps_block=*/false, shader);
  shader.has_parameter_buffer = shader.parameter_bytes > push_constant_bytes;

  Value* buffer = nullptr;
  if (shader.has_parameter_buffer) {
    lay_out(thread.abi(), words, /*keeps_block=*/true, shader);
    b.SetInsertPoint(&function.getEntryBlock().front());
    buffer = read(b, b.getPtrTy(number_of(abi::AddressSpace::Constant)), 0);
  }
  DenseMap<uint32_t, uint32_t> places;
  for (const ShaderParameter& parameter : shader.parameters) {
    const uint32_t start = start_of(parameter);
    for (uint32_t word = start / 4 * 4; word < start + parameter.size; word += 4)
      places[word] = parameter.to + word - start;
  }
  for (CallInst* call : reads) {
    b.SetInsertPoint(call);
    const auto place = places.find(constant_argument(*call, 0));
    Value* word = b.getInt32(0); // Padding.
    if (place != places.end() && buffer == nullptr)
      word = read_word(b, place->second);
    else if (place != places.end())
      word = b.CreateLoad(b.getInt32Ty(), b.CreatePtrAdd(buffer, b.getInt64(place->second)));
    replace(*call, word);
  }
}

} // namespace tenon::compiler::spirv
