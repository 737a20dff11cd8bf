// Commands that are checked and linked once, and then run many times.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/kernel.h"
#include "runtime/queue.h"

namespace tenon::runtime {

class CommandBuffer;

// A recorded launch that the application has a handle to.
struct RecordedLaunch : _cl_mutable_command_khr {
  struct Setup {
    Arguments arguments;
    Range range;
  };

  struct Options {
    cl_bitfield updatable_fields = 0;
    std::vector<cl_properties> properties;
  };

  RecordedLaunch(CommandBuffer& owner, size_t step, Kernel& kernel, Setup setup, Options options)
      : owner(owner), step(step), kernel(kernel.shared_from_this()), setup(std::move(setup)),
        options(std::move(options)) {}

  Context& context() const { return kernel->context(); }

  CommandBuffer& owner;
  size_t step;
  std::shared_ptr<Kernel> kernel;
  Setup setup;
  Options options;
};

// Its steps run in the order of recording, which meets every synchronisation point.
class CommandBuffer : public Counted<CommandBuffer>, public _cl_command_buffer_khr {
public:
  struct Options {
    bool is_mutable = false;
    bool promises_group_counts = false;
    std::vector<cl_properties> properties;
  };

  struct Update {
    RecordedLaunch* launch;
    RecordedLaunch::Setup setup;
  };

  CommandBuffer(Queue& queue, Options options);

  Context& context() const { return queue_->context(); }
  Queue& queue() const { return *queue_; }
  const Options& options() const { return options_; }
  size_t step_count() const { return steps_->size(); }
  bool is_finalized() const { return is_finalized_; }
  bool lacks_arguments() const { return incomplete_launches_ != 0; }

  // Null for a barrier.
  void record(std::unique_ptr<Command> command);
  // With `may_be_incomplete`, arguments can be left to an update.
  RecordedLaunch& record(Kernel& kernel, const Range& range, RecordedLaunch::Options options,
                         bool may_be_incomplete);
  void finalize() { is_finalized_ = true; }

  // Makes all of the changes or none, each to a different launch. Pending replays do not see them.
  void update(std::span<Update> updates);

  std::unique_ptr<Command> replay() const;

private:
  using Steps = std::vector<std::shared_ptr<const Command>>;
  class Recording;
  class Replay;

  std::shared_ptr<Queue> queue_;
  Options options_;
  bool is_finalized_ = false;
  size_t incomplete_launches_ = 0;
  std::vector<std::shared_ptr<RecordedLaunch>> launches_;
  std::shared_ptr<Recording> recording_; // Null where the device works in the host's threads.

  mutable std::mutex mutex_;
  std::shared_ptr<Steps> steps_ = std::make_shared<Steps>(); // Shared with pending replays.
};

} // namespace tenon::runtime
