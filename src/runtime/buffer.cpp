#include "runtime/buffer.h"

namespace tenon::runtime {

Buffer::Buffer(Context& context, cl_mem_flags flags, uint64_t size, void* host,
               std::vector<cl_mem_properties> properties)
    : context_(context.shared_from_this()),
      memory_((flags & CL_MEM_USE_HOST_PTR) != 0 ? context.device().adopt(host, size)
                                                 : context.device().allocate(size)),
      flags_(flags), size_(size), data_(memory_->data()), properties_(std::move(properties)) {
  if ((flags & CL_MEM_COPY_HOST_PTR) != 0)
    copy_bytes(context.device(), data_, host, size);
  context.add_buffer(this);
}

Buffer::Buffer(Buffer& parent, cl_mem_flags flags, uint64_t offset, uint64_t size)
    : context_(parent.context_), parent_(parent.shared_from_this()), flags_(flags), size_(size),
      data_(parent.data_ + offset) {
  context_->add_buffer(this);
}

Buffer::~Buffer() {
  context_->remove_buffer(this);
  memory_.reset(); // A callback may free the host memory behind it.
  on_destruction_.run();
}

std::optional<BufferShape> Buffer::shape() const {
  const std::scoped_lock lock(mutex_);
  return shape_;
}

void Buffer::set_shape(const std::optional<BufferShape>& shape) {
  const std::scoped_lock lock(mutex_);
  shape_ = shape;
}

void* Buffer::map(uint64_t offset) {
  const std::scoped_lock lock(mutex_);
  return *mapped_.insert(data_ + offset);
}

bool Buffer::unmap(void* pointer) {
  const std::scoped_lock lock(mutex_);
  return !mapped_.extract(pointer).empty();
}

cl_uint Buffer::map_count() const {
  const std::scoped_lock lock(mutex_);
  return mapped_.size();
}

} // namespace tenon::runtime
