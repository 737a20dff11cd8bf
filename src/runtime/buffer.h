#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/context.h"
#include "runtime/image.h"
#include "runtime/listed.h"
#include "runtime/storage.h"

namespace tenon::runtime {

inline uint64_t address_of(const void* data) {
  return reinterpret_cast<uintptr_t>(data);
}

// How kernels see a buffer when they ask for its dimensions.
struct BufferShape {
  uint64_t element_size = 0;
  abi::Extent size{};
};

// Some of a buffer's bytes, and what is done to them.
struct Stretch {
  uint64_t offset = 0;
  uint64_t size = 0;
  Access access = Access::Read;
};

// Any memory object: a buffer, an image, or an allocation of shared virtual memory.
class Buffer : public Counted<Buffer>, public _cl_mem {
public:
  using List = Listed<Buffer, cl_mem>;

  Buffer(Context& context, cl_mem_flags flags, uint64_t size, void* host,
         std::vector<cl_mem_properties> properties = {},
         const std::optional<ImageLayout>& image = {});
  // A sub-buffer, or an image that is made from another memory object.
  Buffer(Buffer& parent, cl_mem_flags flags, uint64_t offset, uint64_t size,
         std::vector<cl_mem_properties> properties = {},
         const std::optional<ImageLayout>& image = {});
  // Shared virtual memory.
  Buffer(Context& context, cl_svm_mem_flags flags, uint64_t size);
  ~Buffer();

  Context& context() const { return *context_; }
  cl_mem_flags flags() const { return flags_; }
  uint64_t size() const { return size_; }
  // An image's last row may lack its padding.
  uint64_t used_size() const { return image_ ? image_->span() : size_; }
  Buffer* parent() const { return parent_.get(); }
  uint64_t offset() const { return parent_ ? start_ - parent_->start_ : 0; }
  const std::optional<ImageLayout>& image() const { return image_; }
  bool is_svm() const { return is_svm_; }
  const std::vector<cl_mem_properties>& properties() const { return properties_; }
  DestructorCallbacks& on_destruction() { return on_destruction_; }

  // Where its bytes are, or will be once they are gathered there. These may allocate.
  uint8_t* address(const Device& device) const {
    return storage_->address(&device.root()) + start_;
  }
  uint8_t* host_address() const { return storage_->address(nullptr) + start_; }
  uint8_t* host_side() const { return storage_->host_side() + start_; }

  bool may_move() const { return !storage_->is_single(); }
  bool has_copy_on(const Device& device) const { return storage_->has_copy(&device.root()); }
  bool shares_bytes_with(const Buffer& other) const { return storage_ == other.storage_; }

  // See Storage::gather. `stream` is one of `device`'s.
  void gather(Stream& stream, const Device& device, const Stretch& stretch) const {
    if (may_move() && !storage_->is_only_on(device.root()))
      gather_at(&device.root(), stream, device, stretch);
  }
  void gather_on_host(Stream& stream, const Device& device, const Stretch& stretch) const {
    gather_at(nullptr, stream, device, stretch);
  }

  std::optional<BufferShape> shape() const;
  void set_shape(const std::optional<BufferShape>& shape);

  void add_mapping(void* pointer, const Stretch& stretch);
  // These mean the oldest at that address, if there is one.
  std::optional<Stretch> find_mapping(void* pointer) const;
  void remove_mapping(void* pointer);
  cl_uint map_count() const;

private:
  void gather_at(Device* place, Stream& stream, const Device& device, const Stretch& stretch) const;

  std::shared_ptr<Context> context_;
  std::shared_ptr<Buffer> parent_;
  std::shared_ptr<Storage> storage_;
  uint64_t start_ = 0; // In the storage.
  cl_mem_flags flags_;
  uint64_t size_;
  bool is_svm_ = false;
  std::optional<ImageLayout> image_;
  std::vector<cl_mem_properties> properties_;
  DestructorCallbacks on_destruction_;

  mutable std::mutex mutex_;
  std::optional<BufferShape> shape_;
  std::multimap<void*, Stretch> mappings_;

  List listed_{this};
};

} // namespace tenon::runtime
