// What all OpenCL objects share: a handle for the application, and its count of references.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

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

// What a handle points to. The ICD loader reads its first word.
template <Kind kind_of_object>
class Handle {
public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { kind_ = Kind::Dead; }

  bool is_genuine() const { return dispatch_ == dispatch_table && kind_ == kind_of_object; }

private:
  const void* dispatch_ = dispatch_table;
  volatile Kind kind_ = kind_of_object; // Or the destructor's store would be optimised away.
};

// Tenon's own references are shared_ptrs. All of the application's together count as one.
template <class Self>
class Counted : public std::enable_shared_from_this<Self> {
public:
  void retain() {
    if (references_++ == 0)
      self_ = this->shared_from_this();
  }

  // False if the application had no reference left.
  bool release() {
    cl_uint count = references_;
    while (count != 0 && !references_.compare_exchange_weak(count, count - 1)) {
    }
    if (count == 1)
      std::shared_ptr<Self>().swap(self_);
    return count != 0;
  }

  cl_uint references() const { return references_; }

private:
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
