#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "runtime/error.h"

namespace tenon::runtime {

// Released blocks of memory, kept for the next request of the same size(). Past the limit the
// oldest are freed, never under the lock: a GPU's driver may wait for the GPU first. Thread-safe.
template <class Block>
class Spares {
public:
  explicit Spares(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  // Null if there is none.
  std::unique_ptr<Block> take(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_, size, &Block::size);
    if (found == blocks_.end())
      return nullptr;
    std::unique_ptr<Block> block = std::move(*found);
    blocks_.erase(found);
    bytes_ -= size;
    return block;
  }

  // For destructors: it cannot fail.
  void keep(std::unique_ptr<Block> block) {
    if (block->size() > most_bytes_)
      return;
    if_memory_allows([&] {
      const std::scoped_lock lock(mutex_);
      bytes_ += blocks_.emplace_front(std::move(block))->size();
    });
    trim(most_bytes_);
  }

  void trim(uint64_t bytes) {
    List dropped;
    const std::scoped_lock lock(mutex_);
    while (bytes_ > bytes) {
      bytes_ -= blocks_.back()->size();
      dropped.splice(dropped.end(), blocks_, std::prev(blocks_.end()));
    }
  }

private:
  using List = std::list<std::unique_ptr<Block>>;

  uint64_t most_bytes_;
  std::mutex mutex_;
  List blocks_; // The latest first.
  uint64_t bytes_ = 0;
};

} // namespace tenon::runtime
