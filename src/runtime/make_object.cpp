#include "runtime/make_object.h"

#include <new>
#include <utility>

namespace tenon::runtime {
namespace {

// More would catch older handles, but events would then pass through more of the cache.
constexpr size_t waiting_blocks = 256;

} // namespace

void* ReleasedBlocks::take() {
  const std::scoped_lock lock(mutex_);
  if (count_ <= waiting_blocks)
    return nullptr;
  --count_;
  return std::exchange(oldest_, oldest_->next);
}

void ReleasedBlocks::keep(void* block) {
  auto* const link = new (block) Link;
  const std::scoped_lock lock(mutex_);
  (count_++ == 0 ? oldest_ : newest_->next) = link;
  newest_ = link;
}

} // namespace tenon::runtime
