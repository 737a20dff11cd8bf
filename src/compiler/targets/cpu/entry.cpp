#include "compiler/targets/cpu/entry.h"

#include <llvm/IR/MDBuilder.h>

#include "abi/cpu_entry.h"
#include "compiler/ir.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// More regions than this hang from one hub. In a chain, the back end would look at all the earlier
// ones for each loop.
constexpr size_t max_chained_regions = 16;

using Xyz = std::array<Value*, 3>;

class EntryBuilder {
public:
  EntryBuilder(const abi::KernelAbi& abi, const EntryPlan& plan)
      : abi_(abi), plan_(plan), item_(*plan.signature), b_(item_.getContext()),
        arguments_(item_.arg_size()) {}

  Function& build() {
    Type* pointer = b_.getPtrTy();
    Type* constant = b_.getPtrTy(number_of(abi::AddressSpace::Constant));
    Type* local = implicit(item_, Implicit::LocalMemory)->getType();
    entry_ = Function::Create(
        FunctionType::get(b_.getVoidTy(),
                          {constant, constant, local, pointer, b_.getInt64Ty(), b_.getInt64Ty()},
                          false),
        Function::ExternalLinkage, entry_name, const_cast<Module*>(item_.getParent()));
    entry_->addFnAttrs(AttrBuilder(b_.getContext(), item_.getAttributes().getFnAttrs()));
    entry_->setDSOLocal(true);
    b_.SetInsertPoint(new_block("entry"));
    if (plan_.scope != nullptr) {
      entry_->setSubprogram(plan_.scope);
      entry_->addFnAttr("frame-pointer", "all");
      b_.SetCurrentDebugLocation(DILocation::get(b_.getContext(), 0, 0, plan_.scope));
    }
    for (const Implicit side : {Implicit::SharedIn, Implicit::SharedOut}) {
      AllocaInst* state = b_.CreateAlloca(ArrayType::get(b_.getInt8Ty(), plan_.shared_bytes));
      state->setAlignment(Align(abi::base_alignment));
      set(side, state);
    }
    load_arguments();
    for_each_group();
    b_.CreateRetVoid();

    for (CallInst* call : calls_) {
      InlineFunctionInfo info;
      InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false);
    }
    return *entry_;
  }

