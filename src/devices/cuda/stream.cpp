#include "devices/cuda/stream.h"

#include <algorithm>
#include <cmath>

#include "abi/gpu_entry.h"
#include "runtime/error.h"
#include "runtime/host_copy.h"
#include "runtime/process.h"

namespace tenon::devices::cuda {
namespace {

using runtime::Box;

constexpr unsigned non_blocking_stream = 1;
constexpr unsigned untimed_event = 2;

// A smaller piece costs more in calls than it gains; a larger one leaves the host's cache.
constexpr uint64_t smallest_piece = uint64_t{256} << 10;
constexpr uint64_t largest_piece = uint64_t{4} << 20;
constexpr size_t pieces_in_flight = 4;

Box moved(const Box& box, const abi::Extent& by) {
  return {box.first + by[0] + by[1] * box.row_pitch + by[2] * box.slice_pitch, box.row_pitch,
          box.slice_pitch};
}

const uint8_t* end_of(const Box& box, const abi::Extent& size) {
  return moved(box, {size[0], size[1] - 1, size[2] - 1}).first;
}

Box packed(const runtime::Memory& memory, const abi::Extent& size) {
  return {memory.data(), size[0], size[0] * size[1]};
}

// Whole slices, or else whole rows, or else a part of a row.
abi::Extent piece_of(const abi::Extent& size) {
  uint64_t room = std::clamp(abi::product(size) / pieces_in_flight, smallest_piece, largest_piece);
  abi::Extent piece{};
  for (size_t d = 0; d < 3; ++d) {
    piece[d] = std::min(size[d], room);
    room /= piece[d];
  }
  return piece;
}

} // namespace

// A CUDA event. The GPU is current wherever one is made or destroyed.
class GpuStream::Signal {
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

GpuStream::GpuStream(Gpu& gpu, Heap& pinned) : gpu_(gpu), pinned_(pinned) {
  const Gpu::Scope scope(gpu_);
  check(driver().stream_create(&handle_, non_blocking_stream), "create a stream");
}

GpuStream::~GpuStream() {
  const Gpu::Scope scope(gpu_, std::nothrow);
  if (!scope)
    return;
  if (!stagings_.empty())
    driver().stream_wait(handle_);
  markers_.clear();
  spare_signals_ = {};
  last_timed_.reset();
  driver().stream_destroy(handle_);
}

void GpuStream::emit(const Copy3d& copy) {
  has_new_work_ = true;
  check(copy.size[1] * copy.size[2] == 1
            ? driver().copy(copy.to.device, copy.from.device, copy.size[0], handle_)
            : driver().copy_3d(&copy, handle_),
        "copy on the GPU");
}

void GpuStream::emit(const FillNode& fill) {
  has_new_work_ = true;
  const Driver& cuda = driver();
  check(fill.unit == 1   ? cuda.set_8(fill.first, fill.value, fill.count, handle_)
        : fill.unit == 2 ? cuda.set_16(fill.first, fill.value, fill.count, handle_)
                         : cuda.set_32(fill.first, fill.value, fill.count, handle_),
        "fill on the GPU");
}

void GpuStream::emit(const KernelNode& kernel) {
  has_new_work_ = true;
  check(driver().launch(kernel.function, kernel.grid[0], kernel.grid[1], kernel.grid[2],
                        kernel.block[0], kernel.block[1], kernel.block[2], kernel.shared_bytes,
                        handle_, kernel.parameters, kernel.extra),
        "launch a kernel");
}

void GpuStream::launch(const runtime::Dispatch& dispatch, ByteView argument_block) {
  const Gpu::Scope scope(gpu_);
  encode_launch(dispatch, argument_block);
}

void GpuStream::launch(GraphExecHandle graph) {
  const Gpu::Scope scope(gpu_);
  has_new_work_ = true;
  check(driver().graph_launch(graph, handle_), "launch a graph");
}

void GpuStream::fill(uint8_t* first, uint64_t size, ByteView pattern) {
  const Gpu::Scope scope(gpu_);
  if (space_of(first) == Space::Device)
    return encode_fill(first, size, pattern);
  wait();
  runtime::fill_bytes(first, size, pattern);
}

void GpuStream::copy(const Box& to, const Box& from, const abi::Extent& size) {
  if (abi::product(size) == 0)
    return;
  const Gpu::Scope scope(gpu_);
  const Space target = space_of(to.first);
  const Space source = space_of(from.first);
  if (target != Space::Device && source != Space::Device) {
    wait();
    copy_box(to, from, size);
  } else if (target != Space::Pageable && source != Space::Pageable) {
    encode_copy(to, from, size);
  } else {
    if (source == Space::Pageable && is_being_read_into(from, size))
      wait();
    const bool is_run = is_dense(to, size) && is_dense(from, size);
    copy_staged(to, from, is_run ? abi::Extent{abi::product(size), 1, 1} : size,
                target == Space::Pageable);
  }
}

// Only a copy of several pieces waits for the GPU.
void GpuStream::copy_staged(const Box& to, const Box& from, const abi::Extent& size, bool is_read) {
  const abi::Extent piece = piece_of(size);
  if (piece == size)
    return copy_piece(to, from, size, is_read);
  std::deque<uint64_t> points;
  abi::Extent at{};
  while (at[2] < size[2]) {
    if (points.size() == pieces_in_flight) {
      wait_for(points.front());
      points.pop_front();
    }
    abi::Extent part{};
    for (size_t d = 0; d < 3; ++d)
      part[d] = std::min(piece[d], size[d] - at[d]);
    copy_piece(moved(to, at), moved(from, at), part, is_read);
    fence();
    points.push_back(point());
    for (size_t d = 0; (at[d] += piece[d]) >= size[d] && d < 2; ++d)
      at[d] = 0;
  }
  if (is_read)
    for (const uint64_t end : points)
      wait_for(end);
}

void GpuStream::copy_piece(const Box& to, const Box& from, const abi::Extent& size, bool is_read) {
  auto memory = pinned_.allocate(abi::product(size));
  const Box between = packed(*memory, size);
  if (!is_read)
    copy_box(between, from, size);
  encode_copy(is_read ? between : to, is_read ? from : between, size);
  const std::scoped_lock lock(mutex_);
  stagings_.push_back({latest_ + 1, std::move(memory), is_read ? to : Box{}, size});
}

bool GpuStream::is_being_read_into(const Box& box, const abi::Extent& size) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(stagings_, [&](const Staging& staging) {
    return staging.to.first != nullptr && std::less()(staging.to.first, end_of(box, size)) &&
           std::less()(box.first, end_of(staging.to, staging.size));
  });
}

uint64_t GpuStream::point() {
  if (std::exchange(has_new_work_, false))
    return ++latest_;
  return latest_;
}

void GpuStream::fence() {
  if (point() > reached_)
    mark({});
}

void GpuStream::time_start(uint64_t& time) {
  mark({&time, runtime::now_ns(), point() == reached_});
}

void GpuStream::time_end(uint64_t& time) {
  mark({&time});
}

// A timed marker counts as work: its point must not be reached before it has been recorded.
void GpuStream::mark(Marker marker) {
  const Gpu::Scope scope(gpu_);
  const bool is_timed = marker.time != nullptr;
  const std::scoped_lock lock(mutex_);
  has_passed(fault_);
  if (!is_timed && !markers_.empty() && markers_.back().point == latest_)
    return;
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

uint64_t GpuStream::poll() {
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

uint64_t GpuStream::wait_for(uint64_t point) {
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
bool GpuStream::has_passed(Result answer) {
  if (answer != Result::Success && answer != Result::NotReady && fault_ == Result::Success)
    fault_ = answer;
  if (fault_ == Result::Success)
    return answer == Result::Success;
  markers_.clear();
  stagings_.clear();
  runtime::fail(CL_OUT_OF_RESOURCES,
                "a kernel has failed on the GPU, which this process cannot use again: {}. "
                "TENON_CHECK=1 may find the line",
                explain(fault_));
}

uint64_t GpuStream::settle(uint64_t point) {
  for (; !markers_.empty() && markers_.front().point <= point; markers_.pop_front()) {
    Marker& marker = markers_.front();
    const bool is_timed = marker.time != nullptr;
    if (is_timed)
      store_time(marker);
    if (marker.signal.use_count() == 1) // No thread waits for it.
      spare_signals_[is_timed ? 1 : 0].push_back(std::move(marker.signal));
  }
  for (; !stagings_.empty() && stagings_.front().point <= point; stagings_.pop_front())
    if (const Staging& staging = stagings_.front(); staging.to.first != nullptr)
      copy_box(staging.to, packed(*staging.memory, staging.size), staging.size);
  return reached_ = std::max(reached_.load(), point);
}

// Leaves the marker with the signal that is no longer needed.
void GpuStream::store_time(Marker& marker) {
  float milliseconds = 0;
  if (last_timed_ && !marker.is_anchor)
    has_passed(
        driver().event_elapsed(&milliseconds, last_timed_->handle(), marker.signal->handle()));
  last_time_ += std::llround(std::max(milliseconds, 0.0F) * 1e6);
  *marker.time = last_time_ = std::max(last_time_, marker.not_before);
  std::swap(last_timed_, marker.signal);
}

} // namespace tenon::devices::cuda
