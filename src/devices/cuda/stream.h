// A CUDA stream. Pageable memory goes through pinned memory, in pieces, so that the host's copy
// of one piece overlaps the transfer of another.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "devices/cuda/encoder.h"
#include "devices/cuda/heap.h"

namespace tenon::devices::cuda {

class GpuStream final : public runtime::AsyncStream, private Encoder {
public:
  GpuStream(Gpu& gpu, Heap& pinned);
  ~GpuStream() override;

  void copy(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size) override;
  void fill(uint8_t* first, uint64_t size, ByteView pattern) override;
  void launch(const runtime::Dispatch& dispatch, ByteView argument_block) override;
  void launch(GraphExecHandle graph);
  void wait() override { wait_for(point()); }

  uint64_t point() override;
  void fence() override;
  void time_start(uint64_t& time) override;
  void time_end(uint64_t& time) override;
  uint64_t poll() override;
  uint64_t wait_for(uint64_t point) override;

private:
  class Signal;

  // A point that the GPU reports on its own.
  struct Marker {
    uint64_t* time = nullptr;
    uint64_t not_before = 0;
    bool is_anchor = false; // The stream was idle, so `not_before` is about when the GPU got there.
    uint64_t point = 0;
    std::shared_ptr<Signal> signal;
  };

  // Pinned memory that is in use up to a point. That of a read is then copied to its place.
  struct Staging {
    uint64_t point;
    std::unique_ptr<runtime::Memory> memory;
    runtime::Box to;
    abi::Extent size;
  };

  void emit(const Copy3d& copy) override;
  void emit(const FillNode& fill) override;
  void emit(const KernelNode& kernel) override;

  void copy_staged(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size,
                   bool is_read);
  void copy_piece(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size,
                  bool is_read);
  bool is_being_read_into(const runtime::Box& box, const abi::Extent& size);
  void mark(Marker marker);

  // These need the lock.
  bool has_passed(Result answer);
  uint64_t settle(uint64_t point);
  void store_time(Marker& marker);

  Gpu& gpu_;
  Heap& pinned_;
  StreamHandle handle_ = nullptr;
  bool has_new_work_ = false; // Since the latest point.
  std::atomic<uint64_t> latest_ = 1;
  std::atomic<uint64_t> reached_ = 1;

  std::mutex mutex_;
  Result fault_ = Result::Success;
  std::deque<Marker> markers_;
  std::deque<Staging> stagings_;
  std::array<std::vector<std::shared_ptr<Signal>>, 2> spare_signals_; // Untimed and timed.
  // The GPU only tells the time between two signals, so each is measured from the one before.
  std::shared_ptr<Signal> last_timed_;
  uint64_t last_time_ = 0;
};

} // namespace tenon::devices::cuda
