#include "devices/cuda/graph.h"

#include "devices/cuda/dispatch.h"
#include "devices/cuda/stream.h"

namespace tenon::devices::cuda {
namespace {

class GpuGraph final : public runtime::Graph, private runtime::Stream, private Encoder {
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
    step(*this);
    step_starts_.push_back(nodes_.size());
    return is_sound_;
  }

  bool replace(size_t index, Step step) override {
    const Gpu::Scope scope(gpu_);
    instantiate();
    to_replace_ = std::span(nodes_).first(step_starts_[index + 1]).subspan(step_starts_[index]);
    step(*this);
    return is_sound_ && to_replace_.empty();
  }

  void run(Stream& stream) override {
    const Gpu::Scope scope(gpu_);
    instantiate();
    if (!nodes_.empty())
      dynamic_cast<GpuStream&>(stream).launch(instance_);
  }

private:
  void instantiate() {
    if (instance_ == nullptr)
      check(driver().graph_instantiate(&instance_, graph_, 0), "instantiate a graph");
  }

  void copy(const runtime::Box& to, const runtime::Box& from, const abi::Extent& size) override {
    const auto [nearer, farther] = std::minmax({space_of(to.first), space_of(from.first)});
    if (nearer != Space::Pageable && farther == Space::Device)
      encode_copy(to, from, size);
    else
      is_sound_ = false;
  }

  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    if (space_of(first) == Space::Device)
      encode_fill(first, size, pattern);
    else
      is_sound_ = false;
  }

  void launch(const runtime::Dispatch& dispatch, ByteView argument_block) override {
    static_cast<const GpuDispatch&>(dispatch).expect_many_runs();
    encode_launch(dispatch, argument_block);
  }

  void wait() override { is_sound_ = false; }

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
