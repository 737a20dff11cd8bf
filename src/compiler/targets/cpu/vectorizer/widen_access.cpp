// Loads and stores. An affine address gives plain vector accesses and shuffles, behind a run-time
// test if its guard or the mask needs one. Gathers and scatters are the last resort.
#include <llvm/Analysis/VectorUtils.h>

#include "abi/cpu_entry.h"
#include "compiler/ir.h"
#include "compiler/targets/cpu/vectorizer/access_costs.h"
#include "compiler/targets/cpu/vectorizer/lane_addresses.h"
#include "compiler/targets/cpu/vectorizer/transpose.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr auto local_space = number_of(abi::AddressSpace::Local);

constexpr int64_t cache_line = 64;

class AccessWidener {
public:
  AccessWidener(LaneBuilder& builder, const Instruction& source, const Mask& mask)
      : b_(builder), mask_(mask), width_(builder.width()),
        pointer_(getLoadStorePointerOperand(&source)), type_(getLoadStoreType(&source)),
        element_(type_->getScalarType()), members_(leaf_types(type_).size()),
        element_size_(static_cast<int64_t>(builder.layout().getTypeStoreSize(element_))),
        shape_(builder.shapes().shape(pointer_)),
        is_streamed_(source.hasMetadata(streamed_metadata)) {
    if (const auto* store = dyn_cast<StoreInst>(&source))
      stored_ = b_.parts(store->getValueOperand());
  }

  Parts widen() {
    if (!shape_.is_affine() || (shape_.stride == 0 && is_store()))
      return scattered();
    Value* guard = b_.lookup(pointer_).guard;
    if (shape_.stride == 0)
      return b_.choose(guard, [&] { return broadcast(); }, [&] { return scattered(); });
    if (is_streamed_ && mask_.is_full() && guard == nullptr && is_dense() && members_ == 1 &&
        size() * width_.total() % cache_line == 0)
      return streamed();
    if (mask_.is_full() || may_touch_idle_lanes() || masks_cheaply())
      return b_.choose(guard, [&] { return strided(mask_); }, [&] { return scattered(); });
    const bool can_mask = guard == nullptr && is_dense() && members_ == 1 && has_masked_form();
    return b_.choose(
        b_.both(guard, b_.all(mask_)), [&] { return strided({}); },
        [&] { return can_mask ? strided(mask_) : scattered(); });
  }

private:
  bool is_store() const { return !stored_.empty(); }
  int64_t size() const { return element_size_ * members_; }
  bool is_dense() const { return shape_.stride == size(); }
  bool has_masked_form() const {
    return b_.unit().has_mask_registers || (b_.unit().has_masked_memory && element_size_ >= 4);
  }

  // Without mask registers, a masked store is many times slower than a plain one.
  bool masks_cheaply() const {
    return is_dense() && members_ == 1 && has_masked_form() &&
           (!is_store() || b_.unit().has_mask_registers);
  }

  // Local and private memory belong to this thread, and reach past any active lane.
  bool may_touch_idle_lanes() const {
    if (is_store() && (!is_dense() || members_ > 1))
      return false;
    const unsigned space = pointer_->getType()->getPointerAddressSpace();
    return (space == interleaved_space && is_dense()) ||
           (space == local_space &&
            (std::abs(shape_.stride) * width_.total()) + size() <= abi::cpu_local_margin);
  }

  // Runs `access` for each part, on that part's columns, and regroups the results by member.
  Parts for_each_part(const Parts& stored, function_ref<Parts(unsigned, const Parts&)> access) {
    Parts result(is_store() ? 0 : members_ * width_.parts);
    for (const unsigned part : seq(width_.parts)) {
      Parts columns;
      for (size_t index = part; index < stored.size(); index += width_.parts)
        columns.push_back(stored[index]);
      for (const auto [member, column] : enumerate(access(part, columns)))
        result[(member * width_.parts) + part] = column;
    }
    return result;
  }

  Parts broadcast() {
    Parts result;
    for (Value* leaf : split_leaves(b_, b_.CreateAlignedLoad(type_, b_.scalar(pointer_), Align(1))))
      result.append(width_.parts, b_.splat(leaf));
    return result;
  }

