#include "compiler/targets/visa/emit.h"

#include "compiler/ir.h"
#include "compiler/primitives.h"
#include "compiler/targets/visa/messages.h"
#include "formats/visa/launch.h"

namespace tenon::compiler::visa {

using namespace llvm;
using namespace PatternMatch;
using code::Modifier;
using code::Opcode;
using enum code::Type;

namespace {

constexpr uint32_t keep_denormals = 0x4c0; // In cr0: of halves, floats and doubles.
// In instructions. The machine has few predicates, and ids must not come round within this.
constexpr unsigned max_predicate_life = 128;
constexpr size_t max_file_name = 255;

// How an operation reads its sources.
enum class Reading : uint8_t {
  Stored, // Its result's low bits depend only on theirs.
  Signed,
  Unsigned,
};

struct Selection {
  unsigned from; // An LLVM opcode or intrinsic.
  Opcode opcode;
  Reading reading = Reading::Stored;
  Modifier last_modifier = Modifier::None;
};

constexpr auto operator_selections = std::to_array<Selection>({
    {Instruction::Add, Opcode::Add},
    {Instruction::Sub, Opcode::Add, Reading::Stored, Modifier::Negate},
    {Instruction::Mul, Opcode::Mul, Reading::Signed},
    {Instruction::SDiv, Opcode::Div, Reading::Signed},
    {Instruction::UDiv, Opcode::Div, Reading::Unsigned},
    {Instruction::SRem, Opcode::Mod, Reading::Signed},
    {Instruction::URem, Opcode::Mod, Reading::Unsigned},
    {Instruction::And, Opcode::And},
    {Instruction::Or, Opcode::Or},
    {Instruction::Xor, Opcode::Xor},
    {Instruction::Shl, Opcode::Shl},
    {Instruction::AShr, Opcode::Asr, Reading::Signed},
    {Instruction::LShr, Opcode::Shr, Reading::Unsigned},
    {Instruction::FAdd, Opcode::Add},
    {Instruction::FSub, Opcode::Add, Reading::Stored, Modifier::Negate},
    {Instruction::FMul, Opcode::Mul},
    {Instruction::FDiv, Opcode::Divm},
    {Instruction::FNeg, Opcode::Mov, Reading::Stored, Modifier::Negate},
    {Instruction::SExt, Opcode::Mov, Reading::Signed},
    {Instruction::ZExt, Opcode::Mov, Reading::Unsigned},
    {Instruction::SIToFP, Opcode::Mov, Reading::Signed},
    {Instruction::UIToFP, Opcode::Mov, Reading::Unsigned},
    {Instruction::FPToSI, Opcode::Mov, Reading::Signed},
    {Instruction::FPToUI, Opcode::Mov, Reading::Unsigned},
    {Instruction::FPExt, Opcode::Mov, Reading::Signed},
    {Instruction::FPTrunc, Opcode::Mov, Reading::Signed},
    // Those of a constant; the others are views.
    {Instruction::Freeze, Opcode::Mov},
    {Instruction::Trunc, Opcode::Mov},
});

constexpr auto intrinsic_selections = std::to_array<Selection>({
    {Intrinsic::smin, Opcode::Min, Reading::Signed},
    {Intrinsic::smax, Opcode::Max, Reading::Signed},
    {Intrinsic::umin, Opcode::Min, Reading::Unsigned},
    {Intrinsic::umax, Opcode::Max, Reading::Unsigned},
    {Intrinsic::abs, Opcode::Mov, Reading::Signed, Modifier::Abs},
    {Intrinsic::ctpop, Opcode::Cbit, Reading::Unsigned},
    {Intrinsic::ctlz, Opcode::Lzd, Reading::Unsigned},
    {Intrinsic::bitreverse, Opcode::Bfrev, Reading::Unsigned},
    {Intrinsic::fabs, Opcode::Mov, Reading::Stored, Modifier::Abs},
    {Intrinsic::minnum, Opcode::Min},
    {Intrinsic::maxnum, Opcode::Max},
    {Intrinsic::fma, Opcode::Mad},
    {Intrinsic::fmuladd, Opcode::Mad},
    {Intrinsic::sqrt, Opcode::Sqrtm},
    {Intrinsic::floor, Opcode::Rndd},
    {Intrinsic::ceil, Opcode::Rndu},
    {Intrinsic::trunc, Opcode::Rndz},
    {Intrinsic::roundeven, Opcode::Rnde},
});

const Selection* selection_for(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  const ArrayRef<Selection> table =
      call != nullptr ? ArrayRef<Selection>(intrinsic_selections) : operator_selections;
  const auto* found = std::ranges::find(
      table, call != nullptr ? call->getIntrinsicID() : instruction.getOpcode(), &Selection::from);
  return found != table.end() ? found : nullptr;
}

code::Relation relation_of(const CmpInst& comparison) {
  using enum code::Relation;
  if (comparison.isEquality())
    return comparison.getPredicate() == CmpInst::ICMP_EQ ||
                   comparison.getPredicate() == CmpInst::FCMP_OEQ
               ? Eq
               : Ne;
  const bool is_greater = is_contained({CmpInst::ICMP_UGT, CmpInst::ICMP_SGT, CmpInst::FCMP_OGT},
                                       comparison.getStrictPredicate());
  if (comparison.isStrictPredicate())
    return is_greater ? Gt : Lt;
  return is_greater ? Ge : Le;
}

bool is_legal(const Value* value) {
  const Type* type = value->getType();
  if (type->isIntegerTy())
    return is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth()) &&
           !isa<ConstantExpr>(value);
  return type->isVoidTy() || type->isLabelTy() || isa<Function>(value) ||
         ((type->isHalfTy() || type->isFloatTy() || type->isDoubleTy()) &&
          !isa<ConstantExpr>(value));
}

class Emitter {
public:
  Emitter(code::Kernel& kernel, const Flow& flow, const abi::VisaLaunch& launch,
          const Machine& machine, Diagnostics& diagnostics)
      : flow_(flow), machine_(machine), diagnostics_(diagnostics),
        scratch_bytes_(launch.private_bytes * launch.simd),
        inputs_(code::record_launch(kernel, launch)), as_(kernel, machine.lanes),
        values_(as_, flow), messages_(as_, values_, machine) {}

