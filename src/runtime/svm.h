// A context's allocations of shared virtual memory. Each is a buffer that has no handle, and keeps
// its context alive until it is freed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

namespace tenon::runtime {

class Buffer;

class SvmTable {
public:
  // Returns its address.
  void* add(std::shared_ptr<Buffer> allocation);
  // False unless `start` is an allocation's address. Commands that use it keep its memory.
  bool remove(const void* start);

  struct Found {
    std::shared_ptr<Buffer> allocation; // Null for any other memory.
    uint64_t offset = 0;
  };
  Found find(const void* pointer) const;

  // Where a transfer by any device finds the bytes that the host sees at `pointer`.
  uint8_t* host_side(const void* pointer) const;

private:
  std::map<uintptr_t, std::shared_ptr<Buffer>> allocations_; // Under the runtime lock.
};

} // namespace tenon::runtime
