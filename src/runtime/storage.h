// The bytes behind a memory object: one copy for the host and all devices that use its memory, and
// one for each other device. A copy is allocated when it is first needed, and each stretch of bytes
// moves when a command needs it somewhere else.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/device.h"

namespace tenon::runtime {

enum class Access : uint8_t {
  Read,
  Write,     // Some of the bytes may change, and any may be read.
  Overwrite, // What they held is not needed.
};

// Here a device is one of the roots, and null stands for the host. Thread-safe.
class Storage {
public:
  enum class Kind : uint8_t {
    Plain,
    Pinned, // The host's copy is there to be transferred from and to.
    Coarse, // Shared virtual memory: the copies of all devices that have it are at one address.
    Fine,   // Shared virtual memory with a single copy for those devices.
  };

  // The host's copy is `adopted`, if that is not null.
  Storage(std::span<Device* const> roots, uint64_t size, Kind kind, void* adopted = nullptr);

  // Whether all devices use the same bytes, so that nothing ever moves.
  bool is_single() const { return single_ != nullptr; }
  // Whether no other copy has any bytes that are up to date. Quick.
  bool is_only_on(const Device& device) const { return sole_holder_ == &device; }
  bool has_copy(Device* device) const;
  uint8_t* address(Device* device) { return is_single() ? single_ : allocated_address(device); }
  // Where a device's transfers find the host's copy.
  uint8_t* host_side();

  // Sets the first bytes of a storage that no command uses yet.
  void initialize(const void* data, uint64_t size);

  // Brings a stretch up to date at `place` for a command on `stream`, which is a stream of `owner`.
  // Work on other streams that wrote to it must have ended or precede the stream's next work.
  void gather(Stream& stream, Device& owner, Device* place, uint64_t offset, uint64_t size,
              Access access);

private:
  struct Copy {
    Device* device = nullptr;
    std::unique_ptr<Memory> memory;
    uint8_t* data = nullptr;
    uint8_t* transfer_side = nullptr;
  };

  using Holders = uint64_t; // One bit for each copy that is up to date; none if never written.
  using Stretches = std::map<uint64_t, Holders>;

  uint8_t* allocated_address(Device* device);
  size_t index_of(Device* device) const;
  // These need the mutex.
  const Copy& allocated(size_t index);
  Stretches::iterator split_at(uint64_t offset);
  void merge(Stretches::iterator first, uint64_t end);

  uint64_t size_;
  Device* host_allocator_;
  size_t home_ = 0; // The copy that gets the initial bytes.
  uint8_t* single_ = nullptr;
  std::atomic<const Device*> sole_holder_ = nullptr;

  mutable std::mutex mutex_;
  std::vector<Copy> copies_; // The host's comes first.
  Stretches stretches_;      // By offset, with a last entry at the size.
};

} // namespace tenon::runtime
