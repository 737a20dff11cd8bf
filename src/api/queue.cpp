#include "api/call.h"
#include "api/info.h"
#include "runtime/pipeline.h"

using namespace tenon::api;
using tenon::runtime::supported_queue_properties;

namespace {

void check_flags(cl_command_queue_properties flags) {
  constexpr cl_command_queue_properties on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
  constexpr auto needed_on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  require((flags & ~(supported_queue_properties | on_device)) == 0 &&
              ((flags & on_device) == 0 || (flags & needed_on_device) == needed_on_device),
          CL_INVALID_VALUE, "{:#x} is not a valid set of queue properties", flags);
  require((flags & on_device) == 0, CL_INVALID_QUEUE_PROPERTIES,
          "the device has no device-side queues");
}

cl_int enqueue_wait(const char* name, cl_command_queue handle, cl_command_type type, cl_uint count,
                    const cl_event* events, cl_event* event) {
  return entry(name, [&](Call& call) {
    Queue& queue = call.use(handle);
    submit(queue, type, nullptr, call.wait_list(count, events), event);
  });
}

} // namespace

cl_command_queue clCreateCommandQueue(cl_context handle, cl_device_id device,
                                      cl_command_queue_properties flags, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Context& context = call.use(handle);
    Device& chosen = call.use(device);
    check_flags(flags);
    return create<Queue>(context, chosen, flags, std::vector<cl_queue_properties>());
  });
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context handle, cl_device_id device,
                                                    const cl_queue_properties* list,
                                                    cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Context& context = call.use(handle);
    Device& chosen = call.use(device);
    const Properties<cl_queue_properties> properties(list, {CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE},
                                                     CL_INVALID_VALUE);
    const cl_command_queue_properties flags = properties.find(CL_QUEUE_PROPERTIES).value_or(0);
    check_flags(flags);
    require(!properties.find(CL_QUEUE_SIZE), CL_INVALID_VALUE,
            "only a device-side queue has a size");
    return create<Queue>(context, chosen, flags, properties.copy());
  });
}

cl_int clRetainCommandQueue(cl_command_queue queue) {
  return retain(__func__, queue);
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
  return release(__func__, queue, CL_INVALID_COMMAND_QUEUE);
}

cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t room,
                             void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Queue& queue = call.use(handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_QUEUE_CONTEXT:
      return answer.value<cl_context>(&queue.context());
    case CL_QUEUE_DEVICE:
      return answer.value<cl_device_id>(&queue.device());
    case CL_QUEUE_REFERENCE_COUNT:
      return answer.value<cl_uint>(queue.references());
    case CL_QUEUE_PROPERTIES:
      return answer.value<cl_command_queue_properties>(queue.flags());
    case CL_QUEUE_PROPERTIES_ARRAY:
      return answer.list(queue.properties());
    case CL_QUEUE_DEVICE_DEFAULT:
      return answer.value<cl_command_queue>(nullptr);
    case CL_QUEUE_SIZE:
      fail(CL_INVALID_COMMAND_QUEUE, "only a device-side queue has a size");
    }
    refuse_query(name);
  });
}

cl_int clSetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties flags,
                                 cl_bool enable, cl_command_queue_properties* old_flags) {
  return entry(__func__, [&](Call& call) {
    Queue& queue = call.use(handle);
    check_flags(flags);
    if (old_flags != nullptr)
      *old_flags = queue.flags();
    queue.set_flags(enable != CL_FALSE ? queue.flags() | flags : queue.flags() & ~flags);
  });
}

cl_int clFlush(cl_command_queue queue) {
  return entry(__func__, [&](Call& call) {
    if (auto* pipeline = call.use(queue).pipeline())
      pipeline->flush();
  });
}

cl_int clFinish(cl_command_queue queue) {
  return entry(__func__, [&](Call& call) {
    call.use(queue).finish();
    tenon::runtime::let_callbacks_catch_up();
  });
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* events,
                                   cl_event* event) {
  return enqueue_wait(__func__, queue, CL_COMMAND_MARKER, count, events, event);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* events,
                                    cl_event* event) {
  return enqueue_wait(__func__, queue, CL_COMMAND_BARRIER, count, events, event);
}

cl_int clEnqueueBarrier(cl_command_queue queue) {
  return enqueue_wait(__func__, queue, CL_COMMAND_BARRIER, 0, nullptr, nullptr);
}

cl_int clEnqueueMarker(cl_command_queue handle, cl_event* event) {
  return entry(__func__, [&](Call& call) {
    Queue& queue = call.use(handle);
    require(event != nullptr, CL_INVALID_VALUE, "the place for the event is null");
    submit(queue, CL_COMMAND_MARKER, nullptr, {}, event);
  });
}

cl_int clEnqueueWaitForEvents(cl_command_queue handle, cl_uint count, const cl_event* events) {
  return entry(__func__, [&](Call& call) {
    Queue& queue = call.use(handle);
    submit(queue, CL_COMMAND_BARRIER, nullptr, call.events(count, events), nullptr);
  });
}
