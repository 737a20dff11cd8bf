#include "runtime/uploads.h"

#include <algorithm>

namespace tenon::runtime {

std::shared_ptr<const Memory> Uploads::upload(Bytes table) {
  const auto send = [&] {
    std::shared_ptr<const Memory> memory = device_.allocate(table.size());
    copy_bytes(device_, memory->data(), table.data(), table.size());
    return memory;
  };
  if (device_.info().is_host)
    return send();

  constexpr size_t most_kept = 64;
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(kept_, table, &Kept::table); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    auto memory = send();
    kept_.push_front({std::move(table), std::move(memory)});
    if (kept_.size() > most_kept)
      kept_.pop_back();
  }
  return kept_.front().memory;
}

} // namespace tenon::runtime
