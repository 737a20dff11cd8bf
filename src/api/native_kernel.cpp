#include <cstring>

#include "api/places.h"

namespace tenon::api {
namespace {

using Function = void(CL_CALLBACK*)(void*);

class NativeKernel final : public runtime::Command {
public:
  NativeKernel(const Device& device, Function function, const void* arguments, size_t size)
      : device_(device), function_(function), block_(divide_up(size, sizeof(std::max_align_t))) {
    if (size != 0)
      std::memcpy(block_.data(), arguments, size);
  }

  void bind(size_t offset, Buffer* buffer) {
    const uint8_t* address = buffer != nullptr ? buffer->address(device_) : nullptr;
    std::memcpy(reinterpret_cast<uint8_t*>(block_.data()) + offset, &address, sizeof address);
    if (buffer != nullptr)
      uses_.push_back({buffer->shared_from_this(), {0, buffer->size(), runtime::Access::Write}});
  }

  bool is_brief() const override { return false; }

  void gather(runtime::Stream& stream) const override {
    for (const runtime::Use& use : uses_)
      use.gather(stream, device_);
  }

  void run(runtime::Stream& /*stream*/) const override {
    function_(block_.empty() ? nullptr : block_.data());
  }

private:
  const Device& device_;
  Function function_;
  mutable std::vector<std::max_align_t> block_; // It runs only once, and may write here.
  std::vector<runtime::Use> uses_;
};

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_int clEnqueueNativeKernel(cl_command_queue handle, Function function, void* arguments,
                             size_t size, cl_uint buffer_count, const cl_mem* buffers,
                             const void** places, cl_uint count, const cl_event* events,
                             cl_event* event) {
  return entry(__func__, [&](Call& call) {
    Queue& queue = call.use(handle);
    require(queue.device().info().is_host, CL_INVALID_OPERATION,
            "the device cannot run native kernels");
    require(function != nullptr, CL_INVALID_VALUE, "the function is null");
    require((size == 0) == (arguments == nullptr), CL_INVALID_VALUE,
            "the arguments must be null if, and only if, their size is 0");
    require((buffer_count == 0) == (buffers == nullptr) &&
                (buffer_count == 0) == (places == nullptr),
            CL_INVALID_VALUE, "the lists of buffers must be null if, and only if, they are empty");
    require_addressable(size);
    auto kernel = std::make_unique<NativeKernel>(queue.device(), function, arguments, size);
    for (cl_uint i = 0; i < buffer_count; ++i) {
      const size_t offset =
          tenon::runtime::address_of(places[i]) - tenon::runtime::address_of(arguments);
      require(size >= sizeof(void*) && offset <= size - sizeof(void*), CL_INVALID_VALUE,
              "the place for buffer {} is not among the arguments", i);
      kernel->bind(offset, buffers[i] != nullptr ? &as_buffer(call.use(buffers[i])) : nullptr);
    }
    submit(queue, CL_COMMAND_NATIVE_KERNEL, std::move(kernel), call.wait_list(count, events),
           event);
  });
}