  Value* lane_address(unsigned lane) {
    return b_.CreatePtrAdd(b_.scalar(pointer_), b_.getInt64(shape_.stride * lane));
  }

  Parts strided(const Mask& mask) {
    return for_each_part(stored_, [&](unsigned part, const Parts& columns) {
      const unsigned first = part * width_.lanes;
      if (members_ == 1 && is_dense())
        return contiguous(lane_address(first), columns, mask, part);
      if (members_ == 1 && shape_.stride == -size())
        return reversed(lane_address(first + width_.lanes - 1), columns);
      if (!is_transposed() && is_store() && is_dense())
        return interleave(lane_address(first), columns);
      if (!is_transposed() && !is_store() && shape_.stride > 0 &&
          shape_.stride <= max_spanned_stride && shape_.stride % element_size_ == 0)
        return deinterleave(lane_address(first));
      Parts addresses;
      for (const unsigned lane : seq(first, first + width_.lanes))
        addresses.push_back(lane_address(lane));
      return by_lane(addresses, columns);
    });
  }

  Parts streamed() {
    Value* place = b_.CreatePtrToInt(lane_address(0), b_.getInt64Ty());
    const auto store_lines = [&] {
      for (const auto [part, column] : enumerate(stored_))
        b_.CreateAlignedStore(column, lane_address(part * width_.lanes),
                              Align(std::min(cache_line, size() * width_.lanes)))
            ->setMetadata(LLVMContext::MD_nontemporal,
                          MDNode::get(b_.getContext(), ConstantAsMetadata::get(b_.getInt32(1))));
      return Parts();
    };
    return b_.choose(b_.CreateIsNull(b_.CreateAnd(place, cache_line - 1)), store_lines,
                     [&] { return strided({}); });
  }

  Parts contiguous(Value* address, const Parts& columns, const Mask& mask, unsigned part) {
    Type* vector = b_.vector_type(element_);
    const bool is_masked = !mask.is_full() && (!may_touch_idle_lanes() ||
                                               (is_store() && b_.unit().has_mask_registers));
    if (!is_store())
      return {is_masked ? static_cast<Value*>(
                              b_.CreateMaskedLoad(vector, address, Align(1), mask.parts[part]))
                        : b_.CreateAlignedLoad(vector, address, Align(1))};
    Value* value = columns.front();
    if (is_masked) {
      b_.CreateMaskedStore(value, address, Align(1), mask.parts[part]);
      return {};
    }
    if (!mask.is_full())
      value =
          b_.CreateSelect(mask.parts[part], value, b_.CreateAlignedLoad(vector, address, Align(1)));
    b_.CreateAlignedStore(value, address, Align(1));
    return {};
  }

  Parts reversed(Value* address, const Parts& columns) {
    if (is_store())
      return contiguous(address, {b_.CreateVectorReverse(columns.front())}, {}, 0);
    return {b_.CreateVectorReverse(contiguous(address, {}, {}, 0).front())};
  }

  Parts interleave(Value* address, const Parts& columns) {
    Value* rows = b_.CreateShuffleVector(concatenateVectors(b_, columns),
                                         createInterleaveMask(width_.lanes, members_));
    b_.CreateAlignedStore(rows, address, Align(1));
    return {};
  }

  // Reads from the first lane's first byte to the last lane's last, and no further.
  Parts deinterleave(Value* address) {
    const auto step = static_cast<unsigned>(shape_.stride / element_size_);
    Value* span = b_.CreateAlignedLoad(
        FixedVectorType::get(element_, (step * (width_.lanes - 1)) + members_), address, Align(1));
    Parts columns;
    for (const unsigned member : seq(members_))
      columns.push_back(b_.CreateShuffleVector(span, createStrideMask(member, step, width_.lanes)));
    return columns;
  }

  bool is_transposed() const {
    return members_ > 1 && suits_transposition(*cast<FixedVectorType>(type_));
  }

