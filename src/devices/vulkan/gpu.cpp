#include "devices/vulkan/gpu.h"

#include <cstdlib>
#include <set>

#include <unistd.h>

namespace tenon::devices::vulkan {
namespace {

// No host's address has a bit from here on set, and a GPU's has all of them or none.
constexpr unsigned tag_shift = 57;
constexpr uint64_t exit_patience_ns = 2'000'000'000;

} // namespace

Gpu::Gpu(Hardware hardware, uint32_t number)
    : hardware_(std::move(hardware)), address_tag_(uint64_t{number + 1} << tag_shift) {}

VkDevice Gpu::device() {
  origin_.require_no_fork();
  if (device_.load(std::memory_order_acquire) == nullptr) [[unlikely]]
    start();
  return device_;
}

void Gpu::start() {
  const std::scoped_lock lock(mutex_);
  if (device_ != nullptr)
    return;
  const Isolation isolation;
  VkDevice device = hardware_.create_device();
  queues_.clear();
  for (uint32_t index = 0; index < hardware_.queue_count; ++index) {
    VkQueue queue = nullptr;
    vk().GetDeviceQueue(device, hardware_.queue_family, index, &queue);
    queues_.emplace_back(queue);
  }
  device_ = device;
  on_exit([](int, void* self) { static_cast<Gpu*>(self)->is_exiting_ = true; }, this);
}

Queue& Gpu::next_queue() {
  // The main thread's objects end before any library's exit handlers run.
  struct ExitWatch : std::set<Gpu*> {
    ~ExitWatch() { std::ranges::for_each(*this, &Gpu::before_exit); }
  };
  device();
  if (gettid() == getpid() && !is_exiting_) {
    thread_local ExitWatch watch;
    watch.insert(this);
  }
  return queues_[queues_given_++ % queues_.size()];
}

void Gpu::set_fault(VkResult result) {
  VkResult none = VK_SUCCESS;
  fault_.compare_exchange_strong(none, result);
}

// A software driver's threads would crash in the libraries that exit takes down.
void Gpu::before_exit() {
  is_exiting_ = true;
  if (origin_.has_forked() || !hardware_.is_software())
    return;
  const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  for (Queue& queue : queues_)
    if (VkFence fence = nullptr; vk().CreateFence(device_, &info, nullptr, &fence) == VK_SUCCESS &&
                                 queue.submit({VK_STRUCTURE_TYPE_SUBMIT_INFO}, fence) == VK_SUCCESS)
      vk().WaitForFences(device_, 1, &fence, VK_TRUE, exit_patience_ns);
}

} // namespace tenon::devices::vulkan
