#include "devices/vulkan/stream.h"

#include <cmath>

#include "runtime/error.h"
#include "runtime/process.h"

namespace tenon::devices::vulkan {
namespace {

constexpr uint64_t most_weight = 64;
constexpr uint32_t most_stamps = 128;
constexpr size_t most_flights = 512; // Then the host waits for the GPU.
constexpr size_t most_spares = 32;
// Waking from the driver's wait takes longer than many a kernel.
constexpr uint64_t spin_ns = 5'000'000;

Owned<VkSemaphore> create_timeline(Gpu& gpu) {
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  return gpu.create(vk().CreateSemaphore, vk().DestroySemaphore,
                    {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type}, "create a semaphore");
}

} // namespace

VulkanStream::VulkanStream(Gpu& gpu, runtime::Heap& own, runtime::Heap& pinned)
    : GpuStream(pinned), gpu_(gpu), own_(own), queue_(gpu.next_queue()),
      timeline_(create_timeline(gpu)) {}

VulkanStream::~VulkanStream() {
  if (!flights_.empty() && gpu_.may_clean_up())
    await(submitted_);
}

void VulkanStream::encode(runtime::FunctionRef<void(runtime::GpuEncoder&)> give) {
  Lock lock(mutex_);
  give(open_batch(lock).commands);
}

void VulkanStream::replay(std::shared_ptr<const Commands> commands) {
  Lock lock(mutex_);
  open_batch(lock).replayed = std::move(commands);
  require_sound(submit());
}

void VulkanStream::time_start(uint64_t& time) {
  stamp(time, true);
}

void VulkanStream::time_end(uint64_t& time) {
  stamp(time, false);
}

void VulkanStream::stamp(uint64_t& time, bool is_start) {
  Lock lock(mutex_);
  if (!open_.empty() && open_.front().stamps.size() == most_stamps)
    require_sound(submit());
  const bool was_open = !open_.empty();
  Batch& batch = open_batch(lock);
  if (!batch.queries)
    batch.queries = gpu_.create(vk().CreateQueryPool, vk().DestroyQueryPool,
                                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = most_stamps},
                                "create a query pool");
  if (batch.stamps.empty())
    vk().CmdResetQueryPool(batch.commands.handle(), batch.queries.get(), 0, most_stamps);
  batch.stamps.push_back(
      {&time, is_start ? runtime::now_ns() : 0, is_start && !was_open && flights_.empty()});
  vk().CmdWriteTimestamp(batch.commands.handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                         batch.queries.get(), batch.stamps.size() - 1);
}

VulkanStream::Batch& VulkanStream::open_batch(Lock& lock) {
  require_sound(VK_SUCCESS);
  has_new_work_ = true;
  if (!open_.empty())
    return open_.front();
  if (flights_.size() >= most_flights) {
    const uint64_t oldest = flights_.front().serial;
    lock.unlock();
    const VkResult result = await(oldest);
    lock.lock();
    require_sound(result);
  }
  if (spares_.empty())
    retire();
  if (spares_.empty())
    spares_.emplace_front(gpu_, own_);
  spares_.front().commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  open_.splice(open_.end(), spares_, spares_.begin());
  return open_.front();
}

// A failure is also kept, for whoever asks next.
VkResult VulkanStream::submit() {
  if (open_.empty() || gpu_.fault() != VK_SUCCESS)
    return gpu_.fault();
  flights_.splice(flights_.end(), open_);
  Batch& batch = flights_.back();
  batch.serial = submitted_ + 1;
  batch.point = latest_;
  const std::array buffers{batch.commands.handle(),
                           batch.replayed ? batch.replayed->handle() : nullptr};
  const VkTimelineSemaphoreSubmitInfo value{.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &batch.serial};
  VkSemaphore timeline = timeline_.get();
  VkResult result = batch.commands.end();
  if (result == VK_SUCCESS)
    result = queue_.submit({.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &value,
                            .commandBufferCount = batch.replayed ? 2U : 1U,
                            .pCommandBuffers = buffers.data(),
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &timeline});
  if (result == VK_SUCCESS)
    ++submitted_;
  else
    gpu_.set_fault(result);
  return result;
}

