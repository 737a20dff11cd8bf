#include "devices/cpu/memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>

#include <sys/mman.h>

#include "runtime/error.h"
#include "runtime/process.h"
#include "runtime/thread_pool.h"

namespace tenon::devices::cpu {
namespace {

using runtime::Chunks;
using runtime::ThreadPool;

constexpr uint64_t huge_page_size = uint64_t{2} << 20;

// Buffers on huge pages would all start in the same cache sets, and evict each other when a kernel
// walks several in step. Each starts a different number of these into its first page.
constexpr uint64_t stagger_step = page_size + 3 * abi::base_alignment;
constexpr uint64_t stagger_count = 16;

// Array libraries make and drop a temporary for each operation. Fresh pages would have to be
// faulted in and cleared each time, which takes longer than the operation.
constexpr uint64_t spare_bytes_limit = uint64_t{256} << 20;

// A transfer is shared out in pieces of this size.
constexpr uint64_t piece_bytes = uint64_t{256} << 10;

class SparePages {
public:
  std::unique_ptr<Pages> take(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(spares_, size, &Pages::size);
    if (found == spares_.end())
      return nullptr;
    std::unique_ptr<Pages> pages = std::move(*found);
    spares_.erase(found);
    bytes_ -= size;
    return pages;
  }

  void keep(std::unique_ptr<Pages> pages) {
    if (pages->size() > spare_bytes_limit)
      return;
    const std::scoped_lock lock(mutex_);
    bytes_ += pages->size();
    spares_.push_front(std::move(pages));
    for (; bytes_ > spare_bytes_limit; spares_.pop_back())
      bytes_ -= spares_.back()->size();
  }

private:
  std::mutex mutex_;
  std::list<std::unique_ptr<Pages>> spares_;
  uint64_t bytes_ = 0;
};

class LargeMemory final : public runtime::Memory {
public:
  explicit LargeMemory(uint64_t size) {
    static std::atomic<uint64_t> counter;
    const uint64_t room = round_up(size + stagger_count * stagger_step, huge_page_size);
    pages_ = runtime::per_process<SparePages>().take(room + huge_page_size);
    const bool is_fresh = !pages_;
    if (is_fresh)
      pages_ = std::make_unique<Pages>(room + huge_page_size);
    const auto start = reinterpret_cast<uintptr_t>(pages_->data());
    data_ = pages_->data() + (round_up(start, huge_page_size) - start);
    if (is_fresh) // The last huge page would be mostly waste.
      madvise(data_, (size + huge_page_size / 2) / huge_page_size * huge_page_size, MADV_HUGEPAGE);
    data_ += counter++ % stagger_count * stagger_step;
  }
  ~LargeMemory() override { runtime::per_process<SparePages>().keep(std::move(pages_)); }

  uint8_t* data() const override { return data_; }

private:
  std::unique_ptr<Pages> pages_;
  uint8_t* data_;
};

class SmallMemory final : public runtime::Memory {
public:
  explicit SmallMemory(uint64_t size)
      : data_(std::aligned_alloc(abi::base_alignment, round_up(size, abi::base_alignment))) {
    runtime::require(data_ != nullptr, CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot allocate {} bytes",
                     size);
  }
  ~SmallMemory() override { std::free(data_); }

  uint8_t* data() const override { return static_cast<uint8_t*>(data_); }

private:
  void* data_;
};

// Calls `body` for stretches of `count` things that have `bytes` each.
template <class Body>
void in_pieces(uint64_t count, uint64_t bytes, const Body& body) {
  if (count * bytes < 2 * piece_bytes)
    return body(0, count);
  const uint64_t step = divide_up(piece_bytes, bytes);
  ThreadPool::instance().share(divide_up(count, step), 1, [&](Chunks& chunks) {
    while (const auto chunk = chunks.next())
      body(chunk->first * step, std::min(count, (chunk->first + chunk->count) * step));
  });
}

bool is_dense(const runtime::Box& box, const abi::Extent& size) {
  return (size[1] == 1 || box.row_pitch == size[0]) &&
         (size[2] == 1 || box.slice_pitch == size[0] * size[1]);
}

} // namespace

Pages::Pages(uint64_t size) : size_(size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  runtime::require(data != MAP_FAILED, CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot map {} bytes",
                   size);
  data_ = static_cast<uint8_t*>(data);
}

Pages::~Pages() {
  munmap(data_, size_);
}

std::unique_ptr<runtime::Memory> allocate_memory(uint64_t size) {
  if (size >= huge_page_size / 2)
    return std::make_unique<LargeMemory>(size);
  return std::make_unique<SmallMemory>(size);
}

void copy_box(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size) {
  if (is_dense(to, size) && is_dense(from, size)) {
    const uint64_t bytes = size[0] * size[1] * size[2];
    // A program may read a buffer back into the very memory that it is made of.
    if (to.first == from.first || bytes == 0)
      return;
    if (std::less()(to.first, from.first + bytes) && std::less()(from.first, to.first + bytes))
      std::memmove(to.first, from.first, bytes);
    else
      in_pieces(bytes, 1, [&](uint64_t first, uint64_t end) {
        std::memcpy(to.first + first, from.first + first, end - first);
      });
    return;
  }
  in_pieces(size[1] * size[2], size[0], [&](uint64_t first, uint64_t end) {
    for (uint64_t row = first; row < end; ++row) {
      const uint64_t y = row % size[1];
      const uint64_t z = row / size[1];
      std::memmove(to.first + y * to.row_pitch + z * to.slice_pitch,
                   from.first + y * from.row_pitch + z * from.slice_pitch, size[0]);
    }
  });
}

void fill_bytes(uint8_t* first, uint64_t size, ByteView pattern) {
  const bool is_one_byte = std::ranges::count(pattern, pattern[0]) == std::ssize(pattern);
  std::array<uint8_t, abi::base_alignment> line{};
  for (size_t i = 0; i < line.size(); ++i)
    line[i] = pattern[i & (pattern.size() - 1)];
  in_pieces(size, 1, [&](uint64_t at, uint64_t end) {
    if (is_one_byte) {
      std::memset(first + at, pattern[0], end - at);
      return;
    }
    const auto repeated = line; // A copy that the stores cannot alias stays in registers.
    uint8_t* const start = first;
    for (; end - at >= repeated.size(); at += repeated.size())
      std::memcpy(start + at, repeated.data(), repeated.size());
    std::memcpy(start + at, repeated.data(), end - at);
  });
}

} // namespace tenon::devices::cpu
