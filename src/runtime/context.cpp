#include "runtime/context.h"

#include "runtime/buffer.h"
#include "runtime/lock.h"

namespace tenon::runtime {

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