// Another thread may have submitted the command's work already.
uint64_t VulkanStream::point() {
  if (!has_new_work_)
    return latest_;
  const Lock lock(mutex_);
  const uint64_t point = GpuStream::point();
  if (!open_.empty() && open_.front().commands.weight() >= full_weight_) {
    submit();
    full_weight_ = std::clamp(2 * full_weight_, uint64_t{2}, most_weight);
  } else if (open_.empty() && !flights_.empty()) {
    flights_.back().point = point;
  } else if (open_.empty() && gpu_.fault() == VK_SUCCESS) {
    reach(point);
  }
  return point;
}

void VulkanStream::fence() {
  point();
  flush();
}

void VulkanStream::flush() {
  const Lock lock(mutex_);
  submit();
}

uint64_t VulkanStream::poll() {
  const Lock lock(mutex_);
  require_sound(submit());
  return retire();
}

uint64_t VulkanStream::wait_for(uint64_t point) {
  Lock lock(mutex_);
  require_sound(VK_SUCCESS);
  if (point <= reached_)
    return reached_;
  if (flights_.empty() || flights_.back().point < point)
    require_sound(submit());
  const auto flight = std::ranges::lower_bound(flights_, point, {}, &Batch::point);
  const uint64_t serial = flight != flights_.end() ? flight->serial : submitted_;
  lock.unlock();
  const VkResult result = await(serial);
  lock.lock();
  require_sound(result);
  return retire();
}

VkResult VulkanStream::await(uint64_t serial) {
  VkSemaphore timeline = timeline_.get();
  VkDevice device = gpu_.device();
  // A software driver needs the core.
  const uint64_t until = gpu_.hardware().is_software() ? 0 : runtime::now_ns() + spin_ns;
  for (uint64_t value = 0; runtime::now_ns() < until;)
    if (const VkResult result = vk().GetSemaphoreCounterValue(device, timeline, &value);
        result != VK_SUCCESS || value >= serial)
      return result;
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline,
                                 .pValues = &serial};
  return vk().WaitSemaphores(device, &info, UINT64_MAX);
}

uint64_t VulkanStream::retire() {
  if (flights_.empty())
    return reached_;
  uint64_t done = 0;
  require_sound(vk().GetSemaphoreCounterValue(gpu_.device(), timeline_.get(), &done));
  if (done > submitted_) // So some drivers end all waits.
    require_sound(VK_ERROR_DEVICE_LOST);
  while (!flights_.empty() && flights_.front().serial <= done) {
    Batch& batch = flights_.front();
    store_times(batch);
    batch.replayed.reset();
    const uint64_t point = batch.point;
    if (spares_.size() < most_spares && batch.commands.reset() == VK_SUCCESS)
      spares_.splice(spares_.begin(), flights_, flights_.begin());
    else
      flights_.pop_front();
    reach(point);
  }
  if (flights_.empty())
    full_weight_ = 0;
  return reached_;
}

void VulkanStream::store_times(Batch& batch) {
  if (batch.stamps.empty())
    return;
  std::array<uint64_t, most_stamps> ticks{};
  require_sound(vk().GetQueryPoolResults(gpu_.device(), batch.queries.get(), 0, batch.stamps.size(),
                                         sizeof ticks, ticks.data(), sizeof(uint64_t),
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  const Hardware& hardware = gpu_.hardware();
  const uint64_t mask = UINT64_MAX >> (64 - hardware.timestamp_bits);
  for (size_t index = 0; const Stamp& stamp : batch.stamps) {
    const uint64_t passed = (ticks[index] - last_ticks_) & mask;
    const bool follows = !stamp.is_anchor && last_ticks_ != 0 && passed <= mask / 2;
    const double elapsed = static_cast<double>(passed) * hardware.properties.limits.timestampPeriod;
    store(stamp, follows ? std::llround(elapsed) : 0);
    last_ticks_ = ticks[index++];
  }
  batch.stamps.clear();
}

// A fault is for good, and for all streams. What waited to be stored on the host is dropped.
void VulkanStream::require_sound(VkResult result) {
  gpu_.device(); // It throws in the child of a fork.
  if (result < VK_SUCCESS)
    gpu_.set_fault(result);
  if (gpu_.fault() == VK_SUCCESS) [[likely]]
    return;
  if (!flights_.empty())
    await(submitted_); // It ends even on a lost device.
  open_.clear();
  flights_.clear();
  drop_stagings();
  runtime::fail(CL_OUT_OF_RESOURCES,
                "this process cannot use the Vulkan device again: {}. A kernel may have run for "
                "too long, or gone out of bounds, where TENON_CHECK=1 may find the line",
                explain(gpu_.fault()));
}

} // namespace tenon::devices::vulkan
