#include "fixture.h"

#include <cstdlib>

void Api::SetUp() {
  const char* elsewhere = getenv("TENON_TEST_LIBRARY"); // For a build that has been moved.
  setenv("OCL_ICD_VENDORS", elsewhere != nullptr ? elsewhere : TENON_LIBRARY, 1);
  setenv("TENON_CACHE", "0", 1);
  setenv("TENON_VERIFY", "1", 1);
  ASSERT_OK(clGetPlatformIDs(1, &platform, nullptr));
  ASSERT_OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
  const auto listen = [](const char* message, const void*, size_t, void* data) {
    auto& self = *static_cast<Api*>(data);
    const std::scoped_lock lock(self.mutex_);
    self.told_ += message;
  };
  context = own(clCreateContext(nullptr, 1, &device, listen, this, nullptr), clReleaseContext);
  queue = new_queue(0);
}

void Api::TearDown() {
  EXPECT_OK(clFinish(queue));
  for (const auto& release : releases_) // The context first: objects keep what they need alive.
    release();
}

void Api::expect_told(std::initializer_list<const char*> words) {
  const std::scoped_lock lock(mutex_);
  for (const char* word : words)
    EXPECT_NE(told_.find(word), std::string::npos) << word << " is not in: " << told_;
  told_.clear();
}

cl_command_queue Api::new_queue(cl_command_queue_properties flags) {
  return own(clCreateCommandQueue(context, device, flags, nullptr), clReleaseCommandQueue);
}

cl_event Api::new_user_event() {
  return own(clCreateUserEvent(context, nullptr), clReleaseEvent);
}

cl_mem Api::new_buffer(Ints values, cl_mem_flags flags) {
  return own(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(cl_int),
                            values.data(), nullptr),
             clReleaseMemObject);
}

cl_mem Api::new_sub_buffer(cl_mem parent, size_t origin, size_t size) {
  const cl_buffer_region region{origin, size};
  return own(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
             clReleaseMemObject);
}

cl_program Api::new_program(const char* source) {
  return own(clCreateProgramWithSource(context, 1, &source, nullptr, nullptr), clReleaseProgram);
}

cl_kernel Api::new_kernel(const char* source, const char* options) {
  cl_program program = new_program(source);
  EXPECT_OK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr))
      << info<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  return only_kernel(program);
}

cl_kernel Api::only_kernel(cl_program program) {
  cl_kernel kernel = nullptr;
  EXPECT_OK(clCreateKernelsInProgram(program, 1, &kernel, nullptr));
  return own(kernel, clReleaseKernel);
}

Ints Api::read(cl_mem buffer) const {
  const auto size = info<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  Ints values(size / sizeof(cl_int));
  EXPECT_OK(
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr));
  return values;
}

cl_int Api::status_of(cl_event event) const {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}
