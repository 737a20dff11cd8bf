#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "runtime/context.h"

namespace tenon::runtime {

// How kernels see a buffer when they ask for its dimensions.
struct BufferShape {
  uint64_t element_size = 0;
  abi::Extent size{};
};

class Buffer : public Counted<Buffer>, public _cl_mem {
public:
  Buffer(Context& context, cl_mem_flags flags, uint64_t size, void* host,
         std::vector<cl_mem_properties> properties);
  Buffer(Buffer& parent, cl_mem_flags flags, uint64_t offset, uint64_t size);
  ~Buffer();

  Context& context() const { return *context_; }
  cl_mem_flags flags() const { return flags_; }
  uint64_t size() const { return size_; }
  uint8_t* data() const { return data_; }
  Buffer* parent() const { return parent_.get(); }
  uint64_t offset() const { return parent_ ? data_ - parent_->data_ : 0; }
  const std::vector<cl_mem_properties>& properties() const { return properties_; }
  DestructorCallbacks& on_destruction() { return on_destruction_; }

  std::optional<BufferShape> shape() const;
  void set_shape(const std::optional<BufferShape>& shape);

  void* map(uint64_t offset);
  bool unmap(void* pointer); // False if it was not mapped.
  cl_uint map_count() const;

private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<Buffer> parent_;
  std::unique_ptr<Memory> memory_; // Null in a sub-buffer.
  cl_mem_flags flags_;
  uint64_t size_;
  uint8_t* data_;
  std::vector<cl_mem_properties> properties_;
  DestructorCallbacks on_destruction_;

  mutable std::mutex mutex_;
  std::optional<BufferShape> shape_;
  std::multiset<void*> mapped_;
};

} // namespace tenon::runtime
