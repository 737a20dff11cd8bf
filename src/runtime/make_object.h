// Memory for the objects that the application has handles to.
//
// A released handle must stay safe to read, for the ICD loader and for the check that refuses it.
// So such memory is only ever used again for an object of the same type, and not soon.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "runtime/process.h"

namespace tenon::runtime {

class ReleasedBlocks {
public:
  // Null unless one has waited long enough.
  void* take();
  // Overwrites the block's first word.
  void keep(void* block);

private:
  struct Link {
    Link* next = nullptr;
  };

  std::mutex mutex_;
  Link* oldest_ = nullptr;
  Link* newest_ = nullptr;
  size_t count_ = 0;
};

// `Block` is a shared_ptr's counts, followed by the object.
template <class Block>
struct ObjectAllocator {
  using value_type = Block;

  ObjectAllocator() = default;
  template <class Other>
  ObjectAllocator(const ObjectAllocator<Other>& /*other*/) {}

  Block* allocate(size_t count) {
    void* const used = per_process<Blocks>().take();
    return used != nullptr ? static_cast<Block*>(used) : std::allocator<Block>().allocate(count);
  }
  void deallocate(Block* block, size_t /*count*/) { per_process<Blocks>().keep(block); }

  bool operator==(const ObjectAllocator&) const = default;

private:
  struct Blocks : ReleasedBlocks {};
};

template <class Object, class... Args>
std::shared_ptr<Object> make_object(Args&&... arguments) {
  return std::allocate_shared<Object>(ObjectAllocator<Object>(), std::forward<Args>(arguments)...);
}

} // namespace tenon::runtime
