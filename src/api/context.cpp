#include "api/call.h"
#include "api/info.h"
#include "api/platform.h"

using namespace tenon::api;

namespace {

using ErrorCallback = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);

template <class FindDevices>
cl_context create_context(const cl_context_properties* list, ErrorCallback callback, void* data,
                          const FindDevices& find_devices) {
  const Properties<cl_context_properties> properties(
      list, {CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC}, CL_INVALID_PROPERTY);
  if (const auto chosen = properties.find(CL_CONTEXT_PLATFORM))
    require(*chosen == reinterpret_cast<cl_context_properties>(platform()), CL_INVALID_PLATFORM,
            "the platform is not Tenon");
  const cl_context_properties sync = properties.find(CL_CONTEXT_INTEROP_USER_SYNC).value_or(0);
  require(sync == CL_FALSE || sync == CL_TRUE, CL_INVALID_PROPERTY,
          "CL_CONTEXT_INTEROP_USER_SYNC must be CL_TRUE or CL_FALSE");
  require(callback != nullptr || data == nullptr, CL_INVALID_VALUE,
          "there is user data but no callback");
  Context::Listener listener;
  if (callback != nullptr)
    listener = [=](const char* message) { callback(message, nullptr, 0, data); };
  return create<Context>(find_devices(), properties.copy(), std::move(listener));
}

} // namespace

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices, ErrorCallback callback, void* data,
                           cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    return create_context(properties, callback, data, [&] {
      require(count != 0 && devices != nullptr, CL_INVALID_VALUE, "the list of devices is empty");
      return call.devices({devices, count});
    });
  });
}

cl_context clCreateContextFromType(const cl_context_properties* properties, cl_device_type type,
                                   ErrorCallback callback, void* data, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    return create_context(properties, callback, data,
                          [&] { return call.devices(devices_of_type(type)); });
  });
}

cl_int clRetainContext(cl_context context) {
  return retain(__func__, context);
}

cl_int clReleaseContext(cl_context context) {
  return release(__func__, context, CL_INVALID_CONTEXT);
}

cl_int clGetContextInfo(cl_context handle, cl_context_info name, size_t room, void* value,
                        size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Context& context = call.use(handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return answer.value<cl_uint>(context.references());
    case CL_CONTEXT_NUM_DEVICES:
      return answer.value<cl_uint>(context.devices().size());
    case CL_CONTEXT_DEVICES:
      return answer.list_as<cl_device_id>(context.devices());
    case CL_CONTEXT_PROPERTIES:
      return answer.list(context.properties());
    }
    refuse_query(name);
  });
}

cl_int clSetContextDestructorCallback(cl_context handle,
                                      void(CL_CALLBACK* callback)(cl_context, void*), void* data) {
  return entry(__func__, [&](Call& call) {
    Context& context = call.use(handle);
    require(callback != nullptr, CL_INVALID_VALUE, "the callback is null");
    context.on_destruction().add([=] { callback(handle, data); });
  });
}
