#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>

#include "runtime/lock.h"

namespace tenon::runtime {

// The live objects of a type whose handles are passed as kernel arguments, where a mistake can put
// any bits in a handle's place. An object has one of these as its last member.
template <class Object, class Handle>
class Listed {
public:
  explicit Listed(Handle handle) : handle_(handle) {
    const std::scoped_lock lock(runtime_mutex());
    handles().insert(handle_);
  }
  Listed(const Listed&) = delete;
  Listed& operator=(const Listed&) = delete;
  ~Listed() {
    const std::scoped_lock lock(runtime_mutex());
    handles().erase(handle_);
  }

  // Null unless it is live.
  static std::shared_ptr<Object> find(Handle candidate) {
    const std::scoped_lock lock(runtime_mutex());
    return handles().contains(candidate) ? static_cast<Object*>(candidate)->weak_from_this().lock()
                                         : nullptr;
  }

private:
  static std::unordered_set<Handle>& handles() {
    static auto* const set = new std::unordered_set<Handle>;
    return *set;
  }

  Handle handle_;
};

} // namespace tenon::runtime
