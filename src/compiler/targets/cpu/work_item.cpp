#include "compiler/targets/cpu/work_item.h"

#include "abi/cpu_entry.h"
#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr auto local_space = number_of(abi::AddressSpace::Local);
constexpr auto constant_space = number_of(abi::AddressSpace::Constant);

struct Parameter {
  Type* type;
  StringRef name;
  uint64_t least = 0;
  uint64_t limit = 0; // Exclusive; 0 for any value.
};

SmallVector<Parameter> implicit_parameters(LLVMContext& context, const abi::KernelAbi& abi,
                                           const abi::Variant& variant) {
  Type* word = Type::getInt32Ty(context);
  Type* id = variant.small_ids ? word : Type::getInt64Ty(context);
  const uint64_t ids = variant.small_ids ? abi::small_id_limit : 0;
  const uint64_t sizes = variant.small_ids ? ids + 1 : 0;
  const uint64_t items = abi.uses_groups ? abi::cpu_max_group_size : abi::small_id_limit;
  const auto pointer = [&](unsigned space) { return PointerType::get(context, space); };

  SmallVector<Parameter> parameters;
  for (const Parameter& each :
       {Parameter{word, "position", 0, items}, Parameter{id, "origin", 0, ids},
        Parameter{id, "group_id", 0, ids}, Parameter{word, "group_size", 1, items + 1},
        Parameter{word, "enqueued_size", 1, items + 1}, Parameter{id, "global_size", 1, sizes},
        Parameter{id, "global_offset", 0, ids}, Parameter{id, "group_count", 1, sizes}})
    parameters.append(3, each);
  parameters.append({{word, "dimensions", 1, 4},
                     {pointer(local_space), "local"},
                     {pointer(0), "private"},
                     {pointer(interleaved_space), "interleaved"},
                     {word, "lane", 0, max_width},
                     {pointer(0), "shared_in"},
                     {pointer(0), "shared_out"}});
  return parameters;
}

class WorkItemQueries {
public:
  WorkItemQueries(Function& item, const GroupLayout& group)
      : item_(item), group_(group), b_(item.getContext()) {}

  Value* answer(Primitive primitive, CallInst& call) {
    b_.SetInsertPoint(&call);
    if (primitive == Primitive::WorkDim)
      return implicit(item_, Implicit::Dimensions);
    return answer_by_dimension(b_, primitive, call,
                               [&](unsigned d) { return in_dimension(primitive, d); });
  }

  Value* answer(SubGroupPrimitive primitive, CallInst& call, uint32_t sub_group_size) {
    b_.SetInsertPoint(&call);
    Value* place = implicit(item_, Implicit::Position);
    if (!group_.is_flat) {
      place = local_id(2);
      for (const unsigned dimension : {1, 0})
        place = b_.CreateAdd(
            b_.CreateMul(place, in_dimension(Primitive::LocalSize, dimension), "", true, true),
            local_id(dimension), "", true, true);
    }
    Value* lane = group_.lock_step != 0 ? implicit(item_, Implicit::Lane)
                                        : b_.CreateAnd(place, sub_group_size - 1);
    // The difference shows the vectoriser that all lanes agree.
    return primitive == SubGroupPrimitive::Lane
               ? lane
               : b_.CreateLShr(b_.CreateNUWSub(place, lane), Log2_32(sub_group_size));
  }

private:
  Value* in_dimension(Primitive primitive, unsigned dimension) {
    const auto parameter = [&](Implicit which) { return implicit(item_, which, dimension); };
    switch (primitive) {
    case Primitive::GlobalSize:
      return parameter(Implicit::GlobalSize);
    case Primitive::GlobalOffset:
      return parameter(Implicit::GlobalOffset);
    case Primitive::NumGroups:
      return parameter(Implicit::GroupCount);
    case Primitive::GroupId:
      if (!is_fused(dimension))
        return parameter(Implicit::GroupId);
      return advance(parameter(Implicit::GroupId),
                     b_.CreateUDiv(parameter(Implicit::Position), b_.getInt32(group_.size[0])));
    case Primitive::LocalId:
      return local_id(dimension);
    case Primitive::GlobalId:
      return advance(parameter(Implicit::Origin),
                     is_fused(dimension) ? parameter(Implicit::Position) : local_id(dimension));
    default:
      if (group_.is_known())
        return b_.getInt32(group_.size[dimension]);
      return parameter(primitive == Primitive::LocalSize ? Implicit::GroupSize
                                                         : Implicit::EnqueuedSize);
    }
  }

  bool is_fused(unsigned dimension) const { return group_.is_fused && dimension == 0; }

  Value* advance(Value* id, Value* steps) {
    return b_.CreateAdd(id, b_.CreateZExt(steps, id->getType()), "", /*HasNUW=*/true,
                        /*HasNSW=*/id->getType()->isIntegerTy(32));
  }

  Value* local_id(unsigned dimension) {
    if (group_.size[dimension] == 1)
      return b_.getInt32(0);
    if (is_fused(dimension))
      return b_.CreateURem(implicit(item_, Implicit::Position), b_.getInt32(group_.size[0]));
    if (!group_.is_flat)
      return implicit(item_, Implicit::Position, dimension);
    Value* id = implicit(item_, Implicit::Position);
    for (const unsigned earlier : seq(dimension))
      id = b_.CreateUDiv(id, in_dimension(Primitive::LocalSize, earlier));
    const bool is_last =
        all_of(drop_begin(group_.size, dimension + 1), [](uint64_t size) { return size == 1; });
    return is_last ? id : b_.CreateURem(id, in_dimension(Primitive::LocalSize, dimension));
  }