  Parts by_lane(const Parts& addresses, const Parts& columns) {
    if (members_ > 1 && element_size_ >= 4) {
      if (!is_store())
        return load_rows(b_, cast<FixedVectorType>(type_), addresses);
      store_rows(b_, columns, addresses);
      return {};
    }
    Parts loaded(is_store() ? 0 : members_, PoisonValue::get(b_.vector_type(element_)));
    for (const auto [lane, row] : enumerate(addresses)) {
      for (const unsigned member : seq(members_)) {
        Value* address = b_.CreateConstGEP1_64(element_, row, member);
        if (is_store())
          b_.CreateAlignedStore(b_.CreateExtractElement(columns[member], lane), address, Align(1));
        else
          loaded[member] = b_.CreateInsertElement(
              loaded[member], b_.CreateAlignedLoad(element_, address, Align(1)), lane);
      }
    }
    return loaded;
  }

  Parts scattered() {
    const bool has_instruction = b_.unit().has_fast_gather && element_size_ >= 4 &&
                                 !is_transposed() && (!is_store() || b_.unit().has_mask_registers);
    if (has_instruction) {
      const Parts vectors = address_vectors(b_, *pointer_);
      return for_each_part(stored_, [&](unsigned part, const Parts& columns) {
        return gather_or_scatter(vectors[part], columns, b_.mask_part(mask_, part));
      });
    }
    // Repeating an access is cheaper than a branch for each lane.
    const Parts addresses = lane_addresses(b_, *pointer_, mask_);
    const Parts stored = is_store() ? fill_idle_lanes(b_, stored_, mask_) : Parts();
    return for_each_part(stored, [&](unsigned part, const Parts& columns) {
      return by_lane(Parts(ArrayRef(addresses).slice(size_t{part} * width_.lanes, width_.lanes)),
                     columns);
    });
  }

  Parts gather_or_scatter(Value* rows, const Parts& columns, Value* active) {
    Parts loaded;
    for (const unsigned member : seq(members_)) {
      Value* addresses = member == 0 ? rows : b_.CreateConstGEP1_64(element_, rows, member);
      if (is_store())
        b_.CreateMaskedScatter(columns[member], addresses, Align(1), active);
      else
        loaded.push_back(
            b_.CreateMaskedGather(b_.vector_type(element_), addresses, Align(1), active));
    }
    return loaded;
  }

  LaneBuilder& b_;
  const Mask& mask_;
  Width width_;
  const Value* pointer_;
  Type* type_;
  Type* element_;
  unsigned members_;
  int64_t element_size_;
  Shape shape_;
  bool is_streamed_;
  Parts stored_;
};

bool is_unordered(const Instruction& access) {
  return !is_seen_by_other_threads(*getLoadStorePointerOperand(&access)) ||
         (!access.isVolatile() && !access.isAtomic());
}

} // namespace

void widen_prefetch(LaneBuilder& builder, const Instruction& source) {
  const Value& pointer = *source.getOperand(0);
  const Shape shape = builder.shapes().shape(&pointer);
  Parts lines;
  if (shape.is_affine() && shape.stride <= cache_line)
    for (int64_t offset = 0; offset < shape.stride * builder.width().total(); offset += cache_line)
      lines.push_back(builder.CreatePtrAdd(builder.scalar(&pointer), builder.getInt64(offset)));
  else
    lines = lane_addresses(builder, pointer, {});
  for (Value* line : lines)
    builder.Insert(source.clone())->setOperand(0, line);
}

std::optional<Parts> widen_access(LaneBuilder& builder, const Instruction& source,
                                  const Mask& mask) {
  if (!isa<LoadInst, StoreInst>(source))
    return std::nullopt;
  const auto* store = dyn_cast<StoreInst>(&source);
  if (store != nullptr && builder.shapes().shape(store->getPointerOperand()).is_uniform()) {
    if (!builder.shapes().shape(store->getValueOperand()).is_uniform())
      return std::nullopt;
    builder.clone_on_scalars(source);
    return Parts();
  }
  Type* element = getLoadStoreType(&source)->getScalarType();
  const uint64_t bits =
      element->isAggregateType() ? 0 : builder.layout().getTypeSizeInBits(element).getFixedValue();
  if (bits < 8 || bits > 64 || !isPowerOf2_64(bits) || !is_unordered(source))
    return std::nullopt;
  return AccessWidener(builder, source, mask).widen();
}

} // namespace tenon::compiler::cpu
