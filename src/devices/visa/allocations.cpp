#include "devices/visa/allocations.h"

#include <cstdlib>
#include <map>

#include "runtime/error.h"
#include "runtime/lock.h"

namespace tenon::devices::visa {
namespace {

// After each allocation, so that an access that overshoots does not land in the next.
constexpr uint64_t gap = 4096;

// Under the runtime lock.
std::map<uint64_t, std::shared_ptr<const ByteSpan>>& allocations() {
  static auto* const all = new std::map<uint64_t, std::shared_ptr<const ByteSpan>>;
  return *all;
}

class Allocation final : public runtime::Memory {
public:
  explicit Allocation(uint64_t size) {
    // Large blocks cost nothing until they are touched.
    void* block = std::calloc(1, abi::base_alignment + size + gap);
    runtime::require(block != nullptr, CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot allocate {} bytes",
                     size);
    address_ = round_up(reinterpret_cast<uintptr_t>(block), abi::base_alignment);
    bytes_.reset(new ByteSpan(data(), size), [block](const ByteSpan* bytes) {
      delete bytes;
      std::free(block);
    });
    const std::scoped_lock lock(runtime::runtime_mutex());
    allocations().emplace(address_, bytes_);
  }
  ~Allocation() override {
    const std::scoped_lock lock(runtime::runtime_mutex());
    allocations().erase(address_);
  }

  uint8_t* data() const override { return reinterpret_cast<uint8_t*>(address_); }

private:
  uint64_t address_;
  std::shared_ptr<const ByteSpan> bytes_;
};

} // namespace

std::unique_ptr<runtime::Memory> allocate_memory(uint64_t size) {
  return std::make_unique<Allocation>(size);
}

std::shared_ptr<const ByteSpan> find_allocation(uint64_t address) {
  const std::scoped_lock lock(runtime::runtime_mutex());
  const auto next = allocations().upper_bound(address);
  if (next == allocations().begin())
    return nullptr;
  const auto& [first, bytes] = *std::prev(next);
  return address - first < bytes->size() + gap ? bytes : nullptr;
}

} // namespace tenon::devices::visa
