#include "devices/cuda/heap.h"

#include <bit>
#include <map>

#include <sys/mman.h>
#include <unistd.h>

#include "runtime/error.h"
#include "runtime/process.h"

namespace tenon::devices::cuda {
namespace {

// A GPU's large page.
constexpr uint64_t slab_bytes = uint64_t{2} << 20;
constexpr uint64_t smallest_piece = 256;
constexpr uint64_t largest_piece = slab_bytes / 2;
constexpr unsigned portable_and_mapped = 3;

class AddressMap {
public:
  void add(const uint8_t* first, uint64_t size, Space space) {
    const std::scoped_lock lock(mutex_);
    by_end_[first + size] = {first, space};
  }

  void remove(const uint8_t* first, uint64_t size) {
    const std::scoped_lock lock(mutex_);
    by_end_.erase(first + size);
  }

  Space find(const void* address) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_end_.upper_bound(address);
    return found == by_end_.end() || std::less()(address, found->second.first)
               ? Space::Pageable
               : found->second.second;
  }

private:
  std::mutex mutex_;
  std::map<const void*, std::pair<const void*, Space>> by_end_;
};

} // namespace

Space space_of(const void* address) {
  return runtime::per_process<AddressMap>().find(address);
}

// One allocation of the driver's.
class Heap::Block {
public:
  Block(Gpu& gpu, Space space, uint64_t size) : gpu_(gpu), space_(space), size_(size) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() {
    const Gpu::Scope scope(gpu_, std::nothrow);
    if (!scope || data_ == nullptr)
      return;
    runtime::per_process<AddressMap>().remove(data_, size_);
    if (space_ == Space::Device)
      driver().free(data_);
    else if (space_ == Space::Pinned)
      driver().host_free(data_);
    else
      free_twin();
  }

  // Apart from the constructor, so that the destructor cleans up after a failure.
  void allocate() {
    const Gpu::Scope scope(gpu_);
    const std::string action =
        fmt::format("allocate {} bytes {} the GPU", size_, space_ == Space::Pinned ? "for" : "on");
    if (space_ == Space::Device)
      check(driver().allocate(&data_, size_), action);
    else if (space_ == Space::Pinned)
      check(driver().host_allocate(&data_, size_, portable_and_mapped), action);
    else
      allocate_twin(action);
    runtime::per_process<AddressMap>().add(data_, size_,
                                           space_ == Space::Twin ? Space::Device : space_);
  }

  uint8_t* data() const { return data_; }
  uint8_t* host_side() const { return alias_ != nullptr ? alias_ : data_; }
  uint64_t size() const { return size_; }

private:
  // The driver reserves its addresses in the host's address space too, and leaves them empty.
  void allocate_twin(const std::string& action) {
    const AllocationProperties properties{.location = {.ordinal = gpu_.ordinal()}};
    check(driver().address_reserve(&data_, size_, slab_bytes, nullptr, 0), action);
    uint64_t physical = 0;
    check(driver().physical_create(&physical, size_, &properties, 0), action);
    const Result mapping = driver().map(data_, size_, 0, physical, 0);
    driver().physical_release(physical); // The mapping keeps it.
    check(mapping, action);
    is_mapped_ = true;
    const Access access{properties.location};
    check(driver().set_access(data_, size_, &access, 1), action);

    const runtime::Descriptor pages(memfd_create("tenon", MFD_CLOEXEC));
    const auto map_pages = [&](void* address, int flags) {
      void* mapped =
          mmap(address, size_, PROT_READ | PROT_WRITE, MAP_SHARED | flags, pages.get(), 0);
      runtime::require(mapped != MAP_FAILED, CL_OUT_OF_HOST_MEMORY, "cannot map {} bytes", size_);
      return static_cast<uint8_t*>(mapped);
    };
    runtime::require(pages && ftruncate(pages.get(), static_cast<off_t>(size_)) == 0,
                     CL_OUT_OF_HOST_MEMORY, "cannot allocate {} bytes to share", size_);
    alias_ = map_pages(nullptr, 0);
    map_pages(data_, MAP_FIXED);
  }

  void free_twin() {
    if (alias_ != nullptr) {
      munmap(alias_, size_);
      std::ignore = mmap(data_, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
    if (is_mapped_)
      driver().unmap(data_, size_);
    driver().address_free(data_, size_);
  }

  Gpu& gpu_;
  Space space_;
  uint64_t size_;
  uint8_t* data_ = nullptr;
  uint8_t* alias_ = nullptr;
  bool is_mapped_ = false;
};

class Heap::Large final : public runtime::Memory {
public:
  Large(Heap& heap, uint64_t size) : heap_(heap), block_(heap.take_block(size)) {}
  ~Large() override { heap_.keep_block(std::move(block_)); }

  uint8_t* data() const override { return block_->data(); }
  uint8_t* host_side() const override { return block_->host_side(); }

private:
  Heap& heap_;
  std::shared_ptr<Block> block_;
};

class Heap::Small final : public runtime::Memory {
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
    free_.push_back(piece_);
  }

  uint8_t* data() const override { return piece_.slab->data() + piece_.offset; }
  uint8_t* host_side() const override { return piece_.slab->host_side() + piece_.offset; }

private:
  std::mutex& mutex_;
  std::vector<Piece>& free_;
  Piece piece_{};
};

std::unique_ptr<runtime::Memory> Heap::allocate(uint64_t size) {
  if (size <= largest_piece)
    return std::make_unique<Small>(*this, std::bit_ceil(std::max(size, smallest_piece)));
  return std::make_unique<Large>(*this, round_up(size, slab_bytes));
}

std::shared_ptr<Heap::Block> Heap::take_block(uint64_t size) {
  std::unique_lock lock(blocks_mutex_);
  if (const auto spare = std::ranges::find(spares_, size, &Block::size); spare != spares_.end()) {
    std::shared_ptr<Block> block = std::move(*spare);
    spares_.erase(spare);
    spare_bytes_ -= size;
    return block;
  }
  lock.unlock();
  auto block = std::make_shared<Block>(gpu_, space_, size);
  block->allocate();
  return block;
}

void Heap::free_spares() {
  std::list<std::shared_ptr<Block>> dropped; // They are freed without the lock.
  const std::scoped_lock lock(blocks_mutex_);
  dropped.swap(spares_);
  spare_bytes_ = 0;
}

void Heap::keep_block(std::shared_ptr<Block> block) {
  if (block->size() > most_spare_bytes_)
    return;
  std::list<std::shared_ptr<Block>> dropped; // They are freed without the lock.
  const std::scoped_lock lock(blocks_mutex_);
  spare_bytes_ += block->size();
  spares_.push_front(std::move(block));
  while (spare_bytes_ > most_spare_bytes_) {
    spare_bytes_ -= spares_.back()->size();
    dropped.splice(dropped.end(), spares_, std::prev(spares_.end()));
  }
}

} // namespace tenon::devices::cuda
