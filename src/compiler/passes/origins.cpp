#include "compiler/passes/origins.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/device_records.h"
#include "compiler/passes/queries.h"

namespace tenon::compiler {
namespace {

using namespace llvm;
using namespace PatternMatch;

using Companions = DenseMap<Value*, Value*>;

// What is left of a null pointer plus a constant.
std::optional<uint64_t> offset_from_null(const Value& pointer) {
  uint64_t address = 0;
  if (isa<ConstantPointerNull, UndefValue>(pointer) ||
      (match(&pointer, m_IntToPtr(m_ConstantInt(address))) && address < near_null))
    return address;
  return std::nullopt;
}

// The only pointer whose address an integer is computed from, such as p in (p + 15) & ~15.
Value* pointer_behind(Value& integer, unsigned depth = 6) {
  Value* pointer = nullptr;
  if (match(&integer, m_PtrToInt(m_Value(pointer))))
    return pointer;
  auto* operation = dyn_cast<Operator>(&integer);
  if (depth == 0 || operation == nullptr ||
      !is_contained({Instruction::Add, Instruction::Sub, Instruction::And, Instruction::Or},
                    operation->getOpcode()))
    return nullptr;
  Value* left = pointer_behind(*operation->getOperand(0), depth - 1);
  Value* right = pointer_behind(*operation->getOperand(1), depth - 1);
  if (right == nullptr)
    return left;
  return left == nullptr && operation->getOpcode() != Instruction::Sub ? right : nullptr;
}

// A phi or a select that chooses among the companions of pointers as `merge` does among them.
Value* merge_alike(Instruction& merge, Type* type, Companions& companions,
                   function_ref<Value*(Value&)> companion_of) {
  if (auto* select = dyn_cast<SelectInst>(&merge)) {
    Value* if_true = companion_of(*select->getTrueValue());
    Value* if_false = companion_of(*select->getFalseValue());
    return IRBuilder<>(select).CreateSelect(select->getCondition(), if_true, if_false);
  }
  auto& phi = cast<PHINode>(merge);
  PHINode* twin = IRBuilder<>(&phi).CreatePHI(type, phi.getNumIncomingValues());
  companions[&phi] = twin; // A loop leads back here.
  for (auto [value, block] : zip(phi.incoming_values(), phi.blocks()))
    twin->addIncoming(companion_of(*value), block);
  return twin;
}

} // namespace

Origins::State Origins::State::joined_with(const State& other) const {
  if (kind == Kind::One && other.kind == Kind::One && origin != other.origin)
    return {Kind::Several};
  return kind < other.kind ? other : *this;
}

Origins::Origins(Function& function, Integers integers)
    : layout_(function.getDataLayout()), integers_(integers) {
  SmallVector<Instruction*> pointers;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : *block) {
      if (instruction.getType()->isPointerTy()) {
        pointers.push_back(&instruction);
        states_[&instruction] = {State::Kind::Unreached};
      }
    }
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (Instruction* pointer : pointers) {
      const State state = work_out(*pointer);
      changed |= std::exchange(states_[pointer], state) != state;
    }
  }
}

Value* Origins::source_of(Value& pointer) const {
  if (isa<GEPOperator, AddrSpaceCastOperator, FreezeInst>(pointer) || is_space_conversion(pointer))
    return cast<User>(pointer).getOperand(0);
  Value* integer = nullptr;
  if (integers_ == Integers::Traced && match(&pointer, m_IntToPtr(m_Value(integer))))
    return pointer_behind(*integer);
  return nullptr;
}

Origins::State Origins::state_of(Value& pointer) const {
  if (isa<Argument, GlobalVariable, AllocaInst>(pointer))
    return {State::Kind::One, &pointer};
  if (offset_from_null(pointer))
    return {State::Kind::One, nullptr};
  if (isa<Instruction>(pointer))
    return states_.lookup(&pointer);
  Value* source = source_of(pointer);
  return source != nullptr ? state_of(*source) : State();
}

Origins::State Origins::work_out(Instruction& pointer) const {
  if (auto* select = dyn_cast<SelectInst>(&pointer))
    return state_of(*select->getTrueValue()).joined_with(state_of(*select->getFalseValue()));
  if (auto* phi = dyn_cast<PHINode>(&pointer)) {
    State state{State::Kind::Unreached};
    for (Value* incoming : phi->incoming_values())
      state = state.joined_with(state_of(*incoming));
    return state;
  }
  Value* source = source_of(pointer);
  return source != nullptr ? state_of(*source) : State();
}

bool Origins::is_traceable(Value& pointer) const {
  return is_contained({State::Kind::One, State::Kind::Several}, state_of(pointer).kind);
}

Value* Origins::property_of(Value& pointer, Property& property) {
  const State state = state_of(pointer);
  Value* key = state.kind == State::Kind::One ? state.origin : &pointer;
  if (Value* known = property.of_pointer.lookup(key))
    return known;
  const auto of = [&](Value& source) { return property_of(source, property); };
  Value* value = nullptr;
  if (state.kind == State::Kind::One)
    value = property.of_origin(state.origin);
  else if (Value* source = source_of(pointer))
    value = of(*source);
  else
    value = merge_alike(cast<Instruction>(pointer), property.type, property.of_pointer, of);
  return property.of_pointer[key] = value;
}

Value* Origins::offset_of(Value& pointer) {
  IRBuilder<> builder(pointer.getContext());
  if (isa<Argument, GlobalVariable, AllocaInst>(pointer) || offset_from_null(pointer))
    return builder.getInt64(offset_from_null(pointer).value_or(0));
  if (Value* known = offsets_.lookup(&pointer))
    return known;
  Value* source = source_of(pointer);
  Value* offset = source != nullptr
                      ? offset_of(*source)
                      : merge_alike(cast<Instruction>(pointer), builder.getInt64Ty(), offsets_,
                                    [&](Value& merged) { return offset_of(merged); });
  if (auto* element = dyn_cast<GEPOperator>(&pointer)) {
    if (auto* instruction = dyn_cast<Instruction>(element))
      builder.SetInsertPoint(instruction);
    Value* step = emitGEPOffset(&builder, layout_, element, /*NoAssumptions=*/true);
    offset = match(offset, m_Zero()) ? step : builder.CreateAdd(offset, step);
  }
  return offsets_[&pointer] = offset;
}

} // namespace tenon::compiler
