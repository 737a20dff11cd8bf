#include "compiler/frontend/variables.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Operator.h>

#include "compiler/ir.h"
#include "compiler/passes/signatures.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

using Groups = EquivalenceClasses<const GlobalVariable*>;

void group_with_targets(const GlobalVariable& owner, const Constant& part, Groups& groups) {
  if (const auto* target = dyn_cast<GlobalVariable>(&part))
    groups.unionSets(&owner, target);
  else if (isa<ConstantAggregate, ConstantExpr>(part))
    for (const Value* operand : part.operand_values())
      group_with_targets(owner, *cast<Constant>(operand), groups);
}

// Turns an initialiser into bytes and addresses.
class ContentsWriter {
public:
  ContentsWriter(const ProgramVariables& all, const DataLayout& layout, abi::Variable& variable)
      : all_(all), layout_(layout), variable_(variable) {}

  // False if only running code could work the value out.
  bool write(const Constant& value, uint64_t offset) {
    if (value.isNullValue() || isa<UndefValue>(value))
      return true;
    if (const auto* data = dyn_cast<ConstantDataSequential>(&value))
      return write_bytes(data->getRawDataValues(), offset);
    if (value.getType()->isAggregateType() || value.getType()->isVectorTy())
      return write_elements(value, offset);
    if (const auto* real = dyn_cast<ConstantFP>(&value))
      return write_integer(real->getValue().bitcastToAPInt(), offset);
    if (const auto* integer = dyn_cast<ConstantInt>(&value))
      return write_integer(integer->getValue(), offset);
    return layout_.getTypeStoreSize(value.getType()) == sizeof(uint64_t) &&
           write_address(value, 0, offset);
  }

private:
  bool write_bytes(StringRef bytes, uint64_t offset) {
    variable_.initial.resize(std::max<uint64_t>(variable_.initial.size(), offset + bytes.size()));
    copy(bytes, variable_.initial.begin() + offset);
    return true;
  }

  bool write_integer(const APInt& bits, uint64_t offset) {
    return write_bytes(
        {reinterpret_cast<const char*>(bits.getRawData()), divideCeil(bits.getBitWidth(), 8)},
        offset);
  }

  bool write_elements(const Constant& value, uint64_t offset) {
    auto* record = dyn_cast<StructType>(value.getType());
    for (unsigned index = 0; const Constant* element = value.getAggregateElement(index); ++index) {
      const uint64_t position = record != nullptr
                                    ? layout_.getStructLayout(record)->getElementOffset(index)
                                    : index * layout_.getTypeAllocSize(element->getType());
      if (!write(*element, offset + position))
        return false;
    }
    return !isa<ConstantExpr>(value);
  }

  bool write_address(const Value& value, int64_t addend, uint64_t offset) {
    if (const auto* target = dyn_cast<GlobalVariable>(&value)) {
      const uint32_t index = all_.find(target) - all_.begin();
      variable_.addresses.push_back({offset, index, addend});
      return true;
    }
    if (isa<ConstantPointerNull>(value))
      return write_integer(APInt(64, addend), offset);
    if (const auto* integer = dyn_cast<ConstantInt>(&value))
      return write_integer(integer->getValue().zextOrTrunc(64) + addend, offset);
    const auto* expression = dyn_cast<ConstantExpr>(&value);
    if (expression == nullptr)
      return false;
    APInt step(64, 0);
    const auto* element = dyn_cast<GEPOperator>(expression);
    return (expression->isCast() ||
            (element && element->accumulateConstantOffset(layout_, step))) &&
           write_address(*expression->getOperand(0), addend + step.getSExtValue(), offset);
  }

  const ProgramVariables& all_;
  const DataLayout& layout_;
  abi::Variable& variable_;
};

} // namespace

ProgramVariables describe_variables(const Module& module, Diagnostics& diagnostics) {
  Groups groups;
  const GlobalVariable* const shared = nullptr; // Stands for the group of all that are shared.
  groups.insert(shared);
  for (const GlobalVariable& global : module.globals()) {
    if (global.getName().starts_with("llvm."))
      continue;
    if (space_of(global) == abi::AddressSpace::Global &&
        (global.isDeclaration() || !global.isConstant()))
      groups.unionSets(shared, &global);
    if (global.hasInitializer())
      group_with_targets(global, *global.getInitializer(), groups);
  }

  ProgramVariables variables;
  for (const GlobalVariable& global : module.globals())
    if (groups.isEquivalent(shared, &global))
      variables[&global] = {.name = global.getName().str(),
                            .is_extern = global.isDeclaration(),
                            .is_const = global.isConstant(),
                            .type = element_type_of(global),
                            .size = size_of(global),
                            .alignment = static_cast<uint32_t>(alignment_of(global).value())};

  for (auto& [global, variable] : variables)
    if (global->hasInitializer() && !ContentsWriter(variables, module.getDataLayout(), variable)
                                         .write(*global->getInitializer(), 0))
      diagnostics.error("the initial value of '" + variable.name +
                        "' is neither a number nor an address");
  return variables;
}

} // namespace tenon::compiler
