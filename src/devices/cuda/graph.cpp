#include "devices/cuda/graph.h"

#include "devices/cuda/memory.h"
#include "devices/cuda/stream.h"

namespace tenon::devices::cuda {
namespace {

class GpuGraph final : public runtime::Graph, private Encoder {
public:
  explicit GpuGraph(Gpu& gpu) : gpu_(gpu) {
    const Gpu::Scope scope(gpu_);
    check(driver().graph_create(&graph_, 0), "create a graph");
  }

  // The driver keeps a graph that is running until it has ended.
  ~GpuGraph() override {
    const Gpu::Scope scope(gpu_, std::nothrow);
    if (scope && instance_ != nullptr)
      driver().graph_exec_destroy(instance_);
    if (scope)
      driver().graph_destroy(graph_);
  }

  bool add(Step step) override {
    const Gpu::Scope scope(gpu_);
    is_sound_ &= encode_step(step, realm(), *this);
    step_starts_.push_back(nodes_.size());
    return is_sound_;
  }

  bool replace(size_t index, Step step) override {
    const Gpu::Scope scope(gpu_);
    instantiate();
    to_replace_ = std::span(nodes_).first(step_starts_[index + 1]).subspan(step_starts_[index]);
    is_sound_ &= encode_step(step, realm(), *this);
    return is_sound_ && to_replace_.empty();
  }

  void run(runtime::Stream& stream) override {
    const Gpu::Scope scope(gpu_);
    instantiate();
    if (!nodes_.empty())
      dynamic_cast<CudaStream&>(stream).launch(instance_);
  }

private:
  void instantiate() {
    if (instance_ == nullptr)
      check(driver().graph_instantiate(&instance_, graph_, 0), "instantiate a graph");
  }

  template <class Add, class... Parameters>
  void append(Add add, Parameters... parameters) {
    if (instance_ != nullptr) {
      is_sound_ = false;
      return;
    }
    NodeHandle node = nullptr;
    check(add(&node, graph_, nodes_.empty() ? nullptr : &nodes_.back(), nodes_.empty() ? 0 : 1,
              parameters...),
          "add to a graph");
    nodes_.push_back(node);
  }

  void emit(const Copy3d& copy) override { append(driver().graph_add_copy, &copy, gpu_.context()); }
  void emit(const FillNode& fill) override {
    append(driver().graph_add_fill, &fill, gpu_.context());
  }

  void emit(const KernelNode& kernel) override {
    if (to_replace_.empty())
      return append(driver().graph_add_kernel, &kernel);
    is_sound_ &=
        driver().graph_set_kernel(instance_, to_replace_.front(), &kernel) == Result::Success;
    to_replace_ = to_replace_.subspan(1);
  }

  Gpu& gpu_;
  GraphHandle graph_ = nullptr;
  GraphExecHandle instance_ = nullptr;
  std::vector<NodeHandle> nodes_;
  std::vector<size_t> step_starts_{0};
  std::span<NodeHandle> to_replace_;
  bool is_sound_ = true;
};

} // namespace

std::unique_ptr<runtime::Graph> create_graph(Gpu& gpu) {
  return std::make_unique<GpuGraph>(gpu);
}

} // namespace tenon::devices::cuda
