#include "compiler/targets/common/gpu/thread.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/MDBuilder.h>

#include "abi/shader_entry.h"
#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/common/gpu/jam.h"
#include "compiler/targets/common/optimizer.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler::gpu {

using namespace llvm;

namespace {

// Its argument is the dimension of a position or, counted from `group_markers`, of a group's id.
// A second one keeps calls with different bounds from being merged.
constexpr StringLiteral position_marker = "tenon.position";
constexpr unsigned group_markers = 3;
constexpr Align buffer_alignment = Align::Constant<16>();

using enum Hardware::Register;

SmallVector<CallInst*> markers_of(Function& function) {
  return filter_to_vector(all_of_kind<CallInst>(function), [](const CallInst* call) {
    return call->getCalledOperand()->getName().starts_with(position_marker);
  });
}

unsigned marker_number(const CallInst& marker) {
  return constant_argument(marker, 0);
}

// The call's result is below `limit`; 0 says nothing.
Value* bounded(CallInst* call, uint64_t limit) {
  const unsigned bits = call->getType()->getIntegerBitWidth();
  call->addRetAttr(Attribute::NoUndef);
  if (limit != 0)
    call->addRangeRetAttr(ConstantRange(APInt(bits, 0), APInt(bits, limit)));
  return limit == 1 ? cast<Value>(ConstantInt::get(call->getType(), 0)) : call;
}

// first + count * step, where nothing overflows.
Value* advance(IRBuilder<>& b, Value* first, Value* count, Value* step) {
  Type* type = first->getType();
  const bool is_small = type->isIntegerTy(32);
  Value* distance = b.CreateMul(b.CreateZExt(count, type), b.CreateZExt(step, type), "",
                                /*HasNUW=*/true, is_small);
  return b.CreateAdd(distance, first, "", /*HasNUW=*/true, is_small);
}

Function& declare_thread(Function& kernel) {
  LLVMContext& context = kernel.getContext();
  SmallVector<Type*> types(kernel.getFunctionType()->params());
  types.push_back(PointerType::get(context, 0));
  Function& function =
      *Function::Create(FunctionType::get(Type::getVoidTy(context), types, false),
                        Function::ExternalLinkage, "tenon.thread", kernel.getParent());
  function.addFnAttrs(AttrBuilder(context, kernel.getAttributes().getFnAttrs()));
  function.setConvergent();
  return function;
}

// It points into the kernel's parameter, which never changes.
void mark_constant(Argument& parameter, uint64_t size, Align alignment) {
  AttrBuilder attributes(parameter.getContext());
  attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
  attributes.addDereferenceableAttr(size).addAlignmentAttr(std::min(alignment, buffer_alignment));
  parameter.addAttrs(attributes);
}

// The optimiser drops the copy if the kernel only reads it.
Value* copy_struct(const Argument& old, Argument& parameter, const abi::Variant& variant) {
  Function& function = *parameter.getParent();
  IRBuilder<> b(&function.getEntryBlock(), function.getEntryBlock().begin());
  const Align alignment = old.getParamAlign().valueOrOne();
  const uint64_t size = function.getDataLayout().getTypeAllocSize(old.getParamByValType());
  AllocaInst* copy = b.CreateAlloca(old.getParamByValType());
  copy->setAlignment(alignment);
  mark_constant(parameter, size, alignment);
  Value* source = &parameter;
  if (Constant* bytes = fixed_bytes(old, variant)) {
    auto* fixed =
        new GlobalVariable(*function.getParent(), bytes->getType(), /*isConstant=*/true,
                           GlobalValue::InternalLinkage, bytes, "fixed", nullptr,
                           GlobalValue::NotThreadLocal, number_of(abi::AddressSpace::Constant));
    fixed->setAlignment(alignment);
    source = fixed;
  }
  b.CreateMemCpy(copy, alignment, source, std::min(alignment, buffer_alignment), size);
  return copy;
}

void describe_pointer(Argument& parameter, const abi::Argument& argument,
                      const abi::Variant& variant, bool is_restrict) {
  LLVMContext& context = parameter.getContext();
  const bool is_local = argument.kind == abi::ArgumentKind::Local;
  if (is_local || variant.no_alias || is_restrict)
    parameter.addAttr(Attribute::get(context, distinct_attribute));
  if (is_local || variant.aligned_buffers)
    parameter.addAttr(Attribute::getWithAlignment(context, buffer_alignment));
}

} // namespace

