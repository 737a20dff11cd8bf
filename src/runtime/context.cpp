#include "runtime/context.h"

#include <algorithm>

#include "runtime/error.h"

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

uint64_t Context::max_allocation_bytes() const {
  uint64_t most = 0;
  for (const Device* device : devices_)
    most = std::max(most, device->info().max_allocation_bytes);
  return most;
}

cl_device_svm_capabilities Context::svm_capabilities() const {
  cl_device_svm_capabilities any = 0;
  for (const Device* device : devices_)
    any |= device->info().svm;
  return any;
}

void Context::require_svm() const {
  require(svm_capabilities() != 0, CL_INVALID_OPERATION,
          "no device of the context has shared virtual memory");
}

bool Context::has_images() const {
  return std::ranges::any_of(devices_, [](const Device* own) { return own->info().has_images(); });
}

} // namespace tenon::runtime