  void run() {
    as_.add(Opcode::Subroutine, {}, {code::LabelRef{as_.new_label()}});
    const Place control{code::cr0_variable};
    as_.compute(Opcode::Or, control, UD, {as_.source(control, UD), immediate(UD, keep_denormals)});

    const ArrayRef<BasicBlock*> blocks = flow_.blocks();
    for (const auto [position, block] : enumerate(blocks)) {
      // A loop's label comes before the branch to it.
      if (labels_.contains(block) || any_of(predecessors(block), [&](const BasicBlock* before) {
            return flow_.is_backward(before, block);
          }))
        as_.add(Opcode::Label, {}, {label_of(block)});
      next_block_ = position + 1 < blocks.size() ? blocks[position + 1] : nullptr;
      choose_predicates(*block);
      for (const Instruction& instruction : *block) {
        if (machine_.has_source_lines)
          mark_line(instruction.getDebugLoc());
        if (!is_legal(&instruction) || !all_of(instruction.operands(), is_legal) ||
            !emit(instruction))
          return report(instruction);
      }
    }
  }

private:
  void mark_line(const DILocation* location) {
    if (location == nullptr || location->getLine() == 0)
      return;
    const bool is_new_file = line_ == nullptr || line_->getFile() != location->getFile();
    if (is_new_file)
      as_.add(Opcode::File, {},
              {code::Symbol{location->getFilename().take_back(max_file_name).str()}});
    if (is_new_file || line_->getLine() != location->getLine())
      as_.add(Opcode::Loc, {}, {code::Number{location->getLine()}});
    line_ = location;
  }

