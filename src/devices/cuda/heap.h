// Memory that the CUDA driver knows of.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "devices/cuda/gpu.h"
#include "runtime/device.h"

namespace tenon::devices::cuda {

enum class Space : uint8_t {
  Pageable, // The host's ordinary memory, which no GPU can reach.
  Pinned,   // The host's, and every GPU's.
  Device,
  Twin, // A GPU's, with pages of the host's at the same addresses: shared virtual memory.
};

// What a transfer finds at the address: never a twin, but its GPU's side.
Space space_of(const void* address);

// The driver takes a long time to allocate, and waits for the whole GPU before it frees. So small
// allocations are cut from slabs, and large ones are kept for reuse. It is never destroyed.
class Heap {
public:
  Heap(Gpu& gpu, Space space, uint64_t most_spare_bytes)
      : gpu_(gpu), space_(space), most_spare_bytes_(most_spare_bytes) {}

  std::unique_ptr<runtime::Memory> allocate(uint64_t size);
  void free_spares();

private:
  class Block;
  class Large;
  class Small;

  struct Piece {
    const Block* slab;
    uint64_t offset;
  };

  std::shared_ptr<Block> take_block(uint64_t size);
  void keep_block(std::shared_ptr<Block> block);

  Gpu& gpu_;
  Space space_;
  uint64_t most_spare_bytes_;

  std::mutex blocks_mutex_;
  std::list<std::shared_ptr<Block>> spares_; // The latest first.
  uint64_t spare_bytes_ = 0;

  std::mutex pieces_mutex_;
  std::vector<std::shared_ptr<Block>> slabs_;
  uint64_t slab_left_ = 0;
  std::array<std::vector<Piece>, 64> free_pieces_; // By the logarithm of their size.
};

} // namespace tenon::devices::cuda
