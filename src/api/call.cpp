#include "api/call.h"

#include "runtime/environment.h"

namespace tenon::api {

Device& Call::use(cl_device_id handle) {
  auto& device = find_live<Device>(handle, CL_INVALID_DEVICE, "device");
  require(context_ == nullptr || context_->has(device), CL_INVALID_DEVICE,
          "the device is not one of the context's");
  return device;
}

std::vector<Device*> Call::devices(std::span<const cl_device_id> handles) {
  std::vector<Device*> found;
  for (cl_device_id handle : handles)
    if (Device* device = &use(handle); std::ranges::count(found, device) == 0)
      found.push_back(device);
  return found;
}

WaitList Call::wait_list(cl_uint count, const cl_event* events) {
  require((count == 0) == (events == nullptr), CL_INVALID_EVENT_WAIT_LIST,
          "the wait list must be null if, and only if, its length is 0");
  const WaitList list(events, count);
  for (cl_event event : list)
    find<Event>(event, CL_INVALID_EVENT_WAIT_LIST, "event in the wait list");
  return list;
}

WaitList Call::events(cl_uint count, const cl_event* events) {
  require(count != 0 && events != nullptr, CL_INVALID_VALUE, "the list of events is empty");
  const WaitList list(events, count);
  for (cl_event event : list)
    use(event);
  return list;
}

cl_int Call::refuse() const noexcept {
  try {
    const runtime::Error error = runtime::current_error();
    const std::string message = fmt::format("{}: {} (error {})", name_, error.what(), error.code());
    runtime::log(runtime::LogLevel::Error, message);
    if (context_ != nullptr)
      context_->notify(message.c_str());
    return error.code();
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
}

void require_addressable(uint64_t size) {
  constexpr uint64_t address_space = uint64_t{1} << 56;
  require(size < address_space, CL_INVALID_VALUE, "{} bytes do not fit the address space", size);
}

std::shared_ptr<Event> submit(Queue& queue, cl_command_type type,
                              std::unique_ptr<runtime::Command> command, WaitList wait_list,
                              cl_event* event, cl_bool blocking) {
  auto enqueued = queue.enqueue(type, std::move(command), wait_list, blocking != CL_FALSE);
  if (blocking != CL_FALSE) {
    runtime::let_callbacks_catch_up();
    require(enqueued->status() == CL_COMPLETE, enqueued->status(),
            "the command failed, or an event that it waited for did");
  }
  if (event != nullptr)
    *event = hand_out(enqueued);
  return enqueued;
}

} // namespace tenon::api
