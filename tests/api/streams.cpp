// What a device that works on its own could get wrong. The host's memory here is pageable.
#include <future>
#include <random>

#include "fixture.h"

namespace {

using Bytes = std::vector<uint8_t>;
using Three = std::array<size_t, 3>;

struct Streams : Api {
  Bytes noise(size_t size) {
    Bytes bytes(size);
    std::generate_n(bytes.begin(), std::min<size_t>(size, 4099), std::ref(random));
    for (size_t done = 4099; done < size; done *= 2)
      std::copy_n(bytes.begin(), std::min(done, size - done), bytes.begin() + done);
    return bytes;
  }

  cl_mem buffer_of(Bytes bytes) {
    return own(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), nullptr),
               clReleaseMemObject);
  }

  Bytes bytes_of(cl_mem buffer) const {
    Bytes bytes(info<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE));
    EXPECT_OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr,
                                  nullptr));
    return bytes;
  }

  std::mt19937 random{1};
};

TEST_F(Streams, AWriteSeesTheReadBeforeIt) {
  for (const size_t size : {1, 4097, 300'000, 21'000'001}) {
    const Bytes original = noise(size);
    Bytes between(size);
    cl_mem from = buffer_of(original);
    cl_mem to = buffer_of(between);
    ASSERT_OK(
        clEnqueueReadBuffer(queue, from, CL_FALSE, 0, size, between.data(), 0, nullptr, nullptr));
    ASSERT_OK(
        clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, size, between.data(), 0, nullptr, nullptr));
    EXPECT_TRUE(bytes_of(to) == original) << size;
    EXPECT_TRUE(between == original) << size;
  }
}

TEST_F(Streams, BoxesOfEveryShapeMoveOnlyTheirOwnBytes) {
  const Three zero{};
  for (const Three& size :
       {Three{3, 5, 2}, {7, 1, 9}, {1000, 700, 2}, {100, 100, 70}, {300'001, 2, 2}}) {
    const size_t row = size[0] + 3;
    const size_t slice = row * (size[1] + 1);
    const Bytes source = noise(slice * size[2]);
    Bytes result = noise(source.size());
    Bytes expected = result;
    for (size_t z = 0; z < size[2]; ++z)
      for (size_t y = 0; y < size[1]; ++y)
        std::copy_n(&source[z * slice + y * row], size[0], &expected[z * slice + y * row]);
    cl_mem packed = buffer_of(Bytes(size[0] * size[1] * size[2]));
    cl_mem spread = buffer_of(result);
    ASSERT_OK(clEnqueueWriteBufferRect(queue, packed, CL_FALSE, zero.data(), zero.data(),
                                       size.data(), 0, 0, row, slice, source.data(), 0, nullptr,
                                       nullptr));
    ASSERT_OK(clEnqueueCopyBufferRect(queue, packed, spread, zero.data(), zero.data(), size.data(),
                                      0, 0, row, slice, 0, nullptr, nullptr));
    ASSERT_OK(clEnqueueReadBufferRect(queue, spread, CL_TRUE, zero.data(), zero.data(), size.data(),
                                      row, slice, row, slice, result.data(), 0, nullptr, nullptr));
    EXPECT_TRUE(result == expected) << size[0];
    EXPECT_TRUE(bytes_of(spread) == expected) << size[0];
  }
}

TEST_F(Streams, PatternsOfEverySizeFillTheirStretch) {
  Bytes expected = noise(128 * 40);
  cl_mem buffer = buffer_of(expected);
  for (size_t size = 1; size <= 128; size *= 2) {
    for (const Bytes& pattern : {noise(size), Bytes(size, size)}) {
      for (size_t i = 0; i < 37 * size; ++i)
        expected[size + i] = pattern[i % size];
      ASSERT_OK(clEnqueueFillBuffer(queue, buffer, pattern.data(), size, size, 37 * size, 0,
                                    nullptr, nullptr));
      ASSERT_TRUE(bytes_of(buffer) == expected) << size;
    }
  }
}

TEST_F(Streams, QueuesHandOverToEachOtherWhileTheHostSleeps) {
  const std::array queues{queue, new_queue(0)};
  Ints values(101);
  values[0] = 7;
  cl_mem buffer = new_buffer(values);
  cl_event last = nullptr;
  for (size_t i = 0; i < 100; ++i) {
    cl_event earlier = last;
    ASSERT_OK(clEnqueueCopyBuffer(queues[i % 2], buffer, buffer, 4 * i, 4 * i + 4, 4,
                                  i == 0 ? 0 : 1, i == 0 ? nullptr : &earlier, &last));
    own(last, clReleaseEvent);
  }
  cl_int value = 0;
  ASSERT_OK(clEnqueueReadBuffer(queues[1], buffer, CL_FALSE, 400, 4, &value, 0, nullptr, &last));
  std::promise<void> called;
  const auto wake = [](cl_event, cl_int, void* data) {
    static_cast<std::promise<void>*>(data)->set_value();
  };
  ASSERT_OK(clSetEventCallback(own(last, clReleaseEvent), CL_COMPLETE, wake, &called));
  called.get_future().wait();
  EXPECT_EQ(value, 7);
}

TEST_F(Streams, ACommandThatNobodyWaitsForLetsGoOfItsBuffer) {
  cl_command_queue brief = clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem buffer = clCreateBuffer(context, 0, 4, nullptr, nullptr);
  std::promise<void> freed;
  const auto wake = [](cl_mem, void* data) { static_cast<std::promise<void>*>(data)->set_value(); };
  ASSERT_OK(clSetMemObjectDestructorCallback(buffer, wake, &freed));
  ASSERT_OK(clEnqueueFillBuffer(brief, buffer, "abc", 4, 0, 4, 0, nullptr, nullptr));
  ASSERT_OK(clReleaseMemObject(buffer));
  ASSERT_OK(clReleaseCommandQueue(brief));
  EXPECT_EQ(freed.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

TEST_F(Streams, ProfiledCommandsFollowEachOtherOnTheHostsClock) {
  queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_mem buffer = new_buffer(Ints(1 << 14));
  cl_ulong time = 0;
  ASSERT_OK(clGetHostTimer(device, &time));
  std::array<cl_event, 20> events{};
  for (cl_event& event : events)
    ASSERT_OK(clEnqueueFillBuffer(queue, buffer, "abc", 4, 0, 1 << 16, 0, nullptr, &event));
  ASSERT_OK(clFinish(queue));
  for (cl_event event : events) {
    const auto start = info<cl_ulong>(clGetEventProfilingInfo, own(event, clReleaseEvent),
                                      CL_PROFILING_COMMAND_START);
    EXPECT_LE(time, start);
    time = info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
    EXPECT_LT(start, time);
  }
  cl_ulong now = 0;
  ASSERT_OK(clGetHostTimer(device, &now));
  EXPECT_LE(time, now);
}

} // namespace
