// The driver that OCL_ICD_VENDORS names. No loader stands between, to catch a null handle first or
// to keep the library open.
#pragma once

#include <source_location>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "runtime/opencl.h"

// <CL/cl_icd.h> would bring in <CL/cl_ext.h>, which has an earlier revision of command buffers.
#define __CL_EXT_H
#define OPENCL_CL_EXT_H_
using cl_device_partition_property_ext = cl_ulong;
#include <CL/cl_icd.h>

#define EXTENSION(name)                                                                            \
  reinterpret_cast<name##_fn>(tenon::stress::cl->clGetExtensionFunctionAddress(#name))

namespace tenon::stress {

inline const cl_icd_dispatch* cl = nullptr;
inline cl_platform_id platform = nullptr;

// Sets the two above, and returns dlopen's handle.
void* open_driver();

using Place = std::source_location;
using Words = std::vector<cl_uint>;

// These end the process, with status 1, if something is wrong.
void expect(bool condition, std::string_view what, Place place = Place::current());
void check(cl_int status, Place place = Place::current());

template <class Handle>
Handle made(Handle handle, Place place = Place::current()) {
  expect(handle != nullptr, "an object is made", place);
  return handle;
}

// Each number gives another program. Its kernel `step` turns every x into stepped(x, ...), so a
// launch that is lost, repeated or given another program's code shows in the result.
std::string step_source(cl_uint number);
inline cl_uint stepped(cl_uint x, cl_uint number, cl_uint term) {
  return 3 * x + number + term;
}

// A context and a queue on the default device.
class Session {
public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  cl_program new_program(const std::string& source) const;
  cl_program build(const std::string& source) const;
  std::string log_of(cl_program program) const;
  cl_mem new_buffer(Words values) const;
  Words read(cl_mem buffer) const;

  // Launches a program of step_source. It must be refused, with the code returned, or be right.
  cl_int try_step(cl_program program, cl_uint number, size_t size = 64) const;
  void build_and_step(cl_uint number, size_t size = 64) const;

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

void set_step_arguments(cl_kernel kernel, cl_mem buffer, cl_uint term);

// One line of output, for the test that reads it.
void report(std::string_view name, uint64_t value);

} // namespace tenon::stress
