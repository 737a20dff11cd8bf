#include "api/call.h"
#include "api/info.h"

using namespace tenon::api;

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  return entry(__func__, [&](Call& call) {
    cl_int worst = CL_COMPLETE;
    for (cl_event handle : call.events(count, events)) {
      // A callback may release the application's last reference.
      const auto event = call.use(handle).shared_from_this();
      event->wait();
      worst = std::min(worst, event->status());
    }
    tenon::runtime::let_callbacks_catch_up();
    require(worst == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with status {}", worst);
  });
}

cl_int clGetEventInfo(cl_event handle, cl_event_info name, size_t room, void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    Event& event = call.use(handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE:
      return answer.value<cl_command_queue>(event.queue());
    case CL_EVENT_CONTEXT:
      return answer.value<cl_context>(&event.context());
    case CL_EVENT_COMMAND_TYPE:
      return answer.value<cl_command_type>(event.type());
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      event.poll();
      return answer.value<cl_int>(event.status());
    case CL_EVENT_REFERENCE_COUNT:
      return answer.value<cl_uint>(event.references());
    }
    refuse_query(name);
  });
}

cl_int clGetEventProfilingInfo(cl_event handle, cl_profiling_info name, size_t room, void* value,
                               size_t* size) {
  return entry(__func__, [&](Call& call) {
    Event& event = call.use(handle);
    event.poll();
    require(event.is_profiled(), CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event does not come from a queue with CL_QUEUE_PROFILING_ENABLE");
    require(event.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE,
            "the command has not completed");
    const Answer answer(room, value, size);
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED:
      return answer.value<cl_ulong>(event.time_of(CL_QUEUED));
    case CL_PROFILING_COMMAND_SUBMIT:
      return answer.value<cl_ulong>(event.time_of(CL_SUBMITTED));
    case CL_PROFILING_COMMAND_START:
      return answer.value<cl_ulong>(event.time_of(CL_RUNNING));
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE:
      return answer.value<cl_ulong>(event.time_of(CL_COMPLETE));
    }
    refuse_query(name);
  });
}

cl_int clRetainEvent(cl_event event) {
  return retain(__func__, event);
}

cl_int clReleaseEvent(cl_event event) {
  return release(__func__, event, CL_INVALID_EVENT);
}

cl_event clCreateUserEvent(cl_context context, cl_int* status) {
  return entry(__func__, status, [&](Call& call) { return create<Event>(call.use(context)); });
}

cl_int clSetUserEventStatus(cl_event handle, cl_int status) {
  return entry(__func__, [&](Call& call) {
    Event& event = call.use(handle);
    require(event.type() == CL_COMMAND_USER, CL_INVALID_EVENT, "it is not a user event");
    require(status <= CL_COMPLETE, CL_INVALID_VALUE,
            "the status must be CL_COMPLETE or negative, not {}", status);
    require(event.end_by_user(status), CL_INVALID_OPERATION, "its status has been set before");
  });
}

cl_int clSetEventCallback(cl_event handle, cl_int when,
                          void(CL_CALLBACK* callback)(cl_event, cl_int, void*), void* data) {
  return entry(__func__, [&](Call& call) {
    Event& event = call.use(handle);
    require(callback != nullptr, CL_INVALID_VALUE, "the callback is null");
    require(when == CL_SUBMITTED || when == CL_RUNNING || when == CL_COMPLETE, CL_INVALID_VALUE,
            "there are no callbacks for status {}", when);
    event.add_callback(when, [=](cl_int status) { callback(handle, status, data); });
  });
}