struct Thread::Dimension {
  Value* global_size = nullptr;
  Value* global_offset = nullptr;
  Value* global_id = nullptr;
  Value* local_size = nullptr;
  Value* enqueued_size = nullptr;
  Value* local_id = nullptr;
  Value* group_count = nullptr;
  Value* group_id = nullptr;

  Value* answer(Primitive primitive) const {
    switch (primitive) {
    case Primitive::GlobalSize:
      return global_size;
    case Primitive::GlobalOffset:
      return global_offset;
    case Primitive::GlobalId:
      return global_id;
    case Primitive::LocalSize:
      return local_size;
    case Primitive::EnqueuedLocalSize:
      return enqueued_size;
    case Primitive::LocalId:
      return local_id;
    case Primitive::NumGroups:
      return group_count;
    default:
      return group_id;
    }
  }
};

Thread::Thread(Function& kernel, const abi::KernelAbi& abi, const abi::Variant& variant,
               const Hardware& hardware, bool is_checked)
    : abi_(abi), variant_(variant), hardware_(hardware), function_(declare_thread(kernel)) {
  if (abi.uses_groups)
    group_ = abi.required_group_size.value_or(variant.group_size);
  function_.splice(function_.begin(), &kernel);
  for (Argument& old : kernel.args()) {
    Argument& parameter = *function_.getArg(old.getArgNo());
    Value* value =
        old.hasByValAttr() ? copy_struct(old, parameter, variant) : fixed_value(old, variant);
    old.replaceAllUsesWith(value != nullptr ? value : &parameter);
    if (old.getArgNo() < abi.arguments.size() && abi.arguments[old.getArgNo()].has_allocation())
      describe_pointer(parameter, abi.arguments[old.getArgNo()], variant, old.hasNoAliasAttr());
  }
  mark_constant(*function_.getArg(kernel.arg_size()),
                hardware.splits_launches ? sizeof(abi::ShaderRange) : sizeof(abi::GpuRange),
                buffer_alignment);
  kernel.eraseFromParent();
  drop_hints(function_);
  answer_primitives(is_checked);
}

bool Thread::has_uniform_groups() const {
  return !abi_.allows_non_uniform_groups || variant_.plain_range || variant_.group_size[0] != 0;
}

IntegerType* Thread::id_type() const {
  return IntegerType::get(function_.getContext(), variant_.small_ids ? 32 : 64);
}

Value* Thread::read_register(IRBuilder<>& b, Hardware::Register which, unsigned dimension,
                             uint64_t limit) const {
  return bounded(hardware_.read(b, which, dimension), limit);
}

Value* Thread::block_size(IRBuilder<>& b, unsigned dimension, const abi::Extent& block) const {
  return block[dimension] != 0 ? b.getInt32(block[dimension])
                               : read_register(b, BlockSize, dimension);
}

Value* Thread::enqueued_size(IRBuilder<>& b, unsigned dimension) const {
  if (!hardware_.splits_launches || has_uniform_groups() || group_[dimension] != 0)
    return block_size(b, dimension, group_);
  return load_range(b, b.getInt32Ty(),
                    offsetof(abi::ShaderRange, enqueued_size) + sizeof(uint32_t) * dimension);
}

LoadInst* Thread::load_range(IRBuilder<>& b, Type* type, size_t offset) const {
  Value* range = function_.getArg(function_.arg_size() - 1);
  return b.CreateLoad(type, b.CreateInBoundsPtrAdd(range, b.getInt64(offset)));
}

Value* Thread::opaque_zero(IRBuilder<>& b) const {
  return load_range(b, b.getInt32Ty(), offsetof(abi::GpuRange, zero));
}

