#include "compiler/targets/common/aggregates.h"

#include "compiler/ir.h"

namespace tenon::compiler {

using namespace llvm;

namespace {

constexpr uint64_t widest_unit = 4;
constexpr uint64_t max_unrolled_units = 32;

// Moves or sets `count` units of `unit` bytes, from `start` bytes on.
void expand_units(MemIntrinsic& call, uint64_t start, Value* count, uint64_t unit) {
  IRBuilder<> b(&call);
  IntegerType* type = b.getIntNTy(8 * unit);
  auto* transfer = dyn_cast<MemTransferInst>(&call);
  const auto read = [&](Value* offset, Align step) -> Value* {
    if (transfer == nullptr)
      return b.CreateMul(b.CreateZExt(cast<MemSetInst>(call).getValue(), type),
                         b.getInt(APInt::getSplat(8 * unit, APInt(8, 1))));
    return b.CreateAlignedLoad(type, b.CreatePtrAdd(transfer->getRawSource(), offset),
                               std::min(transfer->getSourceAlign().valueOrOne(), step),
                               call.isVolatile());
  };
  const auto write = [&](Value* value, Value* offset, Align step) {
    b.CreateAlignedStore(value, b.CreatePtrAdd(call.getRawDest(), offset),
                         std::min(call.getDestAlign().valueOrOne(), step), call.isVolatile());
  };

  const auto* known = dyn_cast<ConstantInt>(count);
  if (known != nullptr && known->getZExtValue() <= max_unrolled_units) {
    const auto offsets =
        map_range(seq(known->getZExtValue()), [&](uint64_t index) { return start + index * unit; });
    const Align widest(Value::MaximumAlignment);
    SmallVector<Value*> values;
    for (const uint64_t offset : offsets)
      values.push_back(read(b.getInt64(offset), commonAlignment(widest, offset)));
    for (const auto [value, offset] : zip(values, offsets))
      write(value, b.getInt64(offset), commonAlignment(widest, offset));
    return;
  }

  Value* is_backwards = nullptr;
  if (isa<MemMoveInst>(call))
    is_backwards = b.CreateICmpULT(
        b.CreatePointerCast(transfer->getRawSource(),
                            b.getPtrTy(number_of(abi::AddressSpace::Generic))),
        b.CreatePointerCast(call.getRawDest(), b.getPtrTy(number_of(abi::AddressSpace::Generic))));
  Instruction* place =
      SplitBlockAndInsertIfThen(b.CreateIsNotNull(count), call.getIterator(), false);
  auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, place->getIterator());
  b.SetInsertPoint(body);
  if (is_backwards != nullptr)
    index = b.CreateSelect(is_backwards, b.CreateAdd(count, b.CreateNot(index)), index);
  Value* offset = b.CreateAdd(b.CreateMul(index, b.getInt64(unit)), b.getInt64(start));
  write(read(offset, Align(unit)), offset, Align(unit));
}

void expand(MemIntrinsic& call) {
  IRBuilder<> b(&call);
  uint64_t unit = std::min(call.getDestAlign().valueOrOne().value(), widest_unit);
  if (const auto* transfer = dyn_cast<MemTransferInst>(&call))
    unit = std::min(unit, transfer->getSourceAlign().valueOrOne().value());
  Value* length = b.CreateZExt(call.getLength(), b.getInt64Ty());
  const auto* known = dyn_cast<ConstantInt>(length);
  // A move must go in one direction throughout, so it has no tail.
  if (known == nullptr || isa<MemMoveInst>(call))
    unit = std::min(
        unit, uint64_t{1} << std::min(
                  computeKnownBits(length, call.getDataLayout()).countMinTrailingZeros(), 2U));
  expand_units(call, 0, b.CreateLShr(length, Log2_64(unit)), unit);
  if (const uint64_t tail = known != nullptr ? known->getZExtValue() % unit : 0; tail != 0)
    expand_units(call, known->getZExtValue() - tail, b.getInt64(tail), 1);
  call.eraseFromParent();
}

// A scalar or vector inside an aggregate.
struct Leaf {
  SmallVector<unsigned, 2> path;
  Type* type;
  uint64_t offset;
};

void add_leaves(const Leaf& node, const DataLayout& layout, SmallVectorImpl<Leaf>& leaves) {
  if (!node.type->isAggregateType())
    return leaves.push_back(node);
  auto* record = dyn_cast<StructType>(node.type);
  const uint64_t count = record ? record->getNumElements() : node.type->getArrayNumElements();
  for (const unsigned index : seq<unsigned>(count)) {
    Leaf member = node;
    member.path.push_back(index);
    member.type = ExtractValueInst::getIndexedType(node.type, index);
    member.offset += record ? layout.getStructLayout(record)->getElementOffset(index)
                            : layout.getTypeAllocSize(member.type) * index;
    add_leaves(member, layout, leaves);
  }
}

class Splitter {
public:
  explicit Splitter(Function& function) : layout_(function.getDataLayout()) {
    removeUnreachableBlocks(function);
    SmallVector<Instruction*> order;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function))
      append_range(order, make_pointer_range(*block));
    erase_if(order, [&](Instruction* instruction) { return !split(*instruction); });