  void report(const Instruction& instruction) {
    std::string what;
    raw_string_ostream text(what);
    if (const auto* call = dyn_cast<CallInst>(&instruction))
      text << "calls of " << call->getCalledOperand()->getName();
    else
      text << "the operation '" << instruction.getOpcodeName() << "' from "
           << *instruction.getOperand(0)->getType() << " to " << *instruction.getType();
    diagnostics_.error(instruction, "the vISA target does not support " + what);
  }

  bool emit(const Instruction& instruction) {
    if (is_view(instruction))
      bind_view(instruction);
    else if (const std::optional<Operation> operation = operation_of(instruction))
      emit_operation(*operation, cast<CallInst>(instruction));
    else if (const auto primitive = sub_group_primitive_called_by(instruction))
      emit_sub_group_primitive(*primitive, instruction);
    else if (const auto* comparison = dyn_cast<CmpInst>(&instruction))
      compare(*comparison);
    else if (predicates_.contains(&instruction))
      combine_predicates(instruction);
    else if (isa<SelectInst>(instruction))
      select(instruction, predicate_of(instruction.getOperand(0)),
             values_.source(instruction.getOperand(1)), values_.source(instruction.getOperand(2)));
    else if (isa<ZExtInst>(instruction) && instruction.getOperand(0)->getType()->isIntegerTy(1))
      compute(Opcode::And, instruction,
              {values_.source(instruction.getOperand(0)), immediate(D, 1)});
    else if (isa<BitCastInst>(instruction)) // Of a constant.
      values_.bind(instruction, values_.in_variable(instruction.getOperand(0)));
    else if (const Selection* selection = selection_for(instruction))
      emit_selected(*selection, instruction, 0);
    else if (const auto* branch = dyn_cast<BranchInst>(&instruction))
      emit_branch(*branch);
    else if (isa<ReturnInst>(instruction))
      as_.add(Opcode::Ret);
    else
      return isa<PHINode>(instruction);
    return true;
  }

  code::Instruction& compute(Opcode opcode, const Value& result,
                             std::vector<code::Operand> sources) {
    return as_.compute(opcode, values_.place_of(&result), stored_type(*result.getType()),
                       std::move(sources));
  }

  void bind_view(const Instruction& view) {
    const Value& whole = *view.getOperand(0);
    uint32_t offset = 0;
    if (operation_of(view) == Operation::Upper)
      offset = sizeof(uint32_t);
    else if (operation_of(view) == Operation::Part)
      offset = constant_argument(view, 1) * messages_.row_bytes(whole);
    values_.bind(view, values_.place_of(&whole).plus(offset));
  }

  void emit_selected(const Selection& selection, const Instruction& instruction, unsigned first) {
    const bool is_signed = selection.reading != Reading::Unsigned;
    const size_t count = code::info(selection.opcode).operands.size() - 1;
    std::vector<code::Operand> sources;
    for (const size_t index : seq(count)) {
      const Value* value = instruction.getOperand(first + index);
      const code::Type type = selection.reading == Reading::Stored
                                  ? stored_type(*value->getType())
                                  : exact_type(*value->getType(), is_signed);
      const Modifier modifier = index + 1 == count ? selection.last_modifier : Modifier::None;
      sources.push_back(selection.opcode == Opcode::Mad
                            ? as_.source(values_.in_variable(value), type)
                            : values_.source(value, type, modifier));
    }
    const Type& result = *instruction.getType();

    if (result.isHalfTy() && isa<FPTruncInst>(instruction)) {
      // The finaliser sees the start of a variable's life only where all of it is written.
      const Place half = as_.temporary(HF, flow_.is_uniform(&instruction));
      as_.compute(Opcode::Mov, half, HF, std::move(sources));
      compute(Opcode::Mov, instruction, {as_.source(half, UW)});
      return;
    }
    const code::Type type = result.getPrimitiveSizeInBits() >= 32 ? exact_type(result, is_signed)
                            : is_signed                           ? D
                                                                  : UD;
    as_.compute(selection.opcode, values_.place_of(&instruction), type, std::move(sources));
  }