Value* Thread::range_field(IRBuilder<>& b, size_t offset, unsigned dimension) const {
  LoadInst* load = load_range(b, id_type(), offset + sizeof(uint64_t) * dimension);
  if (variant_.small_ids)
    load->setMetadata(
        LLVMContext::MD_range,
        MDBuilder(b.getContext()).createRange(APInt(32, 0), APInt(32, abi::small_id_limit + 1)));
  return load;
}

Value* Thread::global_size(IRBuilder<>& b, unsigned dimension) const {
  if (variant_.global_size[dimension] != 0)
    return ConstantInt::get(id_type(), variant_.global_size[dimension]);
  return range_field(b, offsetof(abi::GpuRange, global_size), dimension);
}

Value* Thread::local_size(IRBuilder<>& b, unsigned dimension, Value* group) const {
  if (hardware_.splits_launches && !has_uniform_groups())
    return read_register(b, BlockSize, dimension);
  Value* enqueued = block_size(b, dimension, group_);
  if (has_uniform_groups())
    return enqueued;
  enqueued = b.CreateZExt(enqueued, id_type());
  Value* rest = b.CreateSub(global_size(b, dimension), b.CreateMul(group, enqueued));
  return b.CreateTrunc(b.CreateBinaryIntrinsic(Intrinsic::umin, enqueued, rest), b.getInt32Ty());
}

// `tile` is how many work-items a block covers, if that is known. A folded grid may have blocks to
// spare, for which `exists` becomes false.
std::array<Value*, 3> Thread::block_ids(IRBuilder<>& b, const abi::Extent& tile,
                                        Value*& exists) const {
  std::array<Value*, 3> ids{};
  for (const unsigned d : seq(3U)) {
    uint64_t limit = 0;
    if (variant_.plain_range && tile[d] != 0 && variant_.small_ids)
      limit = divide_up(
          variant_.global_size[d] != 0 ? variant_.global_size[d] : abi::small_id_limit, tile[d]);
    ids[d] = b.CreateZExt(read_register(b, BlockId, d, limit), id_type());
    if (hardware_.splits_launches && !variant_.plain_range)
      ids[d] = b.CreateNUWAdd(ids[d], range_field(b, offsetof(abi::ShaderRange, first_group), d));
  }
  if (variant_.plain_range || hardware_.splits_launches)
    return ids;

  Type* wide = b.getInt64Ty();
  const auto unfold = [&] {
    Value* number = b.getInt64(0);
    for (const unsigned d : {2, 1, 0})
      number = advance(b, b.CreateZExt(ids[d], wide), number, read_register(b, BlockCount, d));
    Value* unfolded = PoisonValue::get(ArrayType::get(wide, 3));
    for (const unsigned d : seq(2U)) {
      Value* count =
          load_range(b, wide, offsetof(abi::GpuRange, block_count) + sizeof(uint64_t) * d);
      unfolded = b.CreateInsertValue(unfolded, b.CreateURem(number, count), d);
      number = b.CreateUDiv(number, count);
    }
    return b.CreateInsertValue(unfolded, number, 2);
  };
  Value* plain = PoisonValue::get(ArrayType::get(wide, 3));
  for (const unsigned d : seq(3U))
    plain = b.CreateInsertValue(plain, b.CreateZExt(ids[d], wide), d);
  Value* is_folded =
      b.CreateIsNotNull(load_range(b, b.getInt32Ty(), offsetof(abi::GpuRange, is_folded)));
  Value* chosen = value_if(b, is_folded, unfold, plain,
                           MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  for (const unsigned d : seq(3U))
    ids[d] = b.CreateTrunc(b.CreateExtractValue(chosen, d), id_type());
  exists = b.CreateICmpULT(
      b.CreateExtractValue(chosen, 2),
      load_range(b, wide, offsetof(abi::GpuRange, block_count) + sizeof(uint64_t) * 2));
  return ids;
}

Thread::Dimensions Thread::describe(IRBuilder<>& b) const {
  const auto marker = [&](unsigned number, Type* type, uint64_t limit) -> Value* {
    const FunctionCallee callee = function_.getParent()->getOrInsertFunction(
        fmt::format("{}.i{}", position_marker.data(), type->getIntegerBitWidth()), type,
        b.getInt32Ty(), b.getInt1Ty());
    CallInst* call = b.CreateCall(callee, {b.getInt32(number), b.getFalse()});
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::WillReturn);
    return bounded(call, limit);
  };
  const uint64_t ids = variant_.small_ids ? abi::small_id_limit : 0;
  Dimensions dimensions;
  for (const unsigned d : seq(3U)) {
    Dimension& dimension = dimensions[d];
    const uint64_t size = variant_.global_size[d];
    dimension.global_size = global_size(b, d);
    dimension.global_offset = variant_.plain_range
                                  ? ConstantInt::get(id_type(), 0)
                                  : range_field(b, offsetof(abi::GpuRange, global_offset), d);
    Value* place = nullptr;
    if (abi_.uses_groups) {
      const bool is_counted = size != 0 && group_[d] != 0;
      const uint64_t groups = divide_up(size != 0 ? size : ids, std::max<uint64_t>(group_[d], 1));
      dimension.group_id = marker(group_markers + d, id_type(), groups);
      dimension.group_count = is_counted ? ConstantInt::get(id_type(), groups)
                                         : range_field(b, offsetof(abi::GpuRange, block_count), d);
      dimension.enqueued_size = enqueued_size(b, d);
      dimension.local_size = local_size(b, d, dimension.group_id);
      dimension.local_id =
          marker(d, b.getInt32Ty(), group_[d] != 0 ? group_[d] : hardware_.max_block[d]);
      place = advance(b, b.CreateZExt(dimension.local_id, id_type()), dimension.group_id,
                      dimension.enqueued_size);
    } else {
      place = marker(d, id_type(), size != 0 ? size : ids);
    }
    dimension.global_id =
        b.CreateAdd(place, dimension.global_offset, "", /*HasNUW=*/true, variant_.small_ids);
  }
  return dimensions;
}

