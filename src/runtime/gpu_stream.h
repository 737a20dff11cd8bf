// What the streams and graphs of all GPUs share. Pageable memory goes through pinned memory, in
// pieces, so that the host's copy of one piece overlaps the transfer of another.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "runtime/gpu_kernel.h"
#include "runtime/heap.h"

namespace tenon::runtime {

// Turns work into the driver's own operations. Nothing is empty, and no memory is pageable.
class GpuEncoder {
public:
  virtual ~GpuEncoder() = default;

  virtual void encode_copy(Box to, Box from, abi::Extent size) = 0;
  // No shorter part of the pattern repeats.
  virtual void encode_fill(uint8_t* first, uint64_t size, ByteView pattern) = 0;
  virtual void encode_launch(const GpuGrid& grid, ByteView argument_block) = 0;
};

// For a graph. False if the step needs the host.
bool encode_step(Graph::Step step, Realm realm, GpuEncoder& encoder);

class GpuStream : public AsyncStream {
public:
  void copy(const Box& to, const Box& from, const abi::Extent& size) final;
  void fill(uint8_t* first, uint64_t size, ByteView pattern) final;
  void launch(const Dispatch& dispatch, ByteView argument_block) final;
  void wait() final { wait_for(point()); }
  uint64_t point() override;

protected:
  // A time that the GPU is to tell.
  struct Stamp {
    uint64_t* time = nullptr;
    uint64_t not_before = 0;
    bool is_anchor = false; // The stream was idle, so `not_before` is about when the GPU got there.
  };

  explicit GpuStream(Heap& pinned) : pinned_(pinned) {}

  // Lends `give` the stream's encoder, and sets has_new_work_.
  virtual void encode(FunctionRef<void(GpuEncoder&)> give) = 0;

  // These need the lock.
  uint64_t reach(uint64_t point); // Returns the latest that has been reached.
  bool is_staging() const { return !stagings_.empty(); }
  void drop_stagings() { stagings_.clear(); }
  // A GPU only tells how long it has been since the time before.
  void store(const Stamp& stamp, uint64_t elapsed) {
    *stamp.time = last_time_ = std::max(last_time_ + elapsed, stamp.not_before);
  }

  bool has_new_work_ = false; // Since the latest point.
  std::atomic<uint64_t> latest_ = 1;
  std::atomic<uint64_t> reached_ = 1;
  std::mutex mutex_;

private:
  // Pinned memory that is in use up to a point. That of a read is then copied to its place.
  struct Staging {
    uint64_t point;
    std::unique_ptr<Memory> memory;
    Box to;
    abi::Extent size;
  };

  void copy_staged(const Box& to, const Box& from, const abi::Extent& size, bool is_read);
  void copy_piece(const Box& to, const Box& from, const abi::Extent& size, bool is_read);
  bool is_being_read_into(const Box& box, const abi::Extent& size);

  Heap& pinned_;
  std::deque<Staging> stagings_;
  uint64_t last_time_ = 0;
};

} // namespace tenon::runtime