  void emit_operation(Operation operation, const CallInst& call) {
    const auto constant = [&](unsigned index) { return constant_argument(call, index); };
    switch (operation) {
    case Operation::Input: {
      const Place input{inputs_[constant(0)], constant(1)};
      const unsigned bits = call.getType()->getPrimitiveSizeInBits();
      if (bits >= 32)
        values_.bind(call, input);
      else
        compute(Opcode::Mov, call, {as_.source(input, bits == 8 ? UB : UW)});
      break;
    }
    case Operation::LaneInput:
      compute(Opcode::Mov, call, {as_.source({inputs_[constant(0)], 0, sizeof(uint16_t)}, UW)});
      break;
    case Operation::GroupId:
      compute(Opcode::Mov, call,
              {as_.source({code::r0_variable, constant(0) * code::size_of(UD)}, UD)});
      break;
    case Operation::Scratch:
      compute(Opcode::Mul, call,
              {as_.source({code::hw_id_variable}, UD), immediate(UD, scratch_bytes_)});
      break;
    case Operation::Instruction:
      emit_selected({0, static_cast<Opcode>(constant(0)),
                     constant(1) != 0 ? Reading::Signed : Reading::Unsigned},
                    call, 2);
      break;
    case Operation::Join:
      for (const unsigned half : {0, 1})
        values_.copy(values_.place_of(&call).plus(half * sizeof(uint32_t)), call.getOperand(half));
      break;
    case Operation::Upper:
    case Operation::Part: // Of a constant.
      values_.bind(call, values_.in_variable(call.getOperand(0)).plus(sizeof(uint32_t)));
      break;
    case Operation::Load:
      return messages_.load(call);
    case Operation::Store:
      return messages_.store(call);
    case Operation::Atomic:
      return messages_.update(call);
    case Operation::Fence:
      return messages_.fence(constant(0));
    case Operation::Barrier:
      as_.add(Opcode::Barrier);
      break;
    }
  }

  // ---- Truth values ----

  // Those that soon decide a select or a branch of their own block stay in predicates. Logic on
  // predicates ignores the mask, so no predicate may outlive its block.
  void choose_predicates(const BasicBlock& block) {
    predicates_.clear();
    DenseMap<const Value*, unsigned> from_end;
    for (const Instruction& instruction : reverse(block)) {
      const unsigned here = from_end.size();
      from_end[&instruction] = here;
      const auto takes_predicate = [&](const Use& use) {
        const User* user = use.getUser();
        return from_end.contains(user) && here - from_end[user] <= max_predicate_life &&
               (predicates_.contains(user) ||
                (isa<BranchInst, SelectInst>(user) && use.getOperandNo() == 0));
      };
      if (instruction.getType()->isIntegerTy(1) &&
          (isa<CmpInst>(instruction) || instruction.isBitwiseLogicOp()) &&
          all_of(instruction.uses(), takes_predicate))
        predicates_[&instruction] = {};
    }
  }

  // A uniform one is set for all lanes, so that any of them can use it.
  code::Predication test(code::Relation relation, bool is_uniform, code::Operand x,
                         code::Operand y) {
    const uint32_t predicate = as_.new_predicate();
    as_.add(Opcode::Cmp, is_uniform ? as_.unmasked() : as_.masked(),
            {code::Predicate{predicate}, std::move(x), std::move(y)})
        .relation = relation;
    return {predicate};
  }

  code::Predication predicate_of(const Value* condition) {
    if (const auto found = predicates_.find(condition); found != predicates_.end())
      return found->second;
    return test(code::Relation::Ne, flow_.is_uniform(condition),
                as_.source(values_.in_variable(condition), D), immediate(D, 0));
  }

  void select(const Value& result, code::Predication condition, code::Operand if_true,
              code::Operand if_false) {
    compute(Opcode::Sel, result, {std::move(if_true), std::move(if_false)}).predication = condition;
  }

