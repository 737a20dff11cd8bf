// What every entry point shares: handles are looked up, and an exception becomes an error code.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/error.h"
#include "runtime/kernel.h"
#include "runtime/make_object.h"
#include "runtime/queue.h"
#include "runtime/sampler.h"
#include "runtime/trace.h"

namespace tenon::api {

using runtime::Buffer;
using runtime::Context;
using runtime::Device;
using runtime::Event;
using runtime::fail;
using runtime::Kernel;
using runtime::make_object;
using runtime::Program;
using runtime::Queue;
using runtime::require;
using runtime::Sampler;

using WaitList = std::span<const cl_event>;

// One call of an entry point. The first object that it looks up decides the context: that one
// hears of a refusal, and all other objects must belong to it.
class Call {
public:
  explicit Call(const char* name) : name_(name) {}

  Context& use(cl_context handle) { return find<Context>(handle, CL_INVALID_CONTEXT, "context"); }
  Queue& use(cl_command_queue handle) {
    return find<Queue>(handle, CL_INVALID_COMMAND_QUEUE, "command queue");
  }
  Buffer& use(cl_mem handle) {
    return find<Buffer>(handle, CL_INVALID_MEM_OBJECT, "memory object");
  }
  Sampler& use(cl_sampler handle) { return find<Sampler>(handle, CL_INVALID_SAMPLER, "sampler"); }
  Program& use(cl_program handle) { return find<Program>(handle, CL_INVALID_PROGRAM, "program"); }
  Kernel& use(cl_kernel handle) { return find<Kernel>(handle, CL_INVALID_KERNEL, "kernel"); }
  Event& use(cl_event handle) { return find<Event>(handle, CL_INVALID_EVENT, "event"); }
  // Null is refused too.
  Device& use(cl_device_id handle);
  // Each once, in the order of its first mention.
  std::vector<Device*> devices(std::span<const cl_device_id> handles);

  template <class Object, class Handle>
  Object& find(Handle* handle, cl_int code, const char* what) {
    auto& object = find_live<Object>(handle, code, what);
    if (context_ == nullptr)
      context_ = &object.context();
    require(context_ == &object.context(), CL_INVALID_CONTEXT, "the {} belongs to another context",
            what);
    return object;
  }

  WaitList wait_list(cl_uint count, const cl_event* events);
  // A list that may not be empty.
  WaitList events(cl_uint count, const cl_event* events);

  // Reports the exception that is being handled, and returns its code.
  cl_int refuse() const noexcept;

private:
  // An object that only Tenon still holds, such as a running command's event, may end at any time.
  template <class Object, class Handle>
  Object& find_live(Handle* handle, cl_int code, const char* what) {
    auto* object =
        handle != nullptr && handle->is_genuine() ? static_cast<Object*>(handle) : nullptr;
    if constexpr (requires { object->references(); })
      if (object != nullptr && object->references() == 0 &&
          !held_.emplace_back(object->share_if_alive()))
        object = nullptr;
    require(object != nullptr, code, "the {} is null, released or foreign", what);
    return *object;
  }

  const char* name_;
  Context* context_ = nullptr;
  std::vector<std::shared_ptr<void>> held_;
};

// An entry point that returns a status.
template <class Body>
cl_int entry(const char* name, const Body& body) {
  const runtime::trace::Span span;
  Call call(name);
  cl_int status = CL_SUCCESS;
  try {
    body(call);
  } catch (const std::exception&) {
    status = call.refuse();
  }
  span.end_call(name, status);
  return status;
}

// One that returns a pointer, and stores its status.
template <class Body>
auto entry(const char* name, cl_int* status, const Body& body) {
  std::invoke_result_t<Body, Call&> result = nullptr;
  const cl_int code = entry(name, [&](Call& call) { result = body(call); });
  if (status != nullptr)
    *status = code;
  return result;
}

// Gives the application a reference.
template <class Object>
Object* hand_out(const std::shared_ptr<Object>& object) {
  object->retain();
  return object.get();
}

template <class Object, class... Args>
Object* create(Args&&... arguments) {
  return hand_out(make_object<Object>(std::forward<Args>(arguments)...));
}

template <class Handle>
cl_int retain(const char* name, Handle handle) {
  return entry(name, [&](Call& call) { call.use(handle).retain(); });
}

template <class Handle>
cl_int release(const char* name, Handle handle, cl_int invalid) {
  return entry(name, [&](Call& call) {
    require(call.use(handle).release(), invalid, "it has been released more often than retained");
  });
}

// For a size of the application's own memory. A negative one must not be taken at its word.
void require_addressable(uint64_t size);

// Enqueues the command, gives out its event if the application asks, and waits if it must.
std::shared_ptr<Event> submit(Queue& queue, cl_command_type type,
                              std::unique_ptr<runtime::Command> command, WaitList wait_list,
                              cl_event* event, cl_bool blocking = CL_FALSE);

// A list of names and values that ends with 0, or null for none.
template <class T>
class Properties {
public:
  // Refuses with `code` a name that is not `known`, or that comes twice.
  Properties(const T* list, std::initializer_list<T> known, cl_int code) {
    for (; list != nullptr && list[0] != 0; list += 2) {
      require(std::ranges::count(known, list[0]) != 0, code, "property {:#x} is not supported",
              list[0]);
      require(!find(list[0]), code, "property {:#x} is given twice", list[0]);
      copy_.insert(copy_.end(), list, list + 2);
    }
    if (list != nullptr)
      copy_.push_back(0);
  }

  std::optional<T> find(T name) const {
    for (size_t i = 0; i + 1 < copy_.size(); i += 2)
      if (copy_[i] == name)
        return copy_[i + 1];
    return std::nullopt;
  }

  const std::vector<T>& copy() const { return copy_; }

private:
  std::vector<T> copy_;
};

} // namespace tenon::api
