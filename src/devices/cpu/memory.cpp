#include "devices/cpu/memory.h"

#include <cstdlib>

#include <sys/mman.h>

#include "runtime/error.h"
#include "runtime/process.h"
#include "runtime/spares.h"

namespace tenon::devices::cpu {
namespace {

constexpr uint64_t huge_page_size = uint64_t{2} << 20;

// Buffers on huge pages would all start in the same cache sets, and evict each other when a kernel
// walks several in step. Each starts a different number of these into its first page.
constexpr uint64_t stagger_step = page_size + 3 * abi::base_alignment;
constexpr uint64_t stagger_count = 16;

// Array libraries make and drop a temporary for each operation. Fresh pages would have to be
// faulted in and cleared each time, which takes longer than the operation.
constexpr uint64_t spare_bytes_limit = uint64_t{256} << 20;

struct SparePages : runtime::Spares<Pages> {
  SparePages() : Spares(spare_bytes_limit) {}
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

} // namespace tenon::devices::cpu