private:
  BasicBlock* new_block(const Twine& name) {
    return BasicBlock::Create(b_.getContext(), name, entry_);
  }

  Value* get(Implicit which, unsigned dimension = 0) const {
    return arguments_[implicit_index(item_, which, dimension)];
  }

  void set(Implicit which, Value* value, unsigned dimension = 0) {
    Type* type = implicit(item_, which, dimension)->getType();
    arguments_[implicit_index(item_, which, dimension)] =
        type->isPointerTy() ? b_.CreateAddrSpaceCast(value, type) : b_.CreateTrunc(value, type);
  }

  void load_arguments() {
    const auto field = [&](uint32_t offset) {
      return b_.CreateInBoundsPtrAdd(entry_->getArg(0), b_.getInt64(offset));
    };
    unsigned index = 0;
    for (const abi::Argument& argument : abi_.arguments) {
      Type* type = item_.getArg(index)->getType();
      Value* value = field(argument.offset);
      if (argument.kind == abi::ArgumentKind::Local)
        value = b_.CreateInBoundsPtrAdd(entry_->getArg(2), b_.CreateLoad(b_.getInt64Ty(), value));
      else if (argument.kind != abi::ArgumentKind::Value || !type->isPointerTy())
        value = b_.CreateAlignedLoad(type, value, Align(1));
      arguments_[index++] = value;
    }
    for (const abi::Binding& binding : abi_.bindings) {
      if (binding.resource == abi::Resource::Argument)
        continue;
      arguments_[index] = b_.CreateLoad(item_.getArg(index)->getType(), field(binding.offset));
      ++index;
    }
    set(Implicit::LocalMemory, entry_->getArg(2));
  }

  Value* range_field(size_t offset) {
    return b_.CreateLoad(b_.getInt64Ty(),
                         b_.CreateInBoundsPtrAdd(entry_->getArg(1), b_.getInt64(offset)));
  }

  Xyz range_extent(size_t offset) {
    return {range_field(offset), range_field(offset + 8), range_field(offset + 16)};
  }

  // The body runs at least once.
  void loop(Value* start, Value* end, unsigned step, const Twine& name,
            function_ref<void(Value*)> body) {
    const auto* last = dyn_cast<ConstantInt>(end);
    if (last != nullptr && last->getZExtValue() <= step)
      return body(start);
    loop(start, end, name, [&](Value* counter) {
      body(counter);
      return ConstantInt::get(start->getType(), step);
    });
  }

  // Here the body returns its step.
  void loop(Value* start, Value* end, const Twine& name, function_ref<Value*(Value*)> body) {
    BasicBlock* before = b_.GetInsertBlock();
    BasicBlock* top = new_block(name);
    b_.CreateBr(top);
    b_.SetInsertPoint(top);
    PHINode* counter = b_.CreatePHI(start->getType(), 2, name);
    counter->addIncoming(start, before);
    Value* next = b_.CreateAdd(counter, body(counter), "", true, true);
    counter->addIncoming(next, b_.GetInsertBlock());
    BasicBlock* after = new_block(name + ".done");
    b_.CreateCondBr(b_.CreateICmpSLT(next, end), top, after);
    b_.SetInsertPoint(after);
  }

  void for_each_group() {
    const Xyz global_size = range_extent(offsetof(abi::CpuRange, global_size));
    const Xyz offset = range_extent(offsetof(abi::CpuRange, global_offset));
    const Xyz count = range_extent(offsetof(abi::CpuRange, group_count));
    Xyz size = range_extent(offsetof(abi::CpuRange, group_size));
    set(Implicit::Dimensions, range_field(offsetof(abi::CpuRange, dimensions)));

    std::array<AllocaInst*, 3> ids{};
    Value* rest = entry_->getArg(4);
    for (const unsigned dimension : seq(3U)) {
      if (plan_.group.is_known())
        size[dimension] = b_.getInt64(plan_.group.size[dimension]);
      set(Implicit::GlobalSize, global_size[dimension], dimension);
      set(Implicit::GlobalOffset, offset[dimension], dimension);
      set(Implicit::GroupCount, count[dimension], dimension);
      set(Implicit::EnqueuedSize, size[dimension], dimension);
      ids[dimension] = b_.CreateAlloca(b_.getInt64Ty());
      b_.CreateStore(dimension == 2 ? rest : b_.CreateURem(rest, count[dimension]), ids[dimension]);
      rest = b_.CreateUDiv(rest, count[dimension]);
    }

    loop(b_.getInt64(0), entry_->getArg(5), "group", [&](Value* done) {
      Value* taken = b_.getInt64(1);
      if (plan_.group.is_fused)
        taken = least(least(b_.CreateSub(entry_->getArg(5), done),
                            b_.CreateSub(count[0], b_.CreateLoad(b_.getInt64Ty(), ids[0]))),
                      b_.getInt64(abi::cpu_max_group_size / plan_.group.size[0]));
      Value* carry = taken;
      for (const unsigned dimension : seq(3U)) {
        Value* id = b_.CreateLoad(b_.getInt64Ty(), ids[dimension]);
        Value* start = b_.CreateMul(id, size[dimension]);
        set(Implicit::GroupId, id, dimension);
        set(Implicit::Origin, b_.CreateAdd(offset[dimension], start), dimension);
        set(Implicit::GroupSize,
            plan_.group.is_known()
                ? size[dimension]
                : least(size[dimension], b_.CreateSub(global_size[dimension], start)),
            dimension);
        Value* next = b_.CreateAdd(id, carry);
        Value* wraps = b_.CreateICmpEQ(next, count[dimension]);
        b_.CreateStore(b_.CreateSelect(wraps, b_.getInt64(0), next), ids[dimension]);
        carry = b_.CreateZExt(wraps, b_.getInt64Ty());
      }
      extent_ = row_extent(b_.CreateTrunc(taken, b_.getInt32Ty()));
      run_regions();
      return taken;
    });
  }

  Value* least(Value* first, Value* second) {
    return b_.CreateBinaryIntrinsic(Intrinsic::umin, first, second);
  }

  void run_regions() {
    if (plan_.regions.size() == 1) {
      for_each_row(plan_.regions.front());
      return;
    }
    SmallVector<BasicBlock*> starts{new_block("group_done")};
    for (const size_t index : seq(plan_.regions.size()))
      starts.push_back(new_block("region" + Twine(index + 1)));
    const Align alignment(abi::base_alignment);
    b_.CreateMemSet(get(Implicit::SharedOut), b_.getInt8(0), plan_.shared_bytes, alignment);
    const auto jump_among = [&](ArrayRef<unsigned> numbers) {
      SwitchInst* jump = b_.CreateSwitch(b_.CreateLoad(b_.getInt32Ty(), get(Implicit::SharedOut)),
                                         starts[numbers.empty() ? 0 : numbers.front()]);
      for (const unsigned number : drop_begin(numbers, numbers.empty() ? 0 : 1))
        jump->addCase(b_.getInt32(number), starts[number]);
    };
    BasicBlock* hub =
        plan_.regions.size() > max_chained_regions ? new_block("next_region") : nullptr;
    b_.CreateStore(b_.getInt32(1), get(Implicit::SharedOut));
    b_.CreateBr(hub != nullptr ? hub : starts[1]);
    if (hub != nullptr) {
      b_.SetInsertPoint(hub);
      jump_among(to_vector(seq<unsigned>(starts.size())));
    }

    for (const auto [index, region] : enumerate(plan_.regions)) {
      b_.SetInsertPoint(starts[index + 1]);
      b_.CreateMemCpy(get(Implicit::SharedIn), alignment, get(Implicit::SharedOut), alignment,
                      plan_.shared_bytes);
      b_.CreateStore(b_.getInt32(0), get(Implicit::SharedOut));
      for_each_row(region);
      if (hub != nullptr)
        b_.CreateBr(hub);
      else
        jump_among(region.successors);
    }
    b_.SetInsertPoint(starts[0]);
  }

  // The group's size in the order of its loops: along rows, across them, and the rest.
  Xyz row_extent(Value* groups) {
    Xyz extent{b_.CreateNUWMul(get(Implicit::GroupSize, 0), groups), get(Implicit::GroupSize, 1),
               get(Implicit::GroupSize, 2)};
    std::swap(extent[0], extent[plan_.group.lane_dimension]);
    if (plan_.group.is_flat)
      extent = {b_.CreateNUWMul(b_.CreateNUWMul(extent[0], extent[1]), extent[2]), b_.getInt32(1),
                b_.getInt32(1)};
    return extent;
  }

  void enter_row(Value* y) {
    const uint32_t width = plan_.width.total();
    Value* padded = b_.CreateAnd(b_.CreateNUWAdd(extent_[0], b_.getInt32(width - 1)), -width);
    set(Implicit::Position, y, 1);
    row_start_ = b_.CreateNUWMul(
        b_.CreateNUWAdd(b_.CreateNUWMul(get(Implicit::Position, 2), extent_[1]), y), padded);
  }

  void for_each_row(const RegionCode& region) {
    loop(b_.getInt32(0), extent_[2], 1, "z", [&](Value* z) {
      loop(b_.getInt32(0), extent_[1], region.rows, "y", [&](Value* y) {
        set(Implicit::Position, z, 2);
        enter_row(y);
        Value* end = extent_[0];
        if (region.row_limit != nullptr)
          end = least(end, call(*region.row_limit, b_.getInt32(0)));
        loop(b_.getInt32(0), end, region.step, "x", [&](Value* x) { run_step(region, x, y); });
      });
    });
  }

  // Whether `count` more from `start` lie inside the group, in one of extent_'s dimensions.
  Value* fits(Value* start, unsigned count, unsigned dimension) {
    const auto* size = dyn_cast<ConstantInt>(extent_[dimension]);
    if (count == 1 || (size != nullptr && size->getZExtValue() % count == 0))
      return b_.getTrue();
    return b_.CreateICmpSLE(b_.CreateNSWAdd(start, b_.getInt32(count)), extent_[dimension]);
  }

  // Covers as many of those as do, `step` at a time.
  void cover(Value* start, unsigned count, unsigned step, unsigned dimension,
             function_ref<void(Value*)> body) {
    if (count == step)
      return body(start);
    Value* end = b_.CreateNSWAdd(start, b_.getInt32(count));
    loop(start, least(end, extent_[dimension]), step, "part", body);
  }

  void run_step(const RegionCode& region, Value* x, Value* y) {
    if (region.rest.function == nullptr || region.whole.function == nullptr) {
      call(*(region.rest.function == nullptr ? region.whole : region.rest).function, x);
      return;
    }
    BasicBlock* whole = new_block("whole");
    BasicBlock* rest = new_block("rest");
    BasicBlock* done = new_block("step_done");
    MDNode* likely = MDBuilder(b_.getContext()).createBranchWeights(16, 1);
    Value* has_rows = fits(y, region.rows, 1);
    b_.CreateCondBr(b_.CreateAnd(fits(x, region.step, 0), has_rows), whole, rest, likely);
    b_.SetInsertPoint(whole);
    b_.CreateCondBr(call(*region.whole.function, x), done, rest, likely);
    b_.SetInsertPoint(rest);
    cover(y, region.rows, 1, 1, [&](Value* row) {
      enter_row(row);
      cover(x, region.step, region.rest_step, 0,
            [&](Value* start) { call(*region.rest.function, start); });
    });
    b_.CreateBr(done);
    b_.SetInsertPoint(done);
  }

  // Without barriers, every block of work-items reuses the same private memory.
  Value* call(Function& function, Value* x) {
    Value* lane = b_.CreateAnd(x, plan_.width.total() - 1);
    Value* block = entry_->getArg(3);
    if (plan_.regions.size() > 1) {
      Value* first_item = b_.CreateNUWAdd(row_start_, b_.CreateAnd(x, -plan_.width.total()));
      block = b_.CreatePtrAdd(block, b_.CreateNUWMul(b_.CreateZExt(first_item, b_.getInt64Ty()),
                                                     b_.getInt64(plan_.private_bytes)));
    }
    set(Implicit::Position, x);
    set(Implicit::Lane, lane);
    set(Implicit::PrivateBlock, block);
    set(Implicit::InterleavedBlock, block);
    SmallVector<Value*> arguments = arguments_;
    if (function.arg_size() > arguments.size())
      arguments.push_back(b_.CreateNSWSub(extent_[0], x));
    return calls_.emplace_back(b_.CreateCall(&function, arguments));
  }

  const abi::KernelAbi& abi_;
  const EntryPlan& plan_;
  const Function& item_;
  IRBuilder<> b_;
  Function* entry_ = nullptr;
  SmallVector<Value*> arguments_;
  Xyz extent_{};               // From row_extent.
  Value* row_start_ = nullptr; // Counting the padding after each row.
  SmallVector<CallInst*> calls_;
};

} // namespace

Function& build_entry(const abi::KernelAbi& abi, const EntryPlan& plan) {
  return EntryBuilder(abi, plan).build();
}

} // namespace tenon::compiler::cpu
