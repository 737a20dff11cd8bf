// A check is one unsigned comparison of an access's offset with a limit that is known at the
// kernel's entry. The access keeps its own address, so it vectorises as it would unchecked.
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir.h"
#include "compiler/passes/checker.h"
#include "compiler/passes/loop_stops.h"
#include "compiler/passes/parameters.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// The offsets at which `size` bytes fit into `room` are those below this.
Value* limit_for(IRBuilder<>& builder, Value* room, Value* size) {
  return builder.CreateBinaryIntrinsic(Intrinsic::usub_sat,
                                       builder.CreateAdd(room, builder.getInt64(1)), size);
}

Measure room_for(const Access& access) {
  return access.kind == abi::AccessKind::Read ? Measure::Bytes : Measure::WritableBytes;
}

bool is_true(const Value* condition) {
  const auto* constant = dyn_cast<ConstantInt>(condition);
  return constant != nullptr && constant->isOne();
}

class BoundsChecks {
public:
  explicit BoundsChecks(Checker& checker)
      : checker_(checker), stop_flags_(give_search_loops_a_stop(checker)),
        builder_(checker.function.getContext()),
        likely_(MDBuilder(builder_.getContext()).createLikelyBranchWeights()),
        unlikely_(MDBuilder(builder_.getContext()).createUnlikelyBranchWeights()) {}

  // The instruction ends up inside one branch for each of its accesses that may fail.
  void guard(Instruction& instruction) {
    for (const Access& access : accesses_of(instruction)) {
      builder_.SetInsertPoint(&instruction);
      if (checker_.origins.is_traceable(access.pointer()))
        guard_traced(access);
      else
        guard_untraced(access);
    }
  }

private:
  // With a size, the limit for an access of that size; without, the measure itself.
  Origins::Property& property(Measure measure, ConstantInt* size = nullptr) {
    const auto of_origin = [this, measure, size](Value* origin) -> Value* {
      Value* room = checker_.objects.measure(origin, measure);
      if (size == nullptr)
        return room;
      if (const auto* fixed = dyn_cast<ConstantInt>(room))
        return builder_.getInt((fixed->getValue() + 1).usub_sat(size->getValue()));
      return limit_for(checker_.objects.at_entry(), room, size);
    };
    return properties_.try_emplace({measure, size}, builder_.getInt64Ty(), of_origin).first->second;
  }

  Value* limit_of(Value& pointer, Measure room, Value* size) {
    auto* fixed_size = dyn_cast<ConstantInt>(size);
    Value* known = checker_.origins.property_of(pointer, property(room, fixed_size));
    return fixed_size != nullptr ? known : limit_for(builder_, known, size);
  }

  void guard_traced(const Access& access) {
    Value& pointer = access.pointer();
    Value* size = access.size(builder_);
    Value* offset = checker_.origins.offset_of(pointer);
    if (Value* lead = checker_.origins.property_of(pointer, lead_); lead != builder_.getInt64(0))
      offset = builder_.CreateAdd(offset, lead);
    Value* fits = builder_.CreateICmpULT(offset, limit_of(pointer, room_for(access), size));
    if (is_true(fits))
      return;
    builder_.SetInsertPoint(perform_if(*access.instruction, fits));
    checker_.call_reporting(
        builder_, builder_.getVoidTy(), "report_access", Checker::Check::Bounds, access.kind,
        checker_.description_of_origin_of(pointer),
        {offset, size, checker_.origins.property_of(pointer, property(Measure::Bytes))});
  }

  void guard_untraced(const Access& access) {
    Value& pointer = access.pointer();
    Value* size = access.size(builder_);
    Value* fits_one = builder_.getFalse();
    for (Value* origin : checker_.objects.reachable_from(space_of(pointer)))
      fits_one = builder_.CreateOr(
          builder_.CreateICmpULT(checker_.objects.distance(builder_, *origin, pointer),
                                 limit_of(*origin, room_for(access), size)),
          fits_one);
    const auto look_up = [&] {
      Value* table = &parameter_for(checker_.function, checker_.kernel, abi::Resource::Metadata);
      return builder_.CreateIsNotNull(checker_.call_reporting(
          builder_, builder_.getInt32Ty(), "look_up_access", Checker::Check::Bounds, access.kind,
          nullptr, {table, builder_.CreatePtrToInt(&pointer, builder_.getInt64Ty()), size}));
    };
    perform_if(*access.instruction, value_if(builder_, builder_.CreateNot(fits_one), look_up,
                                             builder_.getTrue(), unlikely_));
  }

  // Returns the end of the block that runs instead.
  Instruction* perform_if(Instruction& instruction, Value* condition) {
    Instruction* allowed = nullptr;
    Instruction* refused = nullptr;
    SplitBlockAndInsertIfThenElse(condition, instruction.getIterator(), &allowed, &refused,
                                  likely_);
    if (!instruction.use_empty()) {
      PHINode* result = IRBuilder<>(&instruction).CreatePHI(instruction.getType(), 2);
      instruction.replaceAllUsesWith(result);
      result->addIncoming(&instruction, allowed->getParent());
      result->addIncoming(result_when_refused(instruction, *refused), refused->getParent());
    }
    for (Value* flag : stop_flags_.lookup(&instruction))
      IRBuilder<>(refused).CreateStore(builder_.getTrue(), flag);
    instruction.moveBefore(allowed->getIterator());
    return refused;
  }

  // A refused exchange seems to succeed, so that a loop around it ends.
  static Value* result_when_refused(Instruction& instruction, Instruction& place) {
    Value* zeros = Constant::getNullValue(instruction.getType());
    auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
    if (exchange == nullptr)
      return zeros;
    IRBuilder<> builder(&place);
    return builder.CreateInsertValue(builder.CreateInsertValue(zeros, builder.getTrue(), 1),
                                     exchange->getCompareOperand(), 0);
  }

  Checker& checker_;
  StopFlags stop_flags_;
  IRBuilder<> builder_;
  MDNode* likely_;
  MDNode* unlikely_;
  std::map<std::pair<Measure, ConstantInt*>, Origins::Property> properties_;
  Origins::Property lead_{builder_.getInt64Ty(),
                          [this](Value* origin) { return checker_.objects.lead_of(origin); }};
};

} // namespace

void check_bounds(Checker& checker, ArrayRef<Instruction*> accesses) {
  BoundsChecks checks(checker);
  // Splitting a block moves what follows the cut, so long blocks are cut short first.
  constexpr size_t longest_run = 64;
  for (size_t index = accesses.size(); index-- > 0;)
    if (index % longest_run == longest_run - 1)
      accesses[index]->getParent()->splitBasicBlock(accesses[index]);
  for (Instruction* instruction : accesses)
    checks.guard(*instruction);
}

} // namespace tenon::compiler
