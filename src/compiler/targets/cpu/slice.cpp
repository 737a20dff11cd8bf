#include "compiler/targets/cpu/slice.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr unsigned max_slice_size = 16;
constexpr size_t max_sources = 48;

} // namespace

bool is_cheap_arithmetic(const Instruction& instruction) {
  if (isa<MinMaxIntrinsic, GetElementPtrInst, CastInst, ICmpInst, SelectInst, ExtractElementInst,
          FreezeInst>(instruction))
    return true;
  return isa<BinaryOperator>(instruction) && instruction.getType()->isIntegerTy() &&
         isSafeToSpeculativelyExecute(&instruction);
}

bool is_short_slice(const Value& value, function_ref<bool(const Instruction&)> is_allowed) {
  SmallSetVector<const Instruction*, max_slice_size> slice;
  const auto add = [&](const Value* member) {
    if (const auto* instruction = dyn_cast<Instruction>(member))
      slice.insert(instruction);
  };
  add(&value);
  for (size_t index = 0; index < slice.size(); ++index) {
    if (slice.size() > max_slice_size || !is_allowed(*slice[index]))
      return false;
    for_each(slice[index]->operand_values(), add);
  }
  return true;
}

SmallVector<const Instruction*> sources_in_loop(const Value& value, const Loop& loop,
                                                const DominatorTree& dominators) {
  SetVector<const Instruction*, SmallVector<const Instruction*>> sources;
  const auto add = [&](const Value* source) {
    if (const auto* instruction = dyn_cast<Instruction>(source);
        instruction != nullptr && loop.contains(instruction))
      sources.insert(instruction);
  };
  add(&value);
  for (size_t index = 0; index < std::min(sources.size(), max_sources); ++index) {
    const Instruction* source = sources[index];
    for_each(source->operand_values(), add);
    if (isa<PHINode>(source) && source->getParent() != loop.getHeader())
      add(dominators[source->getParent()]->getIDom()->getBlock()->getTerminator());
  }
  return sources.takeVector();
}

Value* copy_slice(IRBuilderBase& builder, Value* value, DenseMap<Value*, Value*>& copies) {
  if (Value* known = copies.lookup(value))
    return known;
  auto* source = dyn_cast<Instruction>(value);
  if (source == nullptr)
    return value;
  Instruction* copy = source->clone();
  for (Use& operand : copy->operands())
    operand.set(copy_slice(builder, operand, copies));
  return copies[source] = builder.Insert(copy);
}

} // namespace tenon::compiler::cpu
