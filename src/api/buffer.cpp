#include "api/info.h"
#include "api/memory_flags.h"
#include "api/places.h"

using namespace tenon::api;

namespace {

cl_mem create_buffer(const char* name, cl_context handle, const cl_mem_properties* list,
                     cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return entry(name, status, [&](Call& call) {
    Context& context = call.use(handle);
    const Properties<cl_mem_properties> properties(list, {}, CL_INVALID_PROPERTY);
    check_flags(flags, memory_flags);
    const uint64_t limit = context.max_allocation_bytes();
    require(size != 0 && size <= limit, CL_INVALID_BUFFER_SIZE,
            "a buffer must have 1 to {} bytes, not {}", limit, size);
    check_host_pointer(flags, host);
    return create<Buffer>(context, flags != 0 ? flags : CL_MEM_READ_WRITE, size, host,
                          properties.copy());
  });
}

} // namespace

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* status) {
  return create_buffer(__func__, context, nullptr, flags, size, host, status);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties* properties,
                                    cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return create_buffer(__func__, context, properties, flags, size, host, status);
}

cl_mem clCreateSubBuffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* info, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Buffer& parent = as_buffer(call.use(handle));
    require(parent.parent() == nullptr, CL_INVALID_MEM_OBJECT, "the parent is a sub-buffer itself");
    flags = inherited_flags(parent.flags(), flags);
    require(type == CL_BUFFER_CREATE_TYPE_REGION && info != nullptr, CL_INVALID_VALUE,
            "a sub-buffer needs CL_BUFFER_CREATE_TYPE_REGION and a region");
    const auto& region = *static_cast<const cl_buffer_region*>(info);
    require(region.size != 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
    require_inside(parent, region.origin, region.size);
    require(region.origin % tenon::abi::base_alignment == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin {} is not a multiple of {} bytes", region.origin,
            tenon::abi::base_alignment);
    return create<Buffer>(parent, flags, region.origin, region.size);
  });
}

cl_int clRetainMemObject(cl_mem buffer) {
  return retain(__func__, buffer);
}

cl_int clReleaseMemObject(cl_mem buffer) {
  return release(__func__, buffer, CL_INVALID_MEM_OBJECT);
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info name, size_t room, void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Buffer& buffer = call.use(handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_MEM_TYPE:
      return answer.value<cl_mem_object_type>(buffer.image() ? buffer.image()->type
                                                             : CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS:
      return answer.value<cl_mem_flags>(buffer.flags());
    case CL_MEM_SIZE:
      return answer.value<size_t>(buffer.size());
    case CL_MEM_HOST_PTR:
      return answer.value<void*>((buffer.flags() & CL_MEM_USE_HOST_PTR) != 0 ? buffer.host_address()
                                                                             : nullptr);
    case CL_MEM_MAP_COUNT:
      return answer.value<cl_uint>(buffer.map_count());
    case CL_MEM_REFERENCE_COUNT:
      return answer.value<cl_uint>(buffer.references());
    case CL_MEM_CONTEXT:
      return answer.value<cl_context>(&buffer.context());
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return answer.value<cl_mem>(buffer.parent());
    case CL_MEM_OFFSET:
      return answer.value<size_t>(buffer.offset());
    case CL_MEM_USES_SVM_POINTER:
      return answer.value<cl_bool>(buffer.is_svm());
    case CL_MEM_PROPERTIES:
      return answer.list(buffer.properties());
    }
    refuse_query(name);
  });
}

cl_int clSetMemObjectDestructorCallback(cl_mem handle, void(CL_CALLBACK* callback)(cl_mem, void*),
                                        void* data) {
  return entry(__func__, [&](Call& call) {
    Buffer& buffer = call.use(handle);
    require(callback != nullptr, CL_INVALID_VALUE, "the callback is null");
    buffer.on_destruction().add([=] { callback(handle, data); });
  });
}
