// Commands are recorded into batches, and each batch that ends raises a timeline semaphore.
//
// Submitting costs several times as much as recording a launch. So the first command after a wait
// is submitted at once, and each later batch may weigh twice as much as the one before.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "devices/vulkan/commands.h"

namespace tenon::devices::vulkan {

class VulkanStream final : public runtime::GpuStream {
public:
  VulkanStream(Gpu& gpu, runtime::Heap& own, runtime::Heap& pinned);
  ~VulkanStream() override;

  // They have been ended, and may be running already.
  void replay(std::shared_ptr<const Commands> commands);

  uint64_t point() override;
  void fence() override;
  void flush() override;
  void time_start(uint64_t& time) override;
  void time_end(uint64_t& time) override;
  uint64_t poll() override;
  uint64_t wait_for(uint64_t point) override;

private:
  using Lock = std::unique_lock<std::mutex>;

  struct Batch {
    Batch(Gpu& gpu, runtime::Heap& own) : commands(gpu, own) {}

    Commands commands;
    std::shared_ptr<const Commands> replayed; // After `commands`.
    Owned<VkQueryPool> queries;
    std::vector<Stamp> stamps; // One for each query that it writes.
    uint64_t serial = 0;       // The semaphore's value at its end.
    uint64_t point = 0;        // The latest whose work is all in it, or before it.
  };

  void encode(runtime::FunctionRef<void(runtime::GpuEncoder&)> give) override;
  void stamp(uint64_t& time, bool is_start);
  VkResult await(uint64_t serial);

  // These need the lock.
  Batch& open_batch(Lock& lock);
  VkResult submit();
  uint64_t retire();
  void store_times(Batch& batch);
  void require_sound(VkResult result);

  Gpu& gpu_;
  runtime::Heap& own_;
  Queue& queue_;
  Owned<VkSemaphore> timeline_;

  // Under the lock. A batch moves between the lists without allocating.
  std::list<Batch> open_; // One at most.
  std::list<Batch> flights_;
  std::list<Batch> spares_;
  uint64_t submitted_ = 0;
  uint64_t full_weight_ = 0; // At which the open batch is submitted.
  uint64_t last_ticks_ = 0;
};

} // namespace tenon::devices::vulkan
