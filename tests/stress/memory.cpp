// What the process and its compilers hold, after a tenth of a long run and at its end.
#include <fstream>

#include <malloc.h>
#include <unistd.h>

#include "driver.h"
#include "scenarios.h"

namespace tenon::stress {
namespace {

namespace fs = std::filesystem;

uint64_t resident_kib(const fs::path& process) {
  uint64_t all = 0;
  uint64_t resident = 0;
  std::ifstream(process / "statm") >> all >> resident;
  return resident * getpagesize() / 1024;
}

uint64_t largest_child_kib() {
  uint64_t largest = 0;
  for (const auto& process : fs::directory_iterator("/proc")) {
    std::string line;
    std::getline(std::ifstream(process.path() / "stat"), line);
    if (const size_t name_end = line.rfind(')');
        name_end != std::string::npos && std::stoi(line.substr(name_end + 4)) == getpid())
      largest = std::max(largest, resident_kib(process));
  }
  return largest;
}

void report_memory(std::string_view when) {
  const struct mallinfo2 heap = mallinfo2();
  report(fmt::format("heap KiB {}", when), (heap.uordblks + heap.hblkhd) / 1024);
  report(fmt::format("resident KiB {}", when), resident_kib("/proc/self"));
  report(fmt::format("compiler KiB {}", when), largest_child_kib());
  report(fmt::format("descriptors {}", when),
         std::distance(fs::directory_iterator("/proc/self/fd"), {}));
}

void watch(uint64_t count, const std::function<void(cl_uint)>& round) {
  for (uint64_t number = 0; number < count; ++number) {
    if (number == count / 10)
      report_memory("early");
    round(number);
  }
  report_memory("at the end");
}

} // namespace

// Every launch has an event and another argument, and a few have a callback and a new buffer.
void watch_launches(uint64_t count) {
  open_driver();
  const Session session;
  cl_program program = session.build(step_source(0));
  cl_kernel kernel = made(cl->clCreateKernel(program, "step", nullptr));
  const size_t size = 64;
  cl_mem buffer = session.new_buffer(Words(size, 1));
  cl_uint expected = 1;
  watch(count, [&](cl_uint number) {
    set_step_arguments(kernel, buffer, number);
    cl_event event = nullptr;
    check(cl->clEnqueueNDRangeKernel(session.queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr,
                                     &event));
    expected = stepped(expected, 0, number);
    if (number % 100 == 99) {
      check(cl->clSetEventCallback(event, CL_COMPLETE, [](cl_event, cl_int, void*) {}, nullptr));
      const Words values = session.read(buffer);
      expect(values == Words(size, expected), "a hundred launches are right");
      check(cl->clReleaseMemObject(std::exchange(buffer, session.new_buffer(values))));
    }
    check(cl->clReleaseEvent(event));
  });
  check(cl->clReleaseMemObject(buffer));
  check(cl->clReleaseKernel(kernel));
  check(cl->clReleaseProgram(program));
}

// Every source is new to the compiler, and each twentieth is launched too.
void watch_builds(uint64_t count) {
  open_driver();
  const Session session;
  watch(count, [&](cl_uint number) {
    if (number % 20 == 0)
      session.build_and_step(number);
    else
      check(cl->clReleaseProgram(session.build(step_source(number))));
  });
}

} // namespace tenon::stress
