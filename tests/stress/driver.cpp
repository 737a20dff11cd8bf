#include "driver.h"

#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>

namespace tenon::stress {

void* open_driver() {
  const char* path = getenv("OCL_ICD_VENDORS");
  expect(path != nullptr, "OCL_ICD_VENDORS names libtenon.so");
  void* library = dlopen(path, RTLD_NOW);
  expect(library != nullptr, "the driver opens");
  const auto list =
      reinterpret_cast<decltype(&clGetPlatformIDs)>(dlsym(library, "clIcdGetPlatformIDsKHR"));
  check(list(1, &platform, nullptr));
  cl = *reinterpret_cast<const cl_icd_dispatch* const*>(platform);
  return library;
}

void expect(bool condition, std::string_view what, Place place) {
  if (condition)
    return;
  fmt::print(stderr, "{}:{}: expected that {}\n", place.file_name(), place.line(), what);
  std::_Exit(EXIT_FAILURE);
}

void check(cl_int status, Place place) {
  if (status != CL_SUCCESS)
    expect(false, fmt::format("a call succeeds, but it gave {}", status), place);
}

std::string step_source(cl_uint number) {
  return fmt::format("kernel void step(global uint *x, uint term) {{\n"
                     "  x[get_global_id(0)] = 3 * x[get_global_id(0)] + {}u + term;\n"
                     "}}",
                     number);
}

Session::Session() {
  check(cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
  context = made(cl->clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  queue = made(cl->clCreateCommandQueue(context, device, 0, nullptr));
}

Session::~Session() {
  check(cl->clReleaseCommandQueue(queue));
  check(cl->clReleaseContext(context));
}

cl_program Session::new_program(const std::string& source) const {
  const char* text = source.c_str();
  return made(cl->clCreateProgramWithSource(context, 1, &text, nullptr, nullptr));
}

cl_program Session::build(const std::string& source) const {
  cl_program program = new_program(source);
  if (cl->clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) != CL_SUCCESS)
    expect(false, "a program builds, but: " + log_of(program));
  return program;
}

std::string Session::log_of(cl_program program) const {
  std::array<char, 4096> log{};
  check(cl->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                                  nullptr));
  return log.data();
}

cl_mem Session::new_buffer(Words values) const {
  return made(cl->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(cl_uint),
                                 values.data(), nullptr));
}

Words Session::read(cl_mem buffer) const {
  size_t size = 0;
  check(cl->clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, nullptr));
  Words values(size / sizeof(cl_uint));
  check(
      cl->clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr));
  return values;
}

cl_int Session::try_step(cl_program program, cl_uint number, size_t size) const {
  cl_kernel kernel = made(cl->clCreateKernel(program, "step", nullptr));
  cl_mem buffer = new_buffer(Words(size, 1));
  set_step_arguments(kernel, buffer, 2);
  const cl_int status =
      cl->clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, nullptr);
  expect(read(buffer) == Words(size, status == CL_SUCCESS ? stepped(1, number, 2) : 1),
         "the result is right");
  check(cl->clReleaseMemObject(buffer));
  check(cl->clReleaseKernel(kernel));
  return status;
}

void Session::build_and_step(cl_uint number, size_t size) const {
  cl_program program = build(step_source(number));
  check(try_step(program, number, size));
  check(cl->clReleaseProgram(program));
}

void set_step_arguments(cl_kernel kernel, cl_mem buffer, cl_uint term) {
  check(cl->clSetKernelArg(kernel, 0, sizeof buffer, static_cast<void*>(&buffer)));
  check(cl->clSetKernelArg(kernel, 1, sizeof term, &term));
}

void report(std::string_view name, uint64_t value) {
  fmt::print("{}: {}\n", name, value);
  std::fflush(stdout);
}

} // namespace tenon::stress
