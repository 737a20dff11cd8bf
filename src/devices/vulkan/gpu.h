// One device of Vulkan's, with its queues.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "devices/vulkan/hardware.h"
#include "runtime/gpu_device.h"

namespace tenon::devices::vulkan {

class Gpu;

template <class Handle>
struct Destroy {
  Gpu* gpu = nullptr;
  void (*function)(VkDevice, Handle, const VkAllocationCallbacks*) = nullptr;

  void operator()(Handle handle) const;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

// Streams share them.
class Queue {
public:
  explicit Queue(VkQueue handle) : handle_(handle) {}

  VkResult submit(const VkSubmitInfo& work, VkFence fence = nullptr) {
    const std::scoped_lock lock(mutex_);
    return vk().QueueSubmit(handle_, 1, &work, fence);
  }

private:
  VkQueue handle_;
  std::mutex mutex_;
};

// It is never destroyed.
class Gpu {
public:
  // `number` tells it from the process's others.
  Gpu(Hardware hardware, uint32_t number);

  const Hardware& hardware() const { return hardware_; }
  uint64_t address_tag() const { return address_tag_; }

  // These start the device the first time.
  VkDevice device();
  Queue& next_queue();

  template <class Info, class Handle>
  Owned<Handle> create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                        Handle*),
                       void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const std::type_identity_t<Info>& info, std::string_view action) {
    Handle handle = nullptr;
    check(make(device(), &info, nullptr, &handle), action);
    return {handle, {this, destroy}};
  }

  // Not after a fork, nor once the process is exiting and the driver may be gone.
  bool may_clean_up() const { return !origin_.has_forked() && !is_exiting_; }

  // What ended the device's use for good; VK_SUCCESS until then.
  VkResult fault() const { return fault_; }
  void set_fault(VkResult result);

private:
  void start();
  void before_exit();

  Hardware hardware_;
  uint64_t address_tag_;
  runtime::ForkWatch origin_;
  std::atomic<VkDevice> device_ = nullptr;
  std::atomic<VkResult> fault_ = VK_SUCCESS;
  std::atomic<bool> is_exiting_ = false;
  std::atomic<uint32_t> queues_given_ = 0;
  std::mutex mutex_;
  std::deque<Queue> queues_;
};

template <class Handle>
void Destroy<Handle>::operator()(Handle handle) const {
  if (gpu->may_clean_up())
    function(gpu->device(), handle, nullptr);
}

} // namespace tenon::devices::vulkan
