#include "compiler/targets/cpu/vectorizer/merge_accesses.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/IRBuilder.h>

#include "abi/kernel_abi.h"
#include "compiler/ir.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr int64_t max_row_bytes = 64;
// These two bound the work for each instruction.
constexpr size_t max_open_groups = 12;
constexpr int64_t max_group_reach = 256;

struct Access {
  Instruction* instruction;
  int64_t offset; // From the group's first access.
};

bool comes_before(const Access& first, const Access& second) {
  return first.instruction->comesBefore(second.instruction);
}

// Accesses of one size, at constant distances, that may all move to one place.
struct Group {
  const SCEV* origin;
  int64_t size;
  bool is_store;
  SmallVector<Access> accesses;
  SmallVector<Instruction*> crossed; // For loads: the writes since the first of them.
};

// A run of adjacent accesses, by offset. Members smaller than 32 bits are packed into words,
// since shifts are cheaper than byte shuffles.
class Row {
public:
  Row(ArrayRef<Access> accesses, int64_t member_size)
      : accesses_(accesses), member_size_(member_size), b_(accesses.front().instruction) {
    const int64_t bytes = accesses.back().offset - accesses.front().offset + member_size;
    const int64_t packed = bytes % 4 == 0 ? 4 : bytes == 2 ? 2 : member_size;
    word_size_ = std::max(member_size, packed);
    word_ = getLoadStoreType(accesses.front().instruction);
    if (word_size_ != member_size || word_->isPointerTy())
      word_ = b_.getIntNTy(8 * word_size_);
    type_ = bytes == word_size_ ? word_ : FixedVectorType::get(word_, bytes / word_size_);
  }

  void merge_loads() {
    Value* row =
        b_.CreateAlignedLoad(type_, address_at(*min_element(accesses_, comes_before)), Align(1));
    for (const Access& access : accesses_) {
      Value* member = type_->isVectorTy() ? b_.CreateExtractElement(row, word_of(access)) : row;
      if (word_size_ != member_size_)
        member =
            b_.CreateTrunc(b_.CreateLShr(member, shift_of(access)), b_.getIntNTy(8 * member_size_));
      access.instruction->replaceAllUsesWith(reinterpret(member, access.instruction->getType()));
    }
  }

  void merge_stores() {
    Value* address = address_at(*max_element(accesses_, comes_before));
    SmallVector<Value*> words(word_of(accesses_.back()) + 1);
    for (const Access& access : accesses_) {
      Value* member = cast<StoreInst>(access.instruction)->getValueOperand();
      if (word_size_ != member_size_) {
        // A member that is poison, like a 3-vector's padding, must not spoil its word.
        member = b_.CreateFreeze(reinterpret(member, b_.getIntNTy(8 * member_size_)));
        member = b_.CreateShl(b_.CreateZExt(member, word_), shift_of(access));
      }
      Value*& word = words[word_of(access)];
      word = word != nullptr ? b_.CreateOr(word, member) : reinterpret(member, word_);
    }
    Value* row = type_->isVectorTy() ? PoisonValue::get(type_) : words.front();
    if (type_->isVectorTy())
      for (const auto [index, word] : enumerate(words))
        row = b_.CreateInsertElement(row, word, index);
    b_.CreateAlignedStore(row, address, Align(1));
  }

private:
  int64_t place_of(const Access& access) const { return access.offset - accesses_.front().offset; }
  uint64_t word_of(const Access& access) const { return place_of(access) / word_size_; }
  uint64_t shift_of(const Access& access) const { return 8 * (place_of(access) % word_size_); }

  Value* address_at(const Access& anchor) {
    b_.SetInsertPoint(anchor.instruction);
    Value* pointer = getLoadStorePointerOperand(anchor.instruction);
    return place_of(anchor) == 0 ? pointer
                                 : b_.CreatePtrAdd(pointer, b_.getInt64(-place_of(anchor)));
  }

