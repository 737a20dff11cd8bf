// stress_faults compile|run STRIDE: fails each STRIDE-th allocation of a job in turn.
// stress_faults write SPARED WHOLE COUNT: builds COUNT programs, and is killed in a cache write.
#include <cstdlib>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"
#include "interposers.h"
#include "tenon/cl_command_buffer.h"

namespace tenon::stress {
namespace {

// How a job's process ends. Anything else is a fault of the driver's.
enum Outcome { Untouched = 10, Absorbed, Refused, CommandFailed };

constexpr size_t size = 1 << 18; // Large memory, which all threads work on.
constexpr size_t bytes = size * sizeof(cl_uint);

Words after_launches(unsigned count) {
  cl_uint value = 1;
  while (count-- != 0)
    value = stepped(value, 0, 1);
  return Words(size, value); // NOLINT(modernize-return-braced-init-list)
}

// A call that is refused must have done nothing, and must work once there is memory again.
class Job {
public:
  // `call` returns a status.
  void attempt(const std::function<cl_int()>& call, Place place = Place::current()) {
    const cl_int status = call();
    if (status == CL_SUCCESS)
      return;
    expect(stop_failing_allocations() && status < 0, fmt::format("{} has a cause", status), place);
    outcome_ = std::max(outcome_, Refused);
    check(call(), place);
  }

  // `arguments` lack the status, which comes last.
  template <class Handle, class... Parameters, class... Args>
  Handle create(Handle (*function)(Parameters...), Args... arguments) {
    Handle handle = nullptr;
    attempt([&] {
      cl_int status = CL_SUCCESS;
      handle = function(arguments..., &status);
      expect((handle != nullptr) == (status == CL_SUCCESS), "a handle comes with success");
      return status;
    });
    return handle;
  }

  template <class Handle>
  Handle own(Handle handle, cl_int (*release)(Handle)) {
    releases_.emplace_back([=] { check(release(handle)); });
    return handle;
  }

  Job() {
    attempt(
        [&] { return cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device_, nullptr); });
    const auto listen = +[](const char*, const void*, size_t, void*) {};
    context_ = own(create(cl->clCreateContext, nullptr, 1, &device_, listen, nullptr),
                   cl->clReleaseContext);
    attempt([&] { return cl->clSetContextDestructorCallback(context_, on_destruction, this); });
  }

  cl_program build(cl_uint number) {
    const std::string source = step_source(number);
    const char* text = source.c_str();
    cl_program program = own(create(cl->clCreateProgramWithSource, context_, 1, &text, nullptr),
                             cl->clReleaseProgram);
    std::string options = "-DAN_OPTION_OF_SOME_LENGTH";
    attempt([&] {
      // A second try must write and trim too, or the cache and so the sweep would keep growing.
      options += number != 0 ? "_AND_MORE" : "";
      return cl->clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr);
    });
    return program;
  }

  // Six launches, over two queues and a command buffer, and then a copy and a read.
  void run() {
    cl_program program = build(0);
    cl_kernel kernel = nullptr;
    attempt([&] { return cl->clCreateKernelsInProgram(program, 1, &kernel, nullptr); });
    own(kernel, cl->clReleaseKernel);
    const std::array queues{new_queue(0), new_queue(CL_QUEUE_PROFILING_ENABLE)};
    cl_mem buffer = new_buffer(bytes);
    cl_mem large = new_buffer(2 * bytes); // A GPU does not cut this one from a slab.
    attempt(
        [&] { return cl->clSetKernelArg(kernel, 0, sizeof buffer, static_cast<void*>(&buffer)); });
    const cl_uint one = 1;
    attempt([&] { return cl->clSetKernelArg(kernel, 1, sizeof one, &one); });
    cl_command_buffer_khr commands = record(queues[0], kernel);

    cl_event gate = own(create(cl->clCreateUserEvent, context_), cl->clReleaseEvent);
    events_ = {gate};
    enqueue([&](cl_event* event) {
      return cl->clEnqueueFillBuffer(queues[0], buffer, &one, sizeof one, 0, bytes, events_.size(),
                                     events_.data(), event);
    });
    for (size_t number = 0; number < 4; ++number)
      enqueue([&](cl_event* event) {
        return cl->clEnqueueNDRangeKernel(queues[number % 2], kernel, 1, nullptr, &size, nullptr,
                                          events_.size(), events_.data(), event);
      });
    enqueue([&](cl_event* event) {
      return EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, events_.size(),
                                                  events_.data(), event);
    });
    enqueue([&](cl_event* event) {
      return cl->clEnqueueCopyBuffer(queues[1], buffer, large, 0, bytes, bytes, events_.size(),
                                     events_.data(), event);
    });
    Words result(size);
    enqueue([&](cl_event* event) {
      return cl->clEnqueueReadBuffer(queues[1], large, CL_FALSE, bytes, bytes, result.data(),
                                     events_.size(), events_.data(), event);
    });
    attempt([&] { return cl->clSetUserEventStatus(gate, CL_COMPLETE); });
    for (cl_command_queue queue : queues)
      attempt([&] { return cl->clFinish(queue); });
    if (has_completed()) {
      expect(result == after_launches(6), "what was read is right");
      return check_result(queues[0], buffer, 6);
    }
    // The failure must have spoilt nothing, such as a graph that was being recorded.
    check(cl->clEnqueueFillBuffer(queues[0], buffer, &one, sizeof one, 0, bytes, 0, nullptr,
                                  nullptr));
    check(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
    check_result(queues[0], buffer, 2);
  }

