#include <bit>

#include "api/memory_flags.h"
#include "api/transfers.h"

namespace tenon::api {
namespace {

using runtime::address_of;
using runtime::SvmTable;
using FreeFunction = void(CL_CALLBACK*)(cl_command_queue, cl_uint, void**, void*);

// Where `size` bytes at the pointer lie; without an allocation if they are the application's own.
SvmTable::Found locate(const Queue& queue, const void* pointer, uint64_t size) {
  require(queue.device().info().svm != 0, CL_INVALID_OPERATION,
          "the device has no shared virtual memory");
  require(pointer != nullptr, CL_INVALID_VALUE, "a pointer is null");
  require_addressable(size);
  SvmTable::Found found = queue.context().svm().find(pointer);
  if (found.allocation)
    require_inside(*found.allocation, found.offset, size);
  return found;
}

Place place_at(const Queue& queue, const void* pointer, uint64_t size, Access access) {
  if (const auto [allocation, offset] = locate(queue, pointer, size); allocation)
    return place_in(queue, *allocation, Rows::line(offset, size), access);
  return {{}, {static_cast<uint8_t*>(const_cast<void*>(pointer))}};
}

class Free final : public runtime::Command {
public:
  Free(Queue& queue, std::span<void*> pointers, FreeFunction function, void* data)
      : queue_(queue), pointers_(pointers.begin(), pointers.end()), function_(function),
        data_(data) {}

  // The application's function may want a lock that the caller holds.
  bool is_brief() const override { return function_ == nullptr && queue_.device().info().is_host; }