  Value* reinterpret(Value* value, Type* type) {
    if (value->getType() == type)
      return value;
    value = b_.CreateBitOrPointerCast(value, b_.getIntNTy(8 * member_size_));
    return b_.CreateBitOrPointerCast(value, type);
  }

  ArrayRef<Access> accesses_;
  int64_t member_size_;
  IRBuilder<> b_;
  int64_t word_size_;
  Type* word_;
  Type* type_;
};

class BlockMerger {
public:
  BlockMerger(const ShapeAnalysis& shapes, ScalarEvolution& evolution, AAResults& aliases,
              unsigned opcode)
      : shapes_(shapes), evolution_(evolution), aliases_(aliases), opcode_(opcode) {}

  std::vector<Group> find_groups(BasicBlock& block) {
    for (Instruction& instruction : block)
      if (instruction.mayReadOrWriteMemory())
        visit(instruction);
    append_range(closed_, open_);
    return std::move(closed_);
  }

private:
  int64_t mergeable_size(Instruction& access) const {
    if (access.getOpcode() != opcode_ || access.isVolatile() || access.isAtomic() ||
        shapes_.is_seed(access))
      return 0;
    Type* type = getLoadStoreType(&access);
    if (type->isVectorTy() || type->isAggregateType())
      return 0;
    const uint64_t bits = access.getDataLayout().getTypeSizeInBits(type);
    const auto size = static_cast<int64_t>(bits / 8);
    const Shape shape = shapes_.shape(getLoadStorePointerOperand(&access));
    const bool is_contiguous = shape.is_affine() && std::abs(shape.stride) <= size;
    return bits >= 8 && bits <= 64 && isPowerOf2_64(bits) && !is_contiguous ? size : 0;
  }

  bool conflict(Instruction& access, Instruction& other) const {
    if (other.isAtomic() || other.isVolatile())
      return true;
    const ModRefInfo effect = aliases_.getModRefInfo(&other, MemoryLocation::get(&access));
    return isa<StoreInst>(access) ? isModOrRefSet(effect) : isModSet(effect);
  }

  // Loads move up to the first of their row, and stores down to the last.
  void visit(Instruction& instruction) {
    const int64_t size = mergeable_size(instruction);
    const bool is_store = isa<StoreInst>(instruction);
    const SCEV* address =
        size != 0 ? evolution_.getSCEV(getLoadStorePointerOperand(&instruction)) : nullptr;
    bool placed = size == 0;

    std::vector<Group> still_open;
    for (Group& group : open_) {
      const bool joins = !placed && group.size == size && try_add(group, instruction, address);
      placed |= joins;
      if (!group.is_store && instruction.mayWriteToMemory())
        group.crossed.push_back(&instruction);
      const bool blocked =
          group.is_store && !joins && any_of(group.accesses, [&](const Access& access) {
            return conflict(*access.instruction, instruction);
          });
      const bool is_spent = group.crossed.size() + group.accesses.size() > max_group_reach / 2;
      (blocked || is_spent ? closed_ : still_open).push_back(std::move(group));
    }
    open_ = std::move(still_open);
    if (!placed)
      open_.push_back({address, size, is_store, {{&instruction, 0}}});
    if (open_.size() > max_open_groups) {
      closed_.push_back(std::move(open_.front()));
      open_.erase(open_.begin());
    }
  }

  bool try_add(Group& group, Instruction& instruction, const SCEV* address) const {
    if (address->getType() != group.origin->getType())
      return false;
    const std::optional<APInt> distance =
        evolution_.computeConstantDifference(address, group.origin);
    if (!distance || distance->abs().ugt(max_group_reach))
      return false;
    const int64_t offset = distance->getSExtValue();
    if (offset % group.size != 0 ||
        any_of(group.accesses, [&](const Access& other) { return other.offset == offset; }) ||
        any_of(group.crossed, [&](Instruction* write) { return conflict(instruction, *write); }))
      return false;
    group.accesses.push_back({&instruction, offset});
    return true;
  }