void Thread::answer_primitives(bool is_checked) {
  const SmallVector<CallInst*> calls = all_of_kind<CallInst>(function_);
  IRBuilder<> b(&function_.getEntryBlock(), function_.getEntryBlock().begin());
  const Dimensions dimensions = describe(b);
  Value* work_dim = load_range(b, b.getInt32Ty(), offsetof(abi::GpuRange, dimensions));

  for (CallInst* call : calls) {
    const std::optional<Primitive> primitive = primitive_called_by(*call);
    if (!primitive || (primitive == Primitive::Barrier && hardware_.barrier == nullptr))
      continue;
    b.SetInsertPoint(call);
    if (primitive == Primitive::Barrier) {
      hardware_.barrier(b, is_checked);
    } else if (primitive == Primitive::WorkDim) {
      call->replaceAllUsesWith(work_dim);
    } else {
      call->replaceAllUsesWith(answer_by_dimension(
          b, *primitive, *call, [&](unsigned d) { return dimensions[d].answer(*primitive); }));
    }
    call->eraseFromParent();
  }
}

Spread::Seeds Thread::positions() const {
  Spread::Seeds seeds;
  for (CallInst* call : markers_of(function_))
    if (const unsigned number = marker_number(*call); number < group_markers)
      seeds.emplace_back(call, 1U << number);
  return seeds;
}

void Thread::narrow(Instruction& position, const ConstantRange& range) {
  auto& call = cast<CallInst>(position);
  call.setArgOperand(1, ConstantInt::getTrue(call.getContext()));
  call.removeRetAttr(Attribute::Range);
  call.addRangeRetAttr(range);
}

Instruction* Thread::add_prologue() const {
  BasicBlock& entry = function_.getEntryBlock();
  const SmallVector<AllocaInst*> variables = all_of_kind<AllocaInst>(function_);
  entry.splitBasicBlock(entry.begin());
  for (AllocaInst* variable : variables)
    variable->moveBefore(entry.getTerminator()->getIterator());
  return entry.getTerminator();
}