    for (Instruction* old : order)
      if (auto* phi = dyn_cast<PHINode>(old))
        for (const Use& incoming : phi->incoming_values())
          for (const auto [part, value] : zip(parts_of(phi), parts_of(incoming)))
            cast<PHINode>(part)->addIncoming(value, phi->getIncomingBlock(incoming));
    for (Instruction* old : order)
      old->dropAllReferences();
    for (Instruction* old : order)
      old->eraseFromParent();
  }

private:
  using Parts = SmallVector<Value*, 4>;

  SmallVector<Leaf> leaves_of(Type* type) const {
    SmallVector<Leaf> leaves;
    add_leaves({{}, type, 0}, layout_, leaves);
    return leaves;
  }

  Parts parts_of(Value* value) const {
    if (!value->getType()->isAggregateType())
      return {value};
    if (!isa<Constant>(value))
      return parts_.at(value);
    Parts parts;
    for (const Leaf& leaf : leaves_of(value->getType()))
      parts.push_back(ConstantFoldExtractValueInstruction(cast<Constant>(value), leaf.path));
    return parts;
  }

  // The aggregate's leaves that lie inside the member at `path`.
  std::pair<size_t, size_t> span_of(Type* type, ArrayRef<unsigned> path) const {
    const SmallVector<Leaf> leaves = leaves_of(type);
    const auto is_inside = [&](const Leaf& leaf) {
      return ArrayRef(leaf.path).take_front(path.size()) == path;
    };
    return {find_if(leaves, is_inside) - leaves.begin(), count_if(leaves, is_inside)};
  }

  // Returns whether the instruction is no longer needed.
  bool split(Instruction& old) {
    IRBuilder<> b(&old);
    const auto address = [&](const Leaf& leaf) {
      return b.CreatePtrAdd(getLoadStorePointerOperand(&old), b.getInt64(leaf.offset));
    };
    const auto alignment = [&](const Leaf& leaf) {
      return commonAlignment(getLoadStoreAlignment(&old), leaf.offset);
    };
    if (isa<StoreInst>(old) && old.getOperand(0)->getType()->isAggregateType()) {
      Value* value = old.getOperand(0);
      for (const auto [leaf, part] : zip(leaves_of(value->getType()), parts_of(value)))
        b.CreateAlignedStore(part, address(leaf), alignment(leaf), old.isVolatile());
      return true;
    }
    if (auto* extract = dyn_cast<ExtractValueInst>(&old)) {
      Value* whole = extract->getAggregateOperand();
      const auto [first, count] = span_of(whole->getType(), extract->getIndices());
      const Parts parts(ArrayRef<Value*>(parts_of(whole)).slice(first, count));
      if (old.getType()->isAggregateType())
        parts_[&old] = parts;
      else
        old.replaceAllUsesWith(parts[0]);
      return true;
    }
    if (!old.getType()->isAggregateType())
      return false;

    Parts parts;
    if (auto* insert = dyn_cast<InsertValueInst>(&old)) {
      parts = parts_of(insert->getAggregateOperand());
      copy(parts_of(insert->getInsertedValueOperand()),
           parts.begin() + span_of(old.getType(), insert->getIndices()).first);
    } else if (isa<FreezeInst>(old)) {
      for (Value* part : parts_of(old.getOperand(0)))
        parts.push_back(b.CreateFreeze(part));
    } else if (isa<SelectInst>(old)) {
      for (const auto [one, other] : zip(parts_of(old.getOperand(1)), parts_of(old.getOperand(2))))
        parts.push_back(b.CreateSelect(old.getOperand(0), one, other));
    } else {
      const bool stays = !isa<PHINode, LoadInst>(old);
      if (stays)
        b.SetInsertPoint(old.getNextNode());
      for (const Leaf& leaf : leaves_of(old.getType())) {
        if (stays)
          parts.push_back(b.CreateExtractValue(&old, leaf.path));
        else if (isa<PHINode>(old))
          parts.push_back(b.CreatePHI(leaf.type, old.getNumOperands()));
        else
          parts.push_back(
              b.CreateAlignedLoad(leaf.type, address(leaf), alignment(leaf), old.isVolatile()));
      }
      parts_[&old] = parts;
      return !stays;
    }
    parts_[&old] = parts;
    return true;
  }

  const DataLayout& layout_;
  DenseMap<Value*, Parts> parts_;
};

} // namespace

void expand_memory_intrinsics(Function& function) {
  for (MemIntrinsic* call : all_of_kind<MemIntrinsic>(function))
    expand(*call);
}

void split_aggregates(Function& function) {
  const Splitter splitter(function);
}

} // namespace tenon::compiler