  const ShapeAnalysis& shapes_;
  ScalarEvolution& evolution_;
  AAResults& aliases_;
  unsigned opcode_;
  std::vector<Group> open_;
  std::vector<Group> closed_;
};

// Whether three members, as of a uchar3, may be taken with the fourth. An aligned load stays in its
// page, and no other thread sees local memory. A store puts back what it found there, which must
// not be another lane's.
bool may_pad(const Group& group, ArrayRef<Access> run, const ShapeAnalysis& shapes) {
  const Instruction* first = run.front().instruction;
  if (run.size() != 3 || run.back().offset - run.front().offset != 2 * group.size)
    return false;
  const bool is_local = getLoadStoreAddressSpace(first) == number_of(abi::AddressSpace::Local);
  if (!group.is_store)
    return is_local || getLoadStoreAlignment(first) >= 4 * group.size;
  const Shape shape = shapes.shape(getLoadStorePointerOperand(first));
  return is_local && group.size < 4 && !shape.guarded && shape.stride == 4 * group.size;
}

Access fourth_member(const Group& group, ArrayRef<Access> run) {
  const Access& last = *max_element(run, comes_before);
  IRBuilder<> b(last.instruction);
  Value* row = b.CreatePtrAdd(getLoadStorePointerOperand(last.instruction),
                              b.getInt64(run.front().offset - last.offset));
  Value* address = b.CreatePtrAdd(row, b.getInt64(3 * group.size));
  Type* member = b.getIntNTy(8 * group.size);
  const int64_t offset = run.back().offset + group.size;
  if (!group.is_store)
    return {b.CreateAlignedLoad(member, address, Align(1)), offset};
  Value* found = b.CreateAlignedLoad(b.getIntNTy(32 * group.size), row, Align(1));
  found = b.CreateTrunc(b.CreateLShr(found, 24 * group.size), member);
  return {b.CreateAlignedStore(found, address, Align(1)), offset};
}

bool merge_group(Group& group, const ShapeAnalysis& shapes) {
  bool merged = false;
  sort(group.accesses, [](const Access& a, const Access& b) { return a.offset < b.offset; });
  // A load may bridge one unused member; a store may not.
  const int64_t max_step = group.is_store ? group.size : 2 * group.size;
  // Rows that overlapped the next lane's would undo what is a plain vector access for each.
  const int64_t stride =
      std::abs(shapes.shape(getLoadStorePointerOperand(group.accesses.front().instruction)).stride);
  const int64_t row_bytes = stride != 0 ? std::min(stride, max_row_bytes) : max_row_bytes;
  for (ArrayRef<Access> rest = group.accesses; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() && rest[count].offset - rest[count - 1].offset <= max_step &&
           rest[count].offset - rest.front().offset < row_bytes)
      ++count;
    SmallVector<Access> run(rest.take_front(count));
    rest = rest.drop_front(count);
    if (count == 1)
      continue;
    if (may_pad(group, run, shapes))
      run.push_back(fourth_member(group, run));
    Row row(run, group.size);
    group.is_store ? row.merge_stores() : row.merge_loads();
    for (const Access& access : run)
      access.instruction->eraseFromParent();
    merged = true;
  }
  return merged;
}

} // namespace

bool merge_accesses(const ShapeAnalysis& shapes, ScalarEvolution& evolution, AAResults& aliases) {
  bool merged = false;
  // One kind at a time: a rising load and a sinking store could pass each other unseen.
  for (const unsigned opcode : {Instruction::Load, Instruction::Store}) {
    std::vector<Group> groups;
    for (BasicBlock* block : shapes.blocks())
      append_range(groups, BlockMerger(shapes, evolution, aliases, opcode).find_groups(*block));
    for (Group& group : groups)
      merged |= merge_group(group, shapes);
  }
  return merged;
}

} // namespace tenon::compiler::cpu
