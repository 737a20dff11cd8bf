#include "runtime/buffer.h"

#include "runtime/error.h"

namespace tenon::runtime {

Buffer::Buffer(Context& context, cl_mem_flags flags, uint64_t size, void* host,
               std::vector<cl_mem_properties> properties, const std::optional<ImageLayout>& image)
    : context_(context.shared_from_this()), flags_(flags), size_(size), image_(image),
      properties_(std::move(properties)) {
  const uint64_t given = used_size();
  const auto [svm, offset] = host != nullptr ? context.svm().find(host) : SvmTable::Found{};
  if (svm)
    require(given <= svm->size() - offset, CL_INVALID_BUFFER_SIZE,
            "the host pointer has {} bytes of shared virtual memory, not {}", svm->size() - offset,
            given);
  const bool adopts = (flags & CL_MEM_USE_HOST_PTR) != 0;
  if (svm && adopts) {
    storage_ = svm->storage_;
    start_ = offset;
    is_svm_ = true;
    return;
  }
  const auto kind =
      (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? Storage::Kind::Pinned : Storage::Kind::Plain;
  storage_ = std::make_shared<Storage>(context.roots(), size, kind, adopts ? host : nullptr);
  if ((flags & CL_MEM_COPY_HOST_PTR) != 0)
    storage_->initialize(svm ? svm->host_side() + offset : host, given);
}

Buffer::Buffer(Buffer& parent, cl_mem_flags flags, uint64_t offset, uint64_t size,
               std::vector<cl_mem_properties> properties, const std::optional<ImageLayout>& image)
    : context_(parent.context_), parent_(parent.shared_from_this()), storage_(parent.storage_),
      start_(parent.start_ + offset), flags_(flags), size_(size), is_svm_(parent.is_svm_),
      image_(image), properties_(std::move(properties)) {}

Buffer::Buffer(Context& context, cl_svm_mem_flags flags, uint64_t size)
    : context_(context.shared_from_this()),
      storage_(std::make_shared<Storage>(context.roots(), size,
                                         (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0
                                             ? Storage::Kind::Fine
                                             : Storage::Kind::Coarse)),
      flags_(flags), size_(size), is_svm_(true) {}

Buffer::~Buffer() {
  storage_.reset(); // A callback may free the host memory behind it.
  on_destruction_.run();
}

void Buffer::gather_at(Device* place, Stream& stream, const Device& device,
                       const Stretch& stretch) const {
  storage_->gather(stream, device.root(), place, start_ + stretch.offset, stretch.size,
                   stretch.access);
}

std::optional<BufferShape> Buffer::shape() const {
  if (image_)
    return BufferShape{image_->pixel_size, image_->size};
  const std::scoped_lock lock(mutex_);
  return shape_;
}

void Buffer::set_shape(const std::optional<BufferShape>& shape) {
  const std::scoped_lock lock(mutex_);
  shape_ = shape;
}

void Buffer::add_mapping(void* pointer, const Stretch& stretch) {
  const std::scoped_lock lock(mutex_);
  mappings_.emplace(pointer, stretch);
}

std::optional<Stretch> Buffer::find_mapping(void* pointer) const {
  const std::scoped_lock lock(mutex_);
  const auto oldest = mappings_.lower_bound(pointer);
  if (oldest == mappings_.end() || oldest->first != pointer)
    return std::nullopt;
  return oldest->second;
}

void Buffer::remove_mapping(void* pointer) {
  const std::scoped_lock lock(mutex_);
  if (const auto [oldest, end] = mappings_.equal_range(pointer); oldest != end)
    mappings_.erase(oldest);
}

cl_uint Buffer::map_count() const {
  const std::scoped_lock lock(mutex_);
  return mappings_.size();
}

} // namespace tenon::runtime
