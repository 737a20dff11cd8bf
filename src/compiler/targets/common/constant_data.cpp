#include "compiler/targets/common/constant_data.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Support/Endian.h>

#include "compiler/ir.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

class Packer {
public:
  Packer(const DataLayout& layout, Diagnostics& diagnostics)
      : layout_(layout), diagnostics_(diagnostics) {}

  uint64_t offset_of(GlobalVariable& variable) {
    const auto [place, is_new] =
        offsets_.try_emplace(&variable, alignTo(data_.bytes.size(), alignment_of(variable)));
    if (is_new) {
      data_.bytes.resize(place->second + std::max<uint64_t>(size_of(variable), 1));
      unwritten_.push_back(&variable);
    }
    return place->second;
  }

  ConstantData finish() {
    while (!unwritten_.empty())
      if (GlobalVariable* variable = unwritten_.pop_back_val(); variable->hasInitializer())
        write(*variable->getInitializer(), offsets_[variable]);
    return std::move(data_);
  }

private:
  void write(Constant& value, uint64_t offset) {
    Type* type = value.getType();
    if (value.isNullValue() || isa<UndefValue>(value))
      return;
    if (const auto* data = dyn_cast<ConstantDataSequential>(&value)) {
      copy(data->getRawDataValues(), data_.bytes.data() + offset);
    } else if (type->isAggregateType() || type->isVectorTy()) {
      auto* record = dyn_cast<StructType>(type);
      for (unsigned index = 0; Constant* member = value.getAggregateElement(index); ++index)
        write(*member, offset + (record ? layout_.getStructLayout(record)->getElementOffset(index)
                                        : layout_.getTypeAllocSize(member->getType()) * index));
    } else if (isa<ConstantInt, ConstantFP>(value)) {
      const APInt bits = isa<ConstantFP>(value)
                             ? cast<ConstantFP>(value).getValue().bitcastToAPInt()
                             : cast<ConstantInt>(value).getValue();
      StoreIntToMemory(bits, data_.bytes.data() + offset, layout_.getTypeStoreSize(type));
    } else {
      write_address(value, offset);
    }
  }

  void write_address(Constant& value, uint64_t offset) {
    Value* object = &value;
    if (is_contained({Instruction::PtrToInt, Instruction::IntToPtr}, Operator::getOpcode(object)))
      object = value.getOperand(0);
    if (auto* number = dyn_cast<ConstantInt>(object))
      return write(*number, offset);
    APInt addend(64, 0);
    object = object->stripAndAccumulateConstantOffsets(layout_, addend, /*AllowNonInbounds=*/true);
    if (auto* variable = dyn_cast<GlobalVariable>(object)) {
      addend += offset_of(*variable);
      data_.addresses.push_back(offset);
    } else if (!isa<ConstantPointerNull>(object)) {
      diagnostics_.error("a constant's initial value is an expression that a GPU cannot load");
    }
    support::endian::write64le(data_.bytes.data() + offset, addend.getZExtValue());
  }

  const DataLayout& layout_;
  Diagnostics& diagnostics_;
  ConstantData data_;
  DenseMap<GlobalVariable*, uint64_t> offsets_;
  SmallVector<GlobalVariable*> unwritten_;
};

} // namespace

ConstantData pack_constants(Function& function, Value& base, Diagnostics& diagnostics) {
  expand_constant_expressions(function);
  Packer packer(function.getDataLayout(), diagnostics);
  auto* definition = dyn_cast<Instruction>(&base);
  IRBuilder<> b(definition != nullptr ? definition->getNextNode()
                                      : &function.getEntryBlock().front());
  DenseMap<GlobalVariable*, Value*> places;
  for (Instruction* user : all_of_kind<Instruction>(function)) {
    for (Use& operand : user->operands()) {
      auto* variable = dyn_cast<GlobalVariable>(operand);
      if (variable == nullptr || space_of(*variable) == abi::AddressSpace::Local)
        continue;
      Value*& place = places[variable];
      if (place == nullptr) {
        place = b.CreateInBoundsPtrAdd(&base, b.getInt64(packer.offset_of(*variable)));
        if (place->getType() != variable->getType())
          place = b.CreateIntToPtr(b.CreatePtrToInt(place, b.getInt64Ty()), variable->getType());
      }
      operand = place;
    }
  }
  return packer.finish();
}

} // namespace tenon::compiler
