#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "devices/cuda/encoder.h"
#include "devices/cuda/gpu.h"

namespace tenon::devices::cuda {

class CudaStream final : public runtime::GpuStream, private Encoder {
public:
  CudaStream(Gpu& gpu, runtime::Heap& pinned);
  ~CudaStream() override;

  using GpuStream::launch;
  void launch(GraphExecHandle graph);

  void fence() override;
  void time_start(uint64_t& time) override;
  void time_end(uint64_t& time) override;
  uint64_t poll() override;
  uint64_t wait_for(uint64_t point) override;

private:
  class Signal;

  // A point that the GPU reports on its own.
  struct Marker {
    Stamp stamp; // Without a time, it is only a fence.
    uint64_t point = 0;
    std::shared_ptr<Signal> signal;
  };

  void encode(runtime::FunctionRef<void(GpuEncoder&)> give) override;
  void emit(const Copy3d& copy) override;
  void emit(const FillNode& fill) override;
  void emit(const KernelNode& kernel) override;

  void mark(const Stamp& stamp);

  // These need the lock.
  bool has_passed(Result answer);
  uint64_t settle(uint64_t point);
  void store_time(Marker& marker);

  Gpu& gpu_;
  StreamHandle handle_ = nullptr;

  // Under the lock.
  Result fault_ = Result::Success;
  std::deque<Marker> markers_;
  std::array<std::vector<std::shared_ptr<Signal>>, 2> spare_signals_; // Untimed and timed.
  // The GPU only tells the time between two signals, so each is measured from the one before.
  std::shared_ptr<Signal> last_timed_;
};

} // namespace tenon::devices::cuda
