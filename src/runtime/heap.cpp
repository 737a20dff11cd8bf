#include "runtime/heap.h"

#include <bit>
#include <map>

#include "runtime/process.h"

namespace tenon::runtime {
namespace {

// A GPU's large page.
constexpr uint64_t slab_bytes = uint64_t{2} << 20;
constexpr uint64_t smallest_piece = 256;
constexpr uint64_t largest_piece = slab_bytes / 2;

class AddressMap {
public:
  void add(uint64_t size, Realm realm, Location location) {
    const std::scoped_lock lock(mutex_);
    by_end_[location.block->data() + size] = {realm, location};
  }

  void remove(const uint8_t* first, uint64_t size) {
    const std::scoped_lock lock(mutex_);
    by_end_.erase(first + size);
  }

  Location find(Realm realm, const void* address) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_end_.upper_bound(address);
    if (found == by_end_.end() || found->second.first != realm)
      return {};
    const Location& location = found->second.second;
    return std::less()(address, location.block->data()) ? Location{} : location;
  }

private:
  std::mutex mutex_;
  std::map<const void*, std::pair<Realm, Location>> by_end_;
};

} // namespace

Location locate(Realm realm, const void* address) {
  return per_process<AddressMap>().find(realm, address);
}

// One allocation of the driver's.
class Heap::Block {
public:
  Block(const Heap& heap, uint64_t size) : memory_(heap.source_(size)), size_(size) {
    per_process<AddressMap>().add(size_, heap.realm_, {heap.space_, memory_.get()});
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { per_process<AddressMap>().remove(data(), size_); }

  uint8_t* data() const { return memory_->data(); }
  uint8_t* host_side() const { return memory_->host_side(); }
  uint64_t size() const { return size_; }

private:
  std::unique_ptr<Memory> memory_;
  uint64_t size_;
};

class Heap::Large final : public Memory {
public:
  Large(Heap& heap, uint64_t size) : heap_(heap), block_(heap.take_block(size)) {}
  ~Large() override { heap_.spares_.keep(std::move(block_)); }

  uint8_t* data() const override { return block_->data(); }
  uint8_t* host_side() const override { return block_->host_side(); }

private:
  Heap& heap_;
  std::unique_ptr<Block> block_;
};

class Heap::Small final : public Memory {
public:
  // The size is a power of two.
  Small(Heap& heap, uint64_t size)
      : mutex_(heap.pieces_mutex_), free_(heap.free_pieces_[std::countr_zero(size)]) {
    const std::scoped_lock lock(mutex_);
    if (!free_.empty()) {
      piece_ = free_.back();
      free_.pop_back();
      return;
    }
    if (heap.slab_left_ < size) {
      heap.slabs_.push_back(heap.take_block(slab_bytes));
      heap.slab_left_ = slab_bytes;
    }
    piece_ = {heap.slabs_.back().get(), slab_bytes - heap.slab_left_};
    heap.slab_left_ -= size;
  }

  ~Small() override {
    const std::scoped_lock lock(mutex_);
    if_memory_allows([this] { free_.push_back(piece_); });
  }

  uint8_t* data() const override { return piece_.slab->data() + piece_.offset; }
  uint8_t* host_side() const override { return piece_.slab->host_side() + piece_.offset; }

private:
  std::mutex& mutex_;
  std::vector<Piece>& free_;
  Piece piece_{};
};

Heap::Heap(Realm realm, Space space, uint64_t most_spare_bytes, Source source)
    : realm_(realm), space_(space), source_(std::move(source)), spares_(most_spare_bytes) {}

Heap::~Heap() = default;

std::unique_ptr<Memory> Heap::allocate(uint64_t size) {
  if (size <= largest_piece)
    return std::make_unique<Small>(*this, std::bit_ceil(std::max(size, smallest_piece)));
  return std::make_unique<Large>(*this, round_up(size, slab_bytes));
}

std::unique_ptr<Heap::Block> Heap::take_block(uint64_t size) {
  std::unique_ptr<Block> spare = spares_.take(size);
  return spare ? std::move(spare) : std::make_unique<Block>(*this, size);
}

void Heap::free_spares() {
  spares_.trim(0);
}

} // namespace tenon::runtime