  void compare(const CmpInst& comparison) {
    const code::Type type =
        exact_type(*comparison.getOperand(0)->getType(), !comparison.isUnsigned());
    const code::Operand x = as_.source(values_.in_variable(comparison.getOperand(0)), type);
    const code::Operand y = values_.source(comparison.getOperand(1), type);
    const code::Relation relation = relation_of(comparison);
    const bool is_uniform = flow_.is_uniform(&comparison);
    if (predicates_.contains(&comparison))
      predicates_[&comparison] = test(relation, is_uniform, x, y);
    else if (code::size_of(type) == sizeof(uint32_t))
      as_.compute(Opcode::Cmp, values_.place_of(&comparison), type, {x, y}).relation = relation;
    else
      select(comparison, test(relation, is_uniform, x, y), immediate(D, -1), immediate(D, 0));
  }

  void combine_predicates(const Instruction& logic) {
    const code::Execution execution = flow_.is_uniform(&logic) ? as_.unmasked() : as_.masked();
    const auto apply = [&](Opcode opcode, std::vector<code::Operand> operands) {
      const code::Predicate result{as_.new_predicate()};
      operands.insert(operands.begin(), result);
      as_.add(opcode, execution, std::move(operands));
      return result;
    };
    const auto upright = [&](const Value* operand) {
      const code::Predication known = predicate_of(operand);
      const code::Predicate predicate{known.predicate};
      return known.inverted ? apply(Opcode::Not, {predicate}) : predicate;
    };
    code::Predication result;
    if (const Value* negated = nullptr; match(&logic, m_Not(m_Value(negated)))) {
      result = predicate_of(negated);
      result.inverted = !result.inverted;
    } else {
      result.predicate = apply(selection_for(logic)->opcode,
                               {upright(logic.getOperand(0)), upright(logic.getOperand(1))})
                             .id;
    }
    predicates_[&logic] = result;
  }

  // ---- Sub-groups ----

  // What follows reads every lane, so it sets every lane.
  void emit_sub_group_primitive(SubGroupPrimitive primitive, const Instruction& call) {
    if (primitive == SubGroupPrimitive::Lane) {
      const Place ids = as_.registers(UW, as_.lanes());
      for (uint32_t first = 0; first < as_.lanes(); first += 8)
        as_.compute(Opcode::Mov, ids.plus(first * ids.stride), UW,
                    {immediate(UV, 0x76543210U + 0x11111111U * first)})
            .execution = {8, 0, true};
      compute(Opcode::Mov, call, {as_.source(ids, UW)});
    } else if (primitive == SubGroupPrimitive::Ballot) {
      const code::Predication votes = test(
          code::Relation::Ne, true, as_.source(or_zero(call.getOperand(0)), D), immediate(D, 0));
      as_.compute(Opcode::Mov, values_.place_of(&call), UD, {code::Predicate{votes.predicate}});
    } else if (flow_.is_uniform(call.getOperand(0))) {
      compute(Opcode::Mov, call, {values_.source(call.getOperand(0))});
    } else {
      shuffle(call);
    }
  }

  // A copy in which idle lanes have 0.
  Place or_zero(const Value* value) {
    const Place place = as_.registers(D, as_.lanes());
    as_.compute(Opcode::Mov, place, D, {immediate(D, 0)}).execution = as_.unmasked();
    values_.copy(place, value);
    return place;
  }