  Function& item_;
  const GroupLayout& group_;
  IRBuilder<> b_;
};

Function& declare_item(Function& kernel, const abi::KernelAbi& abi, const abi::Variant& variant,
                       const GroupLayout& group) {
  LLVMContext& context = kernel.getContext();
  SmallVector<Parameter> parameters;
  for (const Argument& argument : kernel.args())
    parameters.push_back(
        {argument.hasByValAttr() ? PointerType::get(context, constant_space) : argument.getType(),
         argument.getName()});
  append_range(parameters, implicit_parameters(context, abi, variant));
  for (const unsigned dimension : seq(3U))
    if (const uint64_t size = dimension == 0 ? group.row_length() : group.size[dimension])
      parameters[kernel.arg_size() + dimension].limit = size;

  const auto types = map_to_vector(parameters, [](const Parameter& each) { return each.type; });
  Function& item = *Function::Create(FunctionType::get(Type::getVoidTy(context), types, false),
                                     Function::InternalLinkage, "tenon.item", kernel.getParent());
  item.addFnAttrs(AttrBuilder(context, kernel.getAttributes().getFnAttrs()));
  item.removeFnAttr(Attribute::Memory);
  for (const auto [argument, parameter] : zip_equal(item.args(), parameters)) {
    argument.setName(parameter.name);
    if (!parameter.type->isPointerTy())
      argument.addAttr(Attribute::NoUndef);
    if (parameter.limit != 0)
      argument.addAttr(
          Attribute::get(context, Attribute::Range,
                         ConstantRange(APInt(32, parameter.least), APInt(32, parameter.limit))));
  }
  return item;
}

// What the kernel's parameter becomes: a copy of a struct, a constant, or the item's parameter.
Value* bind_parameter(const Argument& old, Argument& parameter, const abi::Variant& variant) {
  Function& item = *parameter.getParent();
  const DataLayout& layout = item.getDataLayout();
  if (old.hasByValAttr()) {
    IRBuilder<> b(&item.getEntryBlock(), item.getEntryBlock().begin());
    const Align alignment = old.getParamAlign().valueOrOne();
    const uint64_t size = layout.getTypeAllocSize(old.getParamByValType());
    AllocaInst* copy = b.CreateAlloca(old.getParamByValType());
    copy->setAlignment(alignment);
    parameter.addAttr(Attribute::getWithDereferenceableBytes(item.getContext(), size));
    parameter.addAttr(Attribute::getWithAlignment(item.getContext(), alignment));
    b.CreateMemCpy(copy, alignment, &parameter, alignment, size);
    return copy;
  }
  Value* fixed = fixed_value(old, variant);
  return fixed != nullptr ? fixed : &parameter;
}

// GPU programs use it to steer register allocation, and nothing can observe it.
void drop_private_volatile(Instruction& access) {
  if (auto* load = dyn_cast<LoadInst>(&access);
      load != nullptr && load->getPointerAddressSpace() == 0)
    load->setVolatile(false);
  if (auto* store = dyn_cast<StoreInst>(&access);
      store != nullptr && store->getPointerAddressSpace() == 0)
    store->setVolatile(false);
}

} // namespace

Function& make_work_item(Function& kernel, const abi::KernelAbi& abi, const abi::Variant& variant,
                         const GroupLayout& group) {
  Function& item = declare_item(kernel, abi, variant, group);
  item.splice(item.begin(), &kernel);
  for (Argument& old : kernel.args()) {
    Argument& parameter = *item.getArg(old.getArgNo());
    old.replaceAllUsesWith(bind_parameter(old, parameter, variant));
    if (old.getArgNo() >= abi.arguments.size())
      continue;
    const abi::Argument& argument = abi.arguments[old.getArgNo()];
    if (argument.kind == abi::ArgumentKind::Local || (argument.is_bound() && variant.no_alias))
      parameter.addAttr(Attribute::get(item.getContext(), distinct_attribute));
  }
  kernel.eraseFromParent();

  drop_hints(item);
  WorkItemQueries queries(item, group);
  for (Instruction& instruction : make_early_inc_range(instructions(item))) {
    drop_private_volatile(instruction);
    const std::optional<Primitive> primitive = primitive_called_by(instruction);
    const std::optional<SubGroupPrimitive> of_sub_group =
        sub_group_primitive_called_by(instruction);
    Value* answer = nullptr;
    if (primitive && primitive != Primitive::Barrier)
      answer = queries.answer(*primitive, cast<CallInst>(instruction));
    else if (of_sub_group && *of_sub_group <= SubGroupPrimitive::Lane)
      answer = queries.answer(*of_sub_group, cast<CallInst>(instruction), abi.sub_group_size);
    else if (of_sub_group == SubGroupPrimitive::Reduce &&
             cast<ConstantInt>(instruction.getOperand(2))->uge(abi.sub_group_size))
      instruction.setOperand(
          2, ConstantInt::get(Type::getInt32Ty(item.getContext()), whole_sub_group));
    if (answer != nullptr)
      replace(instruction, answer);
  }
  return item;
}

} // namespace tenon::compiler::cpu
