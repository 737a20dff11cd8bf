// A context and a queue on Tenon's device, reached through the ICD loader.
#pragma once

#include <functional>
#include <mutex>
#include <numeric>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "runtime/opencl.h"

#define ASSERT_OK(call) ASSERT_EQ((call), CL_SUCCESS)
#define EXPECT_OK(call) EXPECT_EQ((call), CL_SUCCESS)
#define EXTENSION(name)                                                                            \
  reinterpret_cast<name##_fn>(clGetExtensionFunctionAddressForPlatform(platform, #name))

using Ints = std::vector<cl_int>;

// Each work-item of `step` turns its x into 3 * x + term, so that order shows in the result.
inline constexpr const char* step_source = R"(
    kernel void step(global uint *x, uint term) {
      x[get_global_id(0)] = 3 * x[get_global_id(0)] + term;
    })";

// What the helpers make is released at the end of the test.
class Api : public testing::Test {
public:
  void SetUp() override;
  void TearDown() override;

  // Fails the test unless the context's callback has heard all of the words since the last call.
  void expect_told(std::initializer_list<const char*> words);

  cl_command_queue new_queue(cl_command_queue_properties flags);
  cl_event new_user_event();
  cl_mem new_buffer(Ints values, cl_mem_flags flags = CL_MEM_READ_WRITE);
  cl_mem new_sub_buffer(cl_mem parent, size_t origin, size_t size);
  cl_program new_program(const char* source);
  cl_kernel new_kernel(const char* source, const char* options = "");
  cl_kernel only_kernel(cl_program program);

  Ints read(cl_mem buffer) const;
  cl_int status_of(cl_event event) const;

  template <class... Args>
  void set(cl_kernel kernel, const Args&... arguments) const {
    cl_uint index = 0;
    const Ints codes{clSetKernelArg(kernel, index++, sizeof arguments, &arguments)...};
    ASSERT_EQ(codes, Ints(codes.size(), CL_SUCCESS));
  }

  cl_int launch(cl_kernel kernel, size_t size, size_t group = 0, cl_event* event = nullptr) const {
    return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, group != 0 ? &group : nullptr,
                                  0, nullptr, event);
  }

  template <class Handle>
  Handle own(Handle handle, cl_int (*release)(Handle)) {
    EXPECT_NE(handle, nullptr);
    releases_.emplace_back([=] { EXPECT_OK(release(handle)); });
    return handle;
  }

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

private:
  std::mutex mutex_;
  std::string told_;
  std::vector<std::function<void()>> releases_;
};

// The answer of a clGet*Info call, given the arguments up to the query's name.
template <class T, class Query, class... Args>
T info(Query query, Args... arguments) {
  T value{};
  size_t size = 0;
  if constexpr (std::is_same_v<T, std::string>) {
    EXPECT_OK(query(arguments..., 0, nullptr, &size));
    value.resize(size);
    EXPECT_OK(query(arguments..., size, value.data(), nullptr));
    return value.substr(0, size - 1);
  } else {
    EXPECT_OK(query(arguments..., sizeof value, &value, &size));
    EXPECT_EQ(size, sizeof value);
    return value;
  }
}
