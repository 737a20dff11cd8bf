#include "devices/cuda/gpu.h"

#include "runtime/threads.h"

namespace tenon::devices::cuda {

Gpu::Gpu(int ordinal) : ordinal_(ordinal) {
  check(driver().device_get(&handle_, ordinal), "find a GPU");
  architecture_ = 10 * attribute(Attribute::Major) + attribute(Attribute::Minor);
}

uint32_t Gpu::attribute(Attribute name) const {
  int value = 0;
  check(driver().device_attribute(&value, static_cast<int>(name), handle_), "ask about the GPU");
  return value;
}

// The primary one, which a host that uses CUDA itself shares with us.
ContextHandle Gpu::context() {
  origin_.require_no_fork();
  if (ContextHandle known = context_.load(std::memory_order_acquire)) [[likely]]
    return known;
  const std::scoped_lock lock(mutex_);
  if (context_ == nullptr) {
    const runtime::SignalBlock block;
    ContextHandle created = nullptr;
    check(driver().context_retain(&created, handle_), "create a context on the GPU");
    context_ = created;
  }
  return context_;
}

Gpu::Scope::Scope(Gpu& gpu) {
  enter(gpu);
}

Gpu::Scope::Scope(Gpu& gpu, std::nothrow_t /*tag*/) noexcept {
  try {
    enter(gpu);
  } catch (const std::exception&) {
    is_entered_ = false;
  }
}

void Gpu::Scope::enter(Gpu& gpu) {
  ContextHandle wanted = gpu.context();
  check(driver().context_current(&previous_), "use the GPU");
  if (previous_ != wanted) {
    check(driver().context_set(wanted), "use the GPU");
    // Switching costs every launch. CUDA's runtime would give a thread without one this very one.
    must_restore_ = previous_ != nullptr || gpu.ordinal() != 0;
  }
  is_entered_ = true;
}

Gpu::Scope::~Scope() {
  if (is_entered_ && must_restore_)
    driver().context_set(previous_);
}

} // namespace tenon::devices::cuda
