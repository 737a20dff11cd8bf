#include "runtime/svm.h"

#include "runtime/buffer.h"
#include "runtime/lock.h"

namespace tenon::runtime {

void* SvmTable::add(std::shared_ptr<Buffer> allocation) {
  void* const start = allocation->host_address();
  const std::scoped_lock lock(runtime_mutex());
  allocations_.emplace(address_of(start), std::move(allocation));
  return start;
}

bool SvmTable::remove(const void* start) {
  std::unique_lock lock(runtime_mutex());
  const auto removed = allocations_.extract(address_of(start));
  lock.unlock(); // Its destructor takes the lock, and may end this table.
  return !removed.empty();
}

SvmTable::Found SvmTable::find(const void* pointer) const {
  const std::scoped_lock lock(runtime_mutex());
  const auto next = allocations_.upper_bound(address_of(pointer));
  if (next == allocations_.begin())
    return {};
  const auto& [start, allocation] = *std::prev(next);
  const uint64_t offset = address_of(pointer) - start;
  return offset < allocation->size() ? Found{allocation, offset} : Found{};
}

uint8_t* SvmTable::host_side(const void* pointer) const {
  const auto [allocation, offset] = find(pointer);
  return allocation ? allocation->host_side() + offset
                    : static_cast<uint8_t*>(const_cast<void*>(pointer));
}

} // namespace tenon::runtime
