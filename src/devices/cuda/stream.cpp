#include "devices/cuda/stream.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"
#include "runtime/process.h"

namespace tenon::devices::cuda {
namespace {

constexpr unsigned non_blocking_stream = 1;
constexpr unsigned untimed_event = 2;

} // namespace

// A CUDA event. The GPU is current wherever one is made or destroyed.
class CudaStream::Signal {
public:
  explicit Signal(bool is_timed) {
    check(driver().event_create(&handle_, is_timed ? 0 : untimed_event), "create an event");
  }
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal() { driver().event_destroy(handle_); }

  EventHandle handle() const { return handle_; }

private:
  EventHandle handle_ = nullptr;
};

CudaStream::CudaStream(Gpu& gpu, runtime::Heap& pinned) : GpuStream(pinned), gpu_(gpu) {
  const Gpu::Scope scope(gpu_);
  check(driver().stream_create(&handle_, non_blocking_stream), "create a stream");
}

CudaStream::~CudaStream() {
  const Gpu::Scope scope(gpu_, std::nothrow);
  if (!scope)
    return;
  if (is_staging())
    driver().stream_wait(handle_);
  markers_.clear();
  spare_signals_ = {};
  last_timed_.reset();
  driver().stream_destroy(handle_);
}

void CudaStream::emit(const Copy3d& copy) {
  has_new_work_ = true;
  check(copy.size[1] * copy.size[2] == 1
            ? driver().copy(copy.to.device, copy.from.device, copy.size[0], handle_)
            : driver().copy_3d(&copy, handle_),
        "copy on the GPU");
}

void CudaStream::emit(const FillNode& fill) {
  has_new_work_ = true;
  const Driver& cuda = driver();
  check(fill.unit == 1   ? cuda.set_8(fill.first, fill.value, fill.count, handle_)
        : fill.unit == 2 ? cuda.set_16(fill.first, fill.value, fill.count, handle_)
                         : cuda.set_32(fill.first, fill.value, fill.count, handle_),
        "fill on the GPU");
}

void CudaStream::emit(const KernelNode& kernel) {
  has_new_work_ = true;
  check(driver().launch(kernel.function, kernel.grid[0], kernel.grid[1], kernel.grid[2],
                        kernel.block[0], kernel.block[1], kernel.block[2], kernel.shared_bytes,
                        handle_, kernel.parameters, kernel.extra),
        "launch a kernel");
}

void CudaStream::encode(runtime::FunctionRef<void(GpuEncoder&)> give) {
  const Gpu::Scope scope(gpu_);
  give(*this);
}

void CudaStream::launch(GraphExecHandle graph) {
  const Gpu::Scope scope(gpu_);
  has_new_work_ = true;
  check(driver().graph_launch(graph, handle_), "launch a graph");
}

void CudaStream::fence() {
  if (point() > reached_)
    mark({});
}

void CudaStream::time_start(uint64_t& time) {
  mark({&time, runtime::now_ns(), point() == reached_});
}

void CudaStream::time_end(uint64_t& time) {
  mark({&time});
}

// A timed marker counts as work: its point must not be reached before it has been recorded.
void CudaStream::mark(const Stamp& stamp) {
  const Gpu::Scope scope(gpu_);
  const bool is_timed = stamp.time != nullptr;
  const std::scoped_lock lock(mutex_);
  has_passed(fault_);
  if (!is_timed && !markers_.empty() && markers_.back().point == latest_)
    return;
  Marker marker{stamp};
  if (auto& spares = spare_signals_[is_timed ? 1 : 0]; spares.empty()) {
    marker.signal = std::make_shared<Signal>(is_timed);
  } else {
    marker.signal = std::move(spares.back());
    spares.pop_back();
  }
  check(driver().event_record(marker.signal->handle(), handle_), "record an event");
  has_new_work_ |= is_timed;
  marker.point = point();
  markers_.push_back(std::move(marker));
}

uint64_t CudaStream::poll() {
  const Gpu::Scope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  has_passed(fault_);
  const uint64_t latest = latest_;
  if (latest == reached_ || has_passed(driver().stream_query(handle_)))
    return settle(latest);
  while (!markers_.empty() && has_passed(driver().event_query(markers_.front().signal->handle())))
    settle(markers_.front().point);
  return reached_;
}

uint64_t CudaStream::wait_for(uint64_t point) {
  const Gpu::Scope scope(gpu_);
  std::unique_lock lock(mutex_);
  has_passed(fault_);
  if (point <= reached_)
    return reached_;
  const auto marker = std::ranges::lower_bound(markers_, point, {}, &Marker::point);
  const std::shared_ptr<Signal> signal = marker != markers_.end() ? marker->signal : nullptr;
  const uint64_t goal = signal ? marker->point : latest_.load();
  lock.unlock();
  const Result answer =
      signal ? driver().event_wait(signal->handle()) : driver().stream_wait(handle_);
  lock.lock();
  has_passed(answer);
  return settle(goal);
}

// A fault is for good, in the driver as here. What waited to be stored on the host is dropped.
bool CudaStream::has_passed(Result answer) {
  if (answer != Result::Success && answer != Result::NotReady && fault_ == Result::Success)
    fault_ = answer;
  if (fault_ == Result::Success)
    return answer == Result::Success;
  markers_.clear();
  drop_stagings();
  runtime::fail(CL_OUT_OF_RESOURCES,
                "a kernel has failed on the GPU, which this process cannot use again: {}. "
                "TENON_CHECK=1 may find the line",
                explain(fault_));
}

uint64_t CudaStream::settle(uint64_t point) {
  for (; !markers_.empty() && markers_.front().point <= point; markers_.pop_front()) {
    Marker& marker = markers_.front();
    const bool is_timed = marker.stamp.time != nullptr;
    if (is_timed)
      store_time(marker);
    if (marker.signal.use_count() == 1) // No thread waits for it.
      runtime::if_memory_allows(
          [&] { spare_signals_[is_timed ? 1 : 0].push_back(std::move(marker.signal)); });
  }
  return reach(point);
}

// Leaves the marker with the signal that is no longer needed.
void CudaStream::store_time(Marker& marker) {
  float milliseconds = 0;
  if (last_timed_ && !marker.stamp.is_anchor)
    has_passed(
        driver().event_elapsed(&milliseconds, last_timed_->handle(), marker.signal->handle()));
  store(marker.stamp, std::llround(std::max(milliseconds, 0.0F) * 1e6));
  std::swap(last_timed_, marker.signal);
}

} // namespace tenon::devices::cuda
