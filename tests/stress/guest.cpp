// What a host does to its process while the driver is busy.
#include <chrono>
#include <cstdlib>
#include <thread>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"
#include "scenarios.h"

namespace tenon::stress {
namespace {

constexpr size_t shared_out_size = 1 << 16;

// Leaves launches running, and more behind them. Returns their buffer.
cl_mem start_work(const Session& session, cl_program program, unsigned launches) {
  cl_kernel kernel = made(cl->clCreateKernel(program, "step", nullptr));
  cl_mem buffer = session.new_buffer(Words(shared_out_size, 0));
  set_step_arguments(kernel, buffer, 1);
  cl_event gate = made(cl->clCreateUserEvent(session.context, nullptr));
  for (unsigned number = 0; number < launches; ++number) {
    cl_event event = nullptr;
    check(cl->clEnqueueNDRangeKernel(session.queue, kernel, 1, nullptr, &shared_out_size, nullptr,
                                     1, &gate, &event));
    check(cl->clSetEventCallback(event, CL_COMPLETE, [](cl_event, cl_int, void*) {}, nullptr));
    check(cl->clReleaseEvent(event));
  }
  check(cl->clReleaseKernel(kernel));
  check(cl->clSetUserEventStatus(gate, CL_COMPLETE));
  check(cl->clReleaseEvent(gate));
  return buffer;
}

void finish_work(const Session& session, cl_mem buffer, unsigned launches) {
  cl_uint expected = 0;
  while (launches-- != 0)
    expected = stepped(expected, 0, 1);
  expect(session.read(buffer) == Words(shared_out_size, expected), "the pending work is right");
  check(cl->clReleaseMemObject(buffer));
}

} // namespace

void fork_under_load(uint64_t count) {
  open_driver();
  const Session session;
  cl_program program = session.build(step_source(0));
  const std::jthread builder([](const std::stop_token& stop) {
    for (cl_uint number = 1; !stop.stop_requested(); ++number)
      Session().build_and_step(number % 16, shared_out_size);
  });
  for (uint64_t number = 0; number < count; ++number) {
    cl_mem pending = start_work(session, program, 20);
    const pid_t child = fork();
    if (child == 0) {
      check(session.try_step(program, 0, shared_out_size));
      if (number % 8 == 0) // With a compiler of its own.
        session.build_and_step(1000 + number);
      _exit(EXIT_SUCCESS);
    }
    finish_work(session, pending, 20);
    int status = -1;
    expect(waitpid(child, &status, 0) == child && status == 0, "the child ends well");
  }
  check(cl->clReleaseProgram(program));
  report("forks", count);
}

void exit_with_work_pending(uint64_t microseconds) {
  // It runs after any exit handler that the driver may have.
  std::atexit([] {
    Session().build_and_step(0);
    report("launches in an exit handler", 1);
  });
  open_driver();
  static const auto* const session = new Session;
  cl_program program = session->build(step_source(0));
  start_work(*session, program, 5000);
  static cl_event never = made(cl->clCreateUserEvent(session->context, nullptr));
  check(cl->clEnqueueMarkerWithWaitList(session->queue, 1, &never, nullptr));
  std::thread([] {
    for (cl_uint number = getpid() * 1000;; ++number)
      Session().build_and_step(number);
  }).detach();
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
}

void close_with_work_pending(uint64_t count) {
  for (uint64_t number = 0; number < count; ++number) {
    void* library = open_driver();
    const Session session;
    cl_program program = session.build(step_source(0));
    cl_mem pending = start_work(session, program, 100);
    expect(dlclose(library) == 0, "the driver closes");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    library = open_driver();
    finish_work(session, pending, 100);
    check(cl->clReleaseProgram(program));
    expect(dlclose(library) == 0, "the driver closes");
  }
  report("closes", 2 * count);
}

void outlive_compilers(uint64_t failures) {
  open_driver();
  const Session session;
  uint64_t builds = 0;
  uint64_t launches = 0;
  cl_uint number = 0;
  for (; builds < failures || launches < failures; ++number) {
    cl_program program = session.new_program(step_source(number));
    for (; cl->clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) != CL_SUCCESS; ++builds)
      expect(session.log_of(program).find("signal 9") != std::string::npos, "the log says why");
    while (session.try_step(program, number) != CL_SUCCESS)
      ++launches;
    check(cl->clReleaseProgram(program));
  }
  report("programs", number);
  report("failed builds", builds);
  report("failed launches", launches);
}

void run_programs(uint64_t count) {
  open_driver();
  const Session session;
  for (cl_uint number = 0; number < count; ++number)
    session.build_and_step(number);
  report("programs", count);
}

} // namespace tenon::stress