void Thread::place(const Mapping& mapping) {
  // The markers' bounds hold only behind the guard, so all that was there goes behind it.
  IRBuilder<> b(add_prologue());
  BasicBlock* body = b.GetInsertBlock()->getSingleSuccessor();

  abi::Extent tile{};
  for (const unsigned d : seq(3U))
    tile[d] = mapping.block[d] * mapping.items[d];
  Value* exists = b.getTrue();
  const std::array<Value*, 3> blocks = block_ids(b, tile, exists);

  std::array<Value*, 3> positions{};
  for (const unsigned d : seq(3U)) {
    Value* thread = read_register(b, ThreadId, d, mapping.block[d]);
    Value* threads = block_size(b, d, mapping.block);
    Value* items = b.getInt32(mapping.items[d]);
    Value* first = mapping.is_adjacent[d] ? b.CreateNUWMul(thread, items) : thread;
    if (!abi_.uses_groups)
      first = advance(b, b.CreateZExt(first, id_type()), blocks[d], b.CreateNUWMul(threads, items));
    positions[d] = mapping.items[d] == 1
                       ? first
                       : advance(b, first, copy_number(b, d),
                                 mapping.is_adjacent[d] ? b.getInt32(1) : threads);
    const uint64_t size = variant_.global_size[d];
    if (abi_.uses_groups || (size != 0 && tile[d] != 0 && size % tile[d] == 0))
      continue;
    const bool has_whole_threads = mapping.is_adjacent[d] && size % mapping.items[d] == 0;
    exists = b.CreateAnd(
        b.CreateICmpULT(has_whole_threads ? first : positions[d], global_size(b, d)), exists);
  }

  // A smaller group takes the block's first threads, so that its sub-groups are still warps.
  if (abi_.uses_groups && !has_uniform_groups() && !hardware_.splits_launches) {
    std::array<Value*, 3> sizes{};
    Value* is_smaller = b.getFalse();
    Value* plain = PoisonValue::get(FixedVectorType::get(b.getInt32Ty(), 3));
    for (const unsigned d : seq(3U)) {
      sizes[d] = local_size(b, d, blocks[d]);
      is_smaller = b.CreateOr(b.CreateICmpNE(sizes[d], block_size(b, d, group_)), is_smaller);
      plain = b.CreateInsertElement(plain, positions[d], d);
    }
    const auto renumber = [&] {
      Value* number = linear_id(b);
      Value* ids = plain;
      for (const unsigned d : seq(2U)) {
        ids = b.CreateInsertElement(ids, b.CreateURem(number, sizes[d]), d);
        number = b.CreateUDiv(number, sizes[d]);
      }
      return b.CreateInsertElement(ids, number, 2);
    };
    Value* ids = value_if(b, is_smaller, renumber, plain);
    for (const unsigned d : seq(3U))
      positions[d] = b.CreateExtractElement(ids, d);
    exists = b.CreateAnd(b.CreateICmpULT(positions[2], sizes[2]), exists);
  }

  for (CallInst* call : markers_of(function_)) {
    const unsigned number = marker_number(*call);
    replace(*call, number < group_markers ? positions[number] : blocks[number - group_markers]);
  }

  BasicBlock* done = BasicBlock::Create(b.getContext(), "", &function_);
  for (ReturnInst* exit : all_of_kind<ReturnInst>(function_))
    ReplaceInstWithInst(exit, BranchInst::Create(done));
  ReturnInst::Create(b.getContext(), done);
  ReplaceInstWithInst(&*b.GetInsertPoint(), exists == b.getTrue()
                                                ? BranchInst::Create(body)
                                                : BranchInst::Create(body, done, exists));
}

Value* Thread::linear_id(IRBuilder<>& b) const {
  Value* number = read_register(b, ThreadId, 2, group_[2]);
  for (const unsigned d : {1, 0})
    number = advance(b, read_register(b, ThreadId, d, group_[d]), number, block_size(b, d, group_));
  return number;
}

SmallVector<uint32_t> Thread::parameter_offsets() const {
  SmallVector<uint32_t> offsets;
  for (const abi::Argument& argument : abi_.arguments)
    offsets.push_back(argument.offset);
  for (const abi::Binding& binding : abi_.bindings)
    if (binding.resource != abi::Resource::Argument)
      offsets.push_back(binding.offset);
  return offsets;
}

} // namespace tenon::compiler::gpu