  void shuffle(const Instruction& call) {
    const Value* lane = call.getOperand(1);
    const bool is_uniform = flow_.is_uniform(lane);
    const code::Execution execution = is_uniform ? Assembler::once() : as_.unmasked();
    const Place values = or_zero(call.getOperand(0));
    const Place lanes = is_uniform ? values_.in_variable(lane) : or_zero(lane);
    const Place offsets = is_uniform ? as_.scalar(UW) : as_.registers(UW, as_.lanes());
    as_.compute(Opcode::Shl, offsets, UW, {as_.source(lanes, UW), immediate(UW, 2)}).execution =
        execution;
    const uint32_t address = as_.declare(code::Table::Address, execution.lanes);
    as_.add(Opcode::AddrAdd, execution,
            {code::Address{address}, code::AddressOf{values.variable}, as_.source(offsets, UW)});
    const code::Region region =
        is_uniform ? code::Region::scalar() : code::Region::address_per_lane();
    compute(Opcode::Mov, call, {code::Indirect{.address = address, .type = D, .region = region}});
  }

  // ---- Control flow ----

  code::LabelRef label_of(const BasicBlock* block) {
    const auto [place, is_new] = labels_.try_emplace(block);
    if (is_new)
      place->second = as_.new_label();
    return {place->second};
  }

  // As if all at once: a value that lies in another of the phis is saved first.
  void set_phis(const BasicBlock& from, const BasicBlock& to) {
    DenseSet<uint32_t> overwritten;
    SmallVector<std::pair<const PHINode*, code::Operand>> copies;
    for (const PHINode& phi : to.phis()) {
      const Value* value = phi.getIncomingValueForBlock(&from);
      const Place target = values_.place_of(&phi);
      // An undefined value is set too, or the finaliser would keep a register for it from the
      // start.
      if (!isa<Constant>(value) && values_.place_of(value) == target)
        continue;
      code::Operand source = values_.source(value);
      if (!isa<Constant>(value) && overwritten.contains(values_.place_of(value).variable)) {
        const code::Type type = stored_type(*phi.getType());
        const Place saved = as_.temporary(type, flow_.is_uniform(value));
        values_.copy(saved, value);
        source = as_.source(saved, type);
      }
      overwritten.insert(target.variable);
      copies.emplace_back(&phi, source);
    }
    for (const auto& [phi, source] : copies)
      compute(Opcode::Mov, *phi, {source});
  }

  void go_to(const BasicBlock* block, code::Predication condition = {}, bool is_uniform = true) {
    if (block != next_block_)
      as_.add(Opcode::Goto, is_uniform ? code::Execution() : as_.masked(), {label_of(block)})
          .predication = condition;
  }

  // The phis of both successors are set first. Those ahead are not yet in use, and those of a
  // loop's header no longer are by the lanes that leave.
  void emit_branch(const BranchInst& branch) {
    const BasicBlock& here = *branch.getParent();
    const BasicBlock* taken = branch.getSuccessor(0);
    const BasicBlock* other = branch.getSuccessor(branch.getNumSuccessors() - 1);
    if (taken == other) {
      set_phis(here, *taken);
      return go_to(taken);
    }
    code::Predication condition = predicate_of(branch.getCondition());
    if (taken == next_block_ || flow_.is_backward(&here, other)) {
      std::swap(taken, other);
      condition.inverted = !condition.inverted;
    }
    set_phis(here, *other);
    set_phis(here, *taken);
    go_to(taken, condition, flow_.is_uniform(branch.getCondition()) && !machine_.has_fused_threads);
    go_to(other);
  }

  const Flow& flow_;
  const Machine& machine_;
  Diagnostics& diagnostics_;
  uint32_t scratch_bytes_; // Of a thread.
  std::vector<uint32_t> inputs_;
  Assembler as_;
  Values values_;
  MessageWriter messages_;
  DenseMap<const BasicBlock*, uint32_t> labels_;
  const BasicBlock* next_block_ = nullptr;
  const DILocation* line_ = nullptr;
  DenseMap<const Value*, code::Predication> predicates_; // Of the current block.
};

} // namespace

code::Kernel emit(const Flow& flow, const abi::VisaLaunch& launch, const Machine& machine,
                  Diagnostics& diagnostics) {
  code::Kernel kernel;
  Emitter(kernel, flow, launch, machine, diagnostics).run();
  return kernel;
}

} // namespace tenon::compiler::visa
