#include "runtime/command_buffer.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/launch.h"
#include "runtime/make_object.h"

namespace tenon::runtime {
namespace {

// Null while an argument is still to come.
std::shared_ptr<const Command> link_launch(const Arguments& arguments, const Range& range,
                                           const Command* previous = nullptr) {
  if (std::ranges::all_of(arguments.slots(), &Arguments::Slot::is_set))
    return std::make_shared<Launch>(arguments, range, static_cast<const Launch*>(previous));
  return nullptr;
}

} // namespace

// The device's own graph of the steps, which follows them as they are updated.
class CommandBuffer::Recording {
public:
  explicit Recording(Device& device) : device_(device) {}

  // False if the steps must be run one by one.
  bool run(const Steps& steps, Stream& stream) {
    const std::scoped_lock lock(mutex_);
    if (steps != steps_) {
      try {
        const Steps old = std::exchange(steps_, Steps(steps));
        if (!graph_ || !update(old))
          record();
      } catch (const std::exception& error) {
        graph_.reset(); // It may lack steps.
        log(LogLevel::Info, error.what());
      }
    }
    if (!graph_)
      return false;
    for (const auto& step : steps)
      if (step)
        step->gather(stream);
    graph_->run(stream);
    return true;
  }

private:
  auto work_of(size_t index) const {
    return [step = steps_[index].get()](Stream& stream) {
      if (step != nullptr)
        step->run(stream);
    };
  }

  void record() {
    graph_.reset();
    if (std::ranges::all_of(steps_,
                            [](const auto& step) { return !step || step->is_recordable(); }))
      graph_ = device_.create_graph();
    for (size_t i = 0; graph_ && i < steps_.size(); ++i)
      if (!graph_->add(work_of(i)))
        graph_.reset();
  }

  bool update(const Steps& old) {
    for (size_t i = 0; i < steps_.size(); ++i)
      if (steps_[i] != old[i] && !graph_->replace(i, work_of(i)))
        return false;
    return true;
  }

  Device& device_;
  std::mutex mutex_;
  Steps steps_; // What the graph holds.
  std::unique_ptr<Graph> graph_;
};

class CommandBuffer::Replay final : public Command {
public:
  Replay(std::shared_ptr<const Steps> steps, std::shared_ptr<Recording> recording)
      : steps_(std::move(steps)), recording_(std::move(recording)) {}

  bool is_brief() const override {
    return (recording_ || steps_->size() <= most_brief_steps) &&
           std::ranges::all_of(*steps_, [](const auto& step) { return !step || step->is_brief(); });
  }

  // As in a queue, a step that fails does not stop the later ones.
  void run(Stream& stream) const override {
    if (recording_ && recording_->run(*steps_, stream))
      return;
    std::exception_ptr failure;
    for (const auto& step : *steps_) {
      try {
        if (step) {
          step->gather(stream);
          step->run(stream);
        }
      } catch (const std::exception&) {
        failure = failure ? failure : std::current_exception();
      }
    }
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  static constexpr size_t most_brief_steps = 8;

  std::shared_ptr<const Steps> steps_;
  std::shared_ptr<Recording> recording_;
};

CommandBuffer::CommandBuffer(Queue& queue, Options options)
    : queue_(queue.shared_from_this()), options_(std::move(options)),
      recording_(queue.pipeline() != nullptr ? std::make_shared<Recording>(queue.device())
                                             : nullptr) {}

void CommandBuffer::record(std::unique_ptr<Command> command) {
  steps_->push_back(std::move(command));
}

RecordedLaunch& CommandBuffer::record(Kernel& kernel, const Range& range,
                                      RecordedLaunch::Options options, bool may_be_incomplete) {
  const Arguments& arguments = kernel.arguments(queue_->device());
  auto step = may_be_incomplete ? link_launch(arguments, range)
                                : std::make_shared<Launch>(arguments, range);
  // The step comes last: a call that fails must leave none.
  launches_.push_back(make_object<RecordedLaunch>(
      *this, steps_->size(), kernel, RecordedLaunch::Setup{arguments, range}, std::move(options)));
  steps_->push_back(std::move(step));
  incomplete_launches_ += steps_->back() ? 0 : 1;
  return *launches_.back();
}

void CommandBuffer::update(std::span<Update> updates) {
  Steps linked;
  {
    const std::scoped_lock lock(mutex_);
    for (const Update& update : updates)
      linked.push_back((*steps_)[update.launch->step]);
  }
  for (size_t i = 0; i < updates.size(); ++i)
    linked[i] = link_launch(updates[i].setup.arguments, updates[i].setup.range, linked[i].get());

  const std::scoped_lock lock(mutex_);
  if (steps_.use_count() > 1)
    steps_ = std::make_shared<Steps>(*steps_);
  std::atomic_thread_fence(std::memory_order_acquire); // After the last replay's reads.
  for (size_t i = 0; i < updates.size(); ++i) {
    auto& step = (*steps_)[updates[i].launch->step];
    incomplete_launches_ -= !step && linked[i] ? 1 : 0;
    step.swap(linked[i]);
    std::swap(updates[i].launch->setup, updates[i].setup);
  }
}

std::unique_ptr<Command> CommandBuffer::replay() const {
  const std::scoped_lock lock(mutex_);
  return std::make_unique<Replay>(steps_, recording_);
}

} // namespace tenon::runtime
