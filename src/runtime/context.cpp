#include "runtime/context.h"

#include <algorithm>

#include "runtime/buffer.h"
#include "runtime/lock.h"

namespace tenon::runtime {

Context::Context(std::vector<Device*> devices, std::vector<cl_context_properties> properties,
                 Listener listener)
    : devices_(std::move(devices)), properties_(std::move(properties)),
      listener_(std::move(listener)) {
  for (Device* device : devices_) {
    held_.push_back(device->shared_from_this());
    if (std::ranges::count(roots_, &device->root()) == 0)
      roots_.push_back(&device->root());
  }
}

bool Context::has(const Device& device) const {
  return std::ranges::any_of(devices_, [&](const Device* own) { return device.is_within(*own); });
}

void Context::notify(const char* message) const {
  if (listener_)
    listener_(message);
}

void Context::add_buffer(cl_mem buffer) {
  const std::scoped_lock lock(runtime_mutex());
  buffers_.insert(buffer);
}

void Context::remove_buffer(cl_mem buffer) {
  const std::scoped_lock lock(runtime_mutex());
  buffers_.erase(buffer);
}

std::shared_ptr<Buffer> Context::find_buffer(cl_mem candidate) const {
  const std::scoped_lock lock(runtime_mutex());
  return buffers_.contains(candidate) ? static_cast<Buffer*>(candidate)->weak_from_this().lock()
                                      : nullptr;
}

} // namespace tenon::runtime