  // Every callback runs, and nothing keeps the context alive.
  Outcome finish() {
    for (const auto& release : releases_)
      release();
    while (callbacks_due_ != 0)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    return stop_failing_allocations() ? outcome_ : Untouched;
  }

private:
  static void CL_CALLBACK on_destruction(cl_context, void* job) {
    --static_cast<Job*>(job)->callbacks_due_;
  }
  static void CL_CALLBACK on_complete(cl_event, cl_int, void* job) {
    --static_cast<Job*>(job)->callbacks_due_;
  }

  cl_command_queue new_queue(cl_command_queue_properties flags) {
    return own(create(cl->clCreateCommandQueue, context_, device_, flags),
               cl->clReleaseCommandQueue);
  }

  cl_mem new_buffer(size_t room) {
    return own(create(cl->clCreateBuffer, context_, 0, room, nullptr), cl->clReleaseMemObject);
  }

  cl_command_buffer_khr record(cl_command_queue queue, cl_kernel kernel) {
    auto* commands = own(create(EXTENSION(clCreateCommandBufferKHR), 1, &queue, nullptr),
                         EXTENSION(clReleaseCommandBufferKHR));
    for (int time = 0; time < 2; ++time)
      attempt([&] {
        return EXTENSION(clCommandNDRangeKernelKHR)(commands, nullptr, nullptr, kernel, 1, nullptr,
                                                    &size, nullptr, 0, nullptr, nullptr, nullptr);
      });
    attempt([&] { return EXTENSION(clFinalizeCommandBufferKHR)(commands); });
    return commands;
  }

  void enqueue(const std::function<cl_int(cl_event*)>& call) {
    cl_event event = nullptr;
    attempt([&] { return call(&event); });
    events_.push_back(own(event, cl->clReleaseEvent));
    ++callbacks_due_;
    attempt([&] { return cl->clSetEventCallback(event, CL_COMPLETE, on_complete, this); });
  }

  bool has_completed() {
    cl_int status = CL_QUEUED;
    attempt([&] {
      return cl->clGetEventInfo(events_.back(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                &status, nullptr);
    });
    if (status != CL_COMPLETE) {
      expect(stop_failing_allocations() && status < 0, "a failed command has a cause");
      outcome_ = CommandFailed;
    }
    return status == CL_COMPLETE;
  }

  void check_result(cl_command_queue queue, cl_mem buffer, unsigned launches) {
    void* mapped = create(cl->clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, 0,
                          nullptr, nullptr);
    expect(std::memcmp(mapped, after_launches(launches).data(), bytes) == 0, "the result is right");
    attempt(
        [&] { return cl->clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr); });
  }

  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  std::vector<cl_event> events_;
  std::vector<std::function<void()>> releases_;
  std::atomic<int> callbacks_due_ = 1;
  Outcome outcome_ = Absorbed;
};

// In a new process, so that the driver's start-up is part of it.
Outcome run_job(bool compiles, int64_t spared, int64_t failures) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120); // A lost command would hang it.
    fail_allocations(spared, failures);
    Job job;
    if (compiles)
      job.build(getpid());
    else
      job.run();
    _exit(job.finish());
  }
  int status = 0;
  waitpid(child, &status, 0);
  expect(WIFEXITED(status) && WEXITSTATUS(status) >= Untouched,
         fmt::format("a job survives {} failures after {} allocations, but its status is {:#x}",
                     failures, spared, status));
  return static_cast<Outcome>(WEXITSTATUS(status));
}

void fail_each_allocation(bool compiles, int64_t stride) {
  run_job(compiles, 0, 0); // It fills the cache.
  std::map<Outcome, int64_t> counts;
  for (const int64_t failures : {int64_t{1}, INT64_MAX})
    for (int64_t spared = 0, untouched = counts[Untouched]; counts[Untouched] == untouched;
         spared += stride)
      ++counts[run_job(compiles, spared, failures)];
  report("absorbed", counts[Absorbed]);
  report("refused calls", counts[Refused]);
  report("failed commands", counts[CommandFailed]);
}

} // namespace
} // namespace tenon::stress

using namespace tenon::stress;

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  open_driver();
  aim_at_library_with(cl);
  if (arguments.at(0) != "write") {
    fail_each_allocation(arguments[0] == "compile", std::stoi(arguments.at(1)));
    return EXIT_SUCCESS;
  }
  die_in_write(std::stoi(arguments.at(1)), arguments.at(2) == "1");
  for (int number = 0; number < std::stoi(arguments.at(3)); ++number)
    Session().build_and_step(number);
  return EXIT_SUCCESS;
}
