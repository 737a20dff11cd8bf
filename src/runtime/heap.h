// Memory that a GPU's driver knows of.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device.h"
#include "runtime/spares.h"

namespace tenon::runtime {

enum class Space : uint8_t {
  Pageable, // The host's ordinary memory, which no GPU can reach.
  Pinned,   // The host's, which the GPU can reach.
  Device,
};

// Stands for the GPUs that can reach each other's pinned memory. Only compared.
using Realm = const void*;

struct Location {
  Space space = Space::Pageable;
  const Memory* block = nullptr; // The driver's allocation, unless it is pageable.
};

// What a transfer by a GPU of the realm finds at the address.
Location locate(Realm realm, const void* address);

// A driver takes a long time to allocate, and may wait for the whole GPU before it frees. So small
// allocations are cut from slabs, and large ones are kept for reuse. It is never destroyed.
class Heap {
public:
  // Asks the driver for a multiple of 2 MiB, which must be aligned to 256 bytes.
  using Source = std::function<std::unique_ptr<Memory>(uint64_t size)>;

  Heap(Realm realm, Space space, uint64_t most_spare_bytes, Source source);
  ~Heap();

  std::unique_ptr<Memory> allocate(uint64_t size);
  void free_spares();
  Realm realm() const { return realm_; }

private:
  class Block;
  class Large;
  class Small;

  struct Piece {
    const Block* slab;
    uint64_t offset;
  };

  std::unique_ptr<Block> take_block(uint64_t size);

  Realm realm_;
  Space space_;
  Source source_;
  Spares<Block> spares_;

  std::mutex pieces_mutex_;
  std::vector<std::unique_ptr<Block>> slabs_;
  uint64_t slab_left_ = 0;
  std::array<std::vector<Piece>, 64> free_pieces_; // By the logarithm of their size.
};

} // namespace tenon::runtime
