// What all OpenCL objects share: a handle for the application, and its count of references.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <sched.h>

#include "runtime/opencl.h"

namespace tenon::runtime {

// The ICD dispatch table; the API layer sets it before it makes any object.
inline const void* dispatch_table = nullptr;

enum class Kind : uint32_t {
  Dead = 0,
  Platform = 0x7e909001,
  Device,
  Context,
  Queue,
  Buffer,
  Program,
  Kernel,
  Event,
  CommandBuffer,
  MutableCommand,
  Sampler,
};

// For a few instructions that are rarely contended.
class SpinLock {
public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire))
      sched_yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

private:
  std::atomic<bool> is_held_ = false;
};

// What a handle points to. The ICD loader reads its first word. If the object came from
// make_object, all of this stays readable after its end.
template <Kind kind_of_object>
class Handle {
public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    const std::scoped_lock lock(lifetime_);
    kind_.store(Kind::Dead, std::memory_order_relaxed);
  }

  bool is_genuine() const {
    return dispatch_ == dispatch_table && kind_.load(std::memory_order_relaxed) == kind_of_object;
  }

private:
  template <class>
  friend class Counted;

  const void* dispatch_ = dispatch_table;
  std::atomic<Kind> kind_ = kind_of_object;
  SpinLock lifetime_;
};

// Tenon's own references are shared_ptrs. All of the application's together count as one.
// `Self` names its Handle after this base, so that the handle dies first.
template <class Self>
class Counted : public std::enable_shared_from_this<Self> {
public:
  void retain() {
    const std::scoped_lock lock(lifetime());
    const cl_uint count = references();
    references_.store(count + 1, std::memory_order_relaxed);
    if (count == 0)
      self_ = this->shared_from_this();
  }

  // False if the application had no reference left.
  bool release() {
    std::shared_ptr<Self> last; // It goes after the lock.
    const std::scoped_lock lock(lifetime());
    const cl_uint count = references();
    if (count != 0)
      references_.store(count - 1, std::memory_order_relaxed);
    if (count == 1)
      last.swap(self_);
    return count != 0;
  }

  cl_uint references() const { return references_.load(std::memory_order_relaxed); }

  // Null if it has ended, or another thread is ending it.
  std::shared_ptr<Self> share_if_alive() {
    const std::scoped_lock lock(lifetime());
    return static_cast<Self*>(this)->is_genuine() ? this->weak_from_this().lock() : nullptr;
  }

private:
  SpinLock& lifetime() { return static_cast<Self*>(this)->lifetime_; }

  std::atomic<cl_uint> references_ = 0;
  std::shared_ptr<Self> self_;
};

// Calls that are due when an object is destroyed, the latest first.
class DestructorCallbacks {
public:
  void add(std::function<void()> callback) {
    const std::scoped_lock lock(mutex_);
    callbacks_.push_back(std::move(callback));
  }

  void run() {
    for (; !callbacks_.empty(); callbacks_.pop_back())
      callbacks_.back()();
  }

private:
  std::mutex mutex_;
  std::vector<std::function<void()>> callbacks_;
};

} // namespace tenon::runtime

struct _cl_platform_id : tenon::runtime::Handle<tenon::runtime::Kind::Platform> {};
struct _cl_device_id : tenon::runtime::Handle<tenon::runtime::Kind::Device> {};
struct _cl_context : tenon::runtime::Handle<tenon::runtime::Kind::Context> {};
struct _cl_command_queue : tenon::runtime::Handle<tenon::runtime::Kind::Queue> {};
struct _cl_mem : tenon::runtime::Handle<tenon::runtime::Kind::Buffer> {};
struct _cl_sampler : tenon::runtime::Handle<tenon::runtime::Kind::Sampler> {};
struct _cl_program : tenon::runtime::Handle<tenon::runtime::Kind::Program> {};
struct _cl_kernel : tenon::runtime::Handle<tenon::runtime::Kind::Kernel> {};
struct _cl_event : tenon::runtime::Handle<tenon::runtime::Kind::Event> {};
struct _cl_command_buffer_khr : tenon::runtime::Handle<tenon::runtime::Kind::CommandBuffer> {};
struct _cl_mutable_command_khr : tenon::runtime::Handle<tenon::runtime::Kind::MutableCommand> {};
