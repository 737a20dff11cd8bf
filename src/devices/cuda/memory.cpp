#include "devices/cuda/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "runtime/error.h"
#include "runtime/files.h"

namespace tenon::devices::cuda {
namespace {

constexpr uint64_t large_page_bytes = uint64_t{2} << 20;
constexpr unsigned portable_and_mapped = 3;

class Block final : public runtime::Memory {
public:
  Block(Gpu& gpu, Kind kind, uint64_t size) : gpu_(gpu), kind_(kind), size_(size) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() override {
    const Gpu::Scope scope(gpu_, std::nothrow);
    if (!scope || data_ == nullptr)
      return;
    if (kind_ == Kind::Device)
      driver().free(data_);
    else if (kind_ == Kind::Pinned)
      driver().host_free(data_);
    else
      free_twin();
  }

  // Apart from the constructor, so that the destructor cleans up after a failure.
  void allocate() {
    const Gpu::Scope scope(gpu_);
    const std::string action =
        fmt::format("allocate {} bytes {} the GPU", size_, kind_ == Kind::Pinned ? "for" : "on");
    if (kind_ == Kind::Device)
      check(driver().allocate(&data_, size_), action);
    else if (kind_ == Kind::Pinned)
      check(driver().host_allocate(&data_, size_, portable_and_mapped), action);
    else
      allocate_twin(action);
  }

  uint8_t* data() const override { return data_; }
  uint8_t* host_side() const override { return alias_ != nullptr ? alias_ : data_; }

private:
  // The driver reserves its addresses in the host's address space too, and leaves them empty.
  void allocate_twin(const std::string& action) {
    const AllocationProperties properties{.location = {.ordinal = gpu_.ordinal()}};
    check(driver().address_reserve(&data_, size_, large_page_bytes, nullptr, 0), action);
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
  Kind kind_;
  uint64_t size_;
  uint8_t* data_ = nullptr;
  uint8_t* alias_ = nullptr;
  bool is_mapped_ = false;
};

} // namespace

runtime::Heap::Source source_of(Gpu& gpu, Kind kind) {
  return [&gpu, kind](uint64_t size) {
    auto block = std::make_unique<Block>(gpu, kind, size);
    block->allocate();
    return block;
  };
}

} // namespace tenon::devices::cuda
