#include "runtime/gpu_device.h"

#include <numeric>

#include <pthread.h>

#include "runtime/error.h"
#include "runtime/pipeline.h"

namespace tenon::runtime {
namespace {

// Enough to copy as fast as the bus carries.
constexpr uint32_t most_workers = 8;
constexpr uint64_t spare_host_bytes = uint64_t{256} << 20;
constexpr uint64_t spare_share_divisor = 16;

constinit uint32_t fork_count = 0;

Team team_of_workers() {
  std::vector<uint32_t> members(std::clamp(thread_count(), 2U, most_workers));
  std::iota(members.begin(), members.end(), 0);
  return {std::move(members), false};
}

} // namespace

ForkWatch::ForkWatch() : forks_(fork_count) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
}

bool ForkWatch::has_forked() const {
  return forks_ != fork_count;
}

void ForkWatch::require_no_fork() const {
  require(!has_forked(), CL_OUT_OF_RESOURCES,
          "a GPU cannot be used in the child of a process that has listed it");
}

GpuDevice::GpuDevice(DeviceInfo info, const abi::Extent& max_grid, Heaps heaps)
    : info_(std::move(info)), max_grid_(max_grid), team_(team_of_workers()),
      has_shared_(heaps.shared != nullptr),
      own_(heaps.realm, Space::Device, info_.global_bytes / spare_share_divisor,
           std::move(heaps.own)),
      pinned_(heaps.realm, Space::Pinned, spare_host_bytes, std::move(heaps.pinned)),
      shared_(heaps.realm, Space::Device, spare_host_bytes, std::move(heaps.shared)) {}

// The first slabs take milliseconds to get, which the first command should not pay.
std::unique_ptr<AsyncStream> GpuDevice::open_stream() {
  own_.allocate(1);
  pinned_.allocate(1);
  return create_stream();
}

std::unique_ptr<Memory> GpuDevice::allocate_sparse(uint64_t size) {
  auto memory = allocate(size);
  fill(memory->data(), size, std::array<uint8_t, 1>{});
  return memory;
}

std::unique_ptr<Memory> GpuDevice::allocate_shared(uint64_t size) {
  return allocate_in(has_shared_ ? shared_ : pinned_, size);
}

// What the application has released may still be held by commands, or kept as a spare.
std::unique_ptr<Memory> GpuDevice::allocate_in(Heap& heap, uint64_t size) {
  try {
    return heap.allocate(size);
  } catch (const Error& error) {
    if (error.code() != CL_MEM_OBJECT_ALLOCATION_FAILURE)
      throw;
  }
  Pipeline::drain_all();
  for (Heap* each : {&own_, &pinned_, &shared_})
    each->free_spares();
  return heap.allocate(size);
}

void GpuDevice::copy(const Box& to, const Box& from, const abi::Extent& size) {
  do_now([&](Stream& stream) { stream.copy(to, from, size); });
}

void GpuDevice::fill(uint8_t* first, uint64_t size, ByteView pattern) {
  do_now([&](Stream& stream) { stream.fill(first, size, pattern); });
}

void GpuDevice::launch(const Dispatch& dispatch, ByteView argument_block) {
  do_now([&](Stream& stream) { stream.launch(dispatch, argument_block); });
}

// On a stream that has nothing else to do.
void GpuDevice::do_now(FunctionRef<void(Stream&)> give) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Stream> stream;
  if (!idle_streams_.empty()) {
    stream = std::move(idle_streams_.back());
    idle_streams_.pop_back();
  }
  lock.unlock();
  if (!stream)
    stream = open_stream();
  give(*stream);
  stream->wait();
  lock.lock();
  if_memory_allows([&] { idle_streams_.push_back(std::move(stream)); });
}

} // namespace tenon::runtime
