#include "runtime/storage.h"

#include <algorithm>
#include <bit>

#include "runtime/error.h"

namespace tenon::runtime {
namespace {

constexpr size_t host_copy = 0;

bool is_host(const Device* device) {
  return device == nullptr || device->info().is_host;
}

uint64_t bit(size_t index) {
  return uint64_t{1} << index;
}

} // namespace

Storage::Storage(std::span<Device* const> roots, uint64_t size, Kind kind, void* adopted)
    : size_(size), host_allocator_(roots.front()), copies_(1) {
  const bool is_svm = kind == Kind::Coarse || kind == Kind::Fine;
  std::vector<Device*> sharers; // They must find the bytes at the host's address.
  for (Device* root : roots)
    if (!is_host(root) && is_svm && root->info().svm != 0)
      sharers.push_back(root);
    else if (!is_host(root))
      copies_.push_back({root});
  // Two devices cannot both have memory of their own at one address.
  const bool has_twin = kind == Kind::Coarse && sharers.size() == 1;
  if (has_twin)
    copies_.insert(copies_.begin() + 1, {sharers.front()});
  require(copies_.size() <= std::numeric_limits<Holders>::digits, CL_OUT_OF_RESOURCES,
          "a context has too many devices with memory of their own");
  if (!sharers.empty())
    host_allocator_ = sharers.front();
  else if (const auto host = std::ranges::find_if(roots, is_host); host != roots.end())
    host_allocator_ = kind == Kind::Pinned && copies_.size() > 1 ? copies_[1].device : *host;
  else if (kind == Kind::Plain)
    home_ = 1;

  Copy& host = copies_[host_copy];
  host.data = host.transfer_side = static_cast<uint8_t*>(adopted);
  if (copies_.size() == 1) {
    single_ = allocated(host_copy).data;
    return;
  }
  if (has_twin) {
    Copy& twin = copies_[1];
    twin.memory = twin.device->allocate_shared(size);
    host.data = twin.data = twin.transfer_side = twin.memory->data();
    host.transfer_side = twin.memory->host_side();
    if (host.transfer_side == host.data && copies_.size() == 2)
      single_ = host.data;
  } else if (is_svm) {
    allocated(host_copy);
  }
  stretches_ = {{0, 0}, {size, 0}};
  if (adopted != nullptr || is_svm)
    stretches_.begin()->second = bit(has_twin ? 1 : host_copy);
}

size_t Storage::index_of(Device* device) const {
  const auto own = std::ranges::find(copies_, device, &Copy::device);
  return own != copies_.end() ? own - copies_.begin() : host_copy;
}

const Storage::Copy& Storage::allocated(size_t index) {
  Copy& copy = copies_.at(index);
  if (copy.data == nullptr) {
    copy.memory =
        index == host_copy ? host_allocator_->allocate_host(size_) : copy.device->allocate(size_);
    copy.data = copy.transfer_side = copy.memory->data();
  }
  return copy;
}

bool Storage::has_copy(Device* device) const {
  const std::scoped_lock lock(mutex_);
  return is_single() || copies_.at(index_of(device)).data != nullptr;
}

uint8_t* Storage::allocated_address(Device* device) {
  const std::scoped_lock lock(mutex_);
  return allocated(index_of(device)).data;
}

uint8_t* Storage::host_side() {
  const std::scoped_lock lock(mutex_);
  return allocated(host_copy).transfer_side;
}

void Storage::initialize(const void* data, uint64_t size) {
  const std::scoped_lock lock(mutex_);
  const Copy& home = allocated(home_);
  copy_bytes(home_ == host_copy ? *host_allocator_ : *home.device, home.transfer_side, data, size);
  if (!is_single())
    stretches_.begin()->second = bit(home_);
}

void Storage::gather(Stream& stream, Device& owner, Device* place, uint64_t offset, uint64_t size,
                     Access access) {
  if (is_single() || size == 0)
    return;
  const std::scoped_lock lock(mutex_);
  const size_t target = index_of(place);
  sole_holder_ = nullptr;
  const auto first = split_at(offset);
  const auto last = split_at(offset + size);
  for (auto stretch = first; stretch != last; ++stretch) {
    Holders& holders = stretch->second;
    // The copy is over before the stretch counts as moved, since other streams may then use it.
    const auto move = [&](size_t to, size_t from) {
      Device& device = *copies_[std::max(to, from)].device;
      Stream& mover = &device == &owner ? stream : device;
      copy_bytes(mover, allocated(to).transfer_side + stretch->first,
                 copies_[from].transfer_side + stretch->first,
                 std::next(stretch)->first - stretch->first);
      mover.wait();
      holders |= bit(to);
    };
    if (access != Access::Overwrite && holders != 0 && (holders & bit(target)) == 0) {
      if ((holders & bit(host_copy)) == 0)
        move(host_copy, std::countr_zero(holders));
      if (target != host_copy)
        move(target, host_copy);
    }
    if (access != Access::Read || holders == 0) {
      allocated(target);
      holders = bit(target);
    }
  }
  merge(first, offset + size);
  if (stretches_.size() == 2 && stretches_.begin()->second == bit(target))
    sole_holder_ = place;
}

Storage::Stretches::iterator Storage::split_at(uint64_t offset) {
  const auto next = stretches_.upper_bound(offset);
  return stretches_.try_emplace(next, offset, std::prev(next)->second);
}

// Joins equal neighbours, from the stretch before `first` to the one that starts at `end`.
void Storage::merge(Stretches::iterator first, uint64_t end) {
  auto stretch = first == stretches_.begin() ? std::next(first) : first;
  while (stretch->first <= end && stretch->first != size_)
    stretch = stretch->second == std::prev(stretch)->second ? stretches_.erase(stretch)
                                                            : std::next(stretch);
}

} // namespace tenon::runtime