  void run(runtime::Stream& stream) const override {
    stream.wait();
    if (function_ != nullptr) {
      std::vector<void*> pointers = pointers_;
      return function_(&queue_, pointers.size(), pointers.data(), data_);
    }
    for (const void* pointer : pointers_)
      queue_.context().svm().remove(pointer);
  }

private:
  Queue& queue_;
  std::vector<void*> pointers_;
  FreeFunction function_;
  void* data_;
};

} // namespace

CommandPtr checked_svm_copy(const Queue& queue, void* to, const void* from, size_t size) {
  Place source = place_at(queue, from, size, Access::Read);
  Place target = place_at(queue, to, size, Access::Overwrite);
  const auto [low, high] = std::minmax({address_of(to), address_of(from)});
  require(high - low >= size, CL_MEM_COPY_OVERLAP, "the source and the target overlap");
  return copy_command(queue.device(), std::move(target), std::move(source), {size, 1, 1});
}

CommandPtr checked_svm_fill(const Queue& queue, void* to, const void* pattern, size_t pattern_size,
                            size_t size) {
  Place target = place_at(queue, to, size, Access::Overwrite);
  require(target.use.buffer || (queue.device().info().svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0,
          CL_INVALID_VALUE, "the pointer lies in no allocation from clSVMAlloc");
  return fill_command(queue.device(), std::move(target), {size, 1, 1},
                      checked_pattern(pattern, pattern_size, address_of(to), size));
}

} // namespace tenon::api

using namespace tenon::api;

void* clSVMAlloc(cl_context handle, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  return entry(__func__, nullptr, [&](Call& call) {
    Context& context = call.use(handle);
    context.require_svm();
    check_flags(flags, kernel_access_flags | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
    const bool is_fine = (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
    const bool has_atomics = (flags & CL_MEM_SVM_ATOMICS) != 0;
    require(is_fine || !has_atomics, CL_INVALID_VALUE,
            "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER");
    const cl_device_svm_capabilities needed =
        (is_fine ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0) | (has_atomics ? CL_DEVICE_SVM_ATOMICS : 0);
    require((needed & ~context.svm_capabilities()) == 0, CL_INVALID_VALUE,
            "no device of the context supports the flags {:#x}", flags);
    require(size != 0 && size <= context.max_allocation_bytes(), CL_INVALID_BUFFER_SIZE,
            "an allocation must have 1 to {} bytes, not {}", context.max_allocation_bytes(), size);
    require(std::popcount(alignment) <= 1 && alignment <= tenon::abi::base_alignment,
            CL_INVALID_VALUE, "the alignment must be a power of two up to {}, not {}",
            tenon::abi::base_alignment, alignment);
    return context.svm().add(std::make_shared<Buffer>(context, flags, size));
  });
}

void clSVMFree(cl_context handle, void* pointer) {
  entry(__func__, [&](Call& call) {
    Context& context = call.use(handle);
    require(pointer == nullptr || context.svm().remove(pointer), CL_INVALID_VALUE,
            "{} is not an allocation of this context, or has been freed", pointer);
  });
}

cl_int clEnqueueSVMFree(cl_command_queue handle, cl_uint pointer_count, void** pointers,
                        FreeFunction function, void* data, cl_uint count, const cl_event* events,
                        cl_event* event) {
  return enqueue(
      {__func__, CL_COMMAND_SVM_FREE, handle, count, events, event}, [&](Call&, Queue& queue) {
        queue.context().require_svm();
        require((pointer_count == 0) == (pointers == nullptr), CL_INVALID_VALUE,
                "the list of pointers must be null if, and only if, its length is 0");
        return std::make_unique<Free>(queue, std::span(pointers, pointer_count), function, data);
      });
}

cl_int clEnqueueSVMMemcpy(cl_command_queue handle, cl_bool blocking, void* to, const void* from,
                          size_t size, cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_SVM_MEMCPY, handle, count, events, event, blocking},
                 [&](Call&, Queue& queue) { return checked_svm_copy(queue, to, from, size); });
}

cl_int clEnqueueSVMMemFill(cl_command_queue handle, void* to, const void* pattern,
                           size_t pattern_size, size_t size, cl_uint count, const cl_event* events,
                           cl_event* event) {
  return enqueue({__func__, CL_COMMAND_SVM_MEMFILL, handle, count, events, event},
                 [&](Call&, Queue& queue) {
                   return checked_svm_fill(queue, to, pattern, pattern_size, size);
                 });
}

cl_int clEnqueueSVMMap(cl_command_queue handle, cl_bool blocking, cl_map_flags flags, void* pointer,
                       size_t size, cl_uint count, const cl_event* events, cl_event* event) {
  const Enqueue how{__func__, CL_COMMAND_SVM_MAP, handle, count, events, event, blocking};
  return entry(how.name, [&](Call& call) {
    Queue& queue = call.use(handle);
    const auto [allocation, offset] = locate(queue, pointer, size);
    map_access(flags);
    require(size != 0, CL_INVALID_VALUE, "the size is 0");
    if (allocation && allocation->may_move())
      enqueue_map(call, how, *allocation, Rows::line(offset, size), flags);
    else
      submit(queue, how.type, nullptr, call.wait_list(count, events), event, blocking);
  });
}

cl_int clEnqueueSVMUnmap(cl_command_queue handle, void* pointer, cl_uint count,
                         const cl_event* events, cl_event* event) {
  const Enqueue how{__func__, CL_COMMAND_SVM_UNMAP, handle, count, events, event};
  return entry(how.name, [&](Call& call) {
    Queue& queue = call.use(handle);
    const auto allocation = locate(queue, pointer, 0).allocation;
    if (allocation && allocation->find_mapping(pointer))
      enqueue_unmap(call, how, *allocation, pointer);
    else
      submit(queue, how.type, nullptr, call.wait_list(count, events), event);
  });
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue handle, cl_uint pointer_count, const void** pointers,
                              const size_t* sizes, cl_mem_migration_flags flags, cl_uint count,
                              const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_SVM_MIGRATE_MEM, handle, count, events, event},
                 [&](Call&, Queue& queue) {
                   require(pointer_count != 0 && pointers != nullptr, CL_INVALID_VALUE,
                           "the list of pointers is empty");
                   std::vector<tenon::runtime::Use> uses;
                   for (cl_uint i = 0; i < pointer_count; ++i) {
                     const uint64_t size = sizes != nullptr ? sizes[i] : 0;
                     const auto [allocation, offset] = locate(queue, pointers[i], size);
                     require(allocation != nullptr, CL_INVALID_VALUE,
                             "pointer {} lies in no allocation from clSVMAlloc", i);
                     uses.push_back(
                         {allocation, size != 0 ? tenon::runtime::Stretch{offset, size}
                                                : tenon::runtime::Stretch{0, allocation->size()}});
                   }
                   return migration(queue, std::move(uses), flags);
                 });
}
