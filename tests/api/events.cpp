#include <random>
#include <thread>

#include "fixture.h"

namespace {

struct Events : Api {
  cl_event fill(cl_command_queue where, cl_mem buffer, cl_int value, std::vector<cl_event> after) {
    cl_event event = nullptr;
    EXPECT_OK(clEnqueueFillBuffer(where, buffer, &value, 4, 0, 4, after.size(),
                                  after.empty() ? nullptr : after.data(), &event));
    return own(event, clReleaseEvent);
  }
};

TEST_F(Events, WorkGoesOnWhenTheHostNeverWaits) {
  cl_kernel kernel = new_kernel(step_source);
  cl_mem buffer = new_buffer(Ints(1 << 20));
  set(kernel, buffer, 1);
  cl_event last = nullptr;
  ASSERT_OK(launch(kernel, 1 << 20));
  ASSERT_OK(launch(kernel, 1 << 20, 0, &last));
  while (status_of(last) != CL_COMPLETE)
    std::this_thread::yield();
  EXPECT_OK(clReleaseEvent(last));
  EXPECT_TRUE(read(buffer) == Ints(1 << 20, 4));
}

TEST_F(Events, OutOfOrderCommandsPassEachOtherButNotABarrier) {
  cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = new_buffer({0});
  cl_event gate = new_user_event();
  cl_event held = fill(loose, buffer, 1, {gate});
  cl_event passing = fill(loose, buffer, 2, {});
  ASSERT_OK(clWaitForEvents(1, &passing));
  ASSERT_OK(clEnqueueBarrier(loose));
  cl_event behind = fill(loose, buffer, 3, {});
  EXPECT_EQ(status_of(held), CL_QUEUED);
  EXPECT_EQ(status_of(behind), CL_QUEUED);
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  ASSERT_OK(clFinish(loose));
  EXPECT_EQ(read(buffer), Ints{3});
}

TEST_F(Events, FailureFollowsWaitListsAndSparesTheRestOfTheQueue) {
  cl_mem buffer = new_buffer({0});
  cl_event gate = new_user_event();
  cl_event first = fill(queue, buffer, 1, {gate});
  cl_event unrelated = fill(queue, buffer, 2, {});
  cl_event second = fill(queue, buffer, 3, {first});
  ASSERT_OK(clSetUserEventStatus(gate, -77));
  EXPECT_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  EXPECT_EQ(clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(status_of(unrelated), CL_COMPLETE);
  cl_int value = 0;
  EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 1, &gate, nullptr),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(read(buffer), Ints{2});
}

TEST_F(Events, ACallbackMayNeedALockThatTheHostHolds) {
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    Ints seen;
  } shared;
  const auto note = [](cl_event, cl_int status, void* data) {
    auto& state = *static_cast<Shared*>(data);
    const std::scoped_lock lock(state.mutex);
    state.seen.push_back(status);
    state.changed.notify_one();
  };
  std::unique_lock lock(shared.mutex);
  cl_event gate = new_user_event();
  cl_event event = fill(queue, new_buffer({0}), 1, {gate});
  for (const cl_int status : {CL_COMPLETE, CL_RUNNING, CL_SUBMITTED})
    ASSERT_OK(clSetEventCallback(event, status, note, &shared));
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  ASSERT_OK(clFinish(queue));
  ASSERT_OK(clSetEventCallback(event, CL_COMPLETE, note, &shared));
  shared.changed.wait(lock, [&] { return shared.seen.size() == 4; });
  EXPECT_EQ(shared.seen, (Ints{CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_COMPLETE}));
}

TEST_F(Events, ProfilingTimesAreInOrder) {
  cl_mem buffer = new_buffer({0});
  cl_ulong time = 0;
  EXPECT_EQ(clGetEventProfilingInfo(fill(queue, buffer, 1, {}), CL_PROFILING_COMMAND_END, 8, &time,
                                    nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
  ASSERT_OK(clGetHostTimer(device, &time));
  cl_event event = fill(new_queue(CL_QUEUE_PROFILING_ENABLE), buffer, 1, {});
  ASSERT_OK(clWaitForEvents(1, &event));
  for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; ++name) {
    const auto next = info<cl_ulong>(clGetEventProfilingInfo, event, name);
    EXPECT_LE(std::exchange(time, next), next);
  }
}

TEST_F(Events, ALongChainNeedsNoStack) {
  cl_event gate = new_user_event();
  ASSERT_OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, nullptr));
  for (int i = 0; i < 100'000; ++i)
    ASSERT_OK(clEnqueueBarrier(queue));
  cl_event last = fill(queue, new_buffer({0}), 1, {});
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_OK(clWaitForEvents(1, &last));
}

// Each thread's launches, small and large, hop between shared queues and are tied only by events.
TEST_F(Events, ThreadsShareQueues) {
  const std::array queues{queue, new_queue(0), new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
  cl_kernel original = new_kernel(step_source);
  const auto chain = [&](cl_kernel kernel, cl_mem buffer, unsigned seed) {
    std::mt19937 random(seed);
    cl_uint expected = 0;
    cl_event last = nullptr;
    for (cl_uint term = 0; term < 300; ++term) {
      set(kernel, buffer, term);
      const size_t size = random() % 4 == 0 ? 200'000 : 64;
      cl_event before = last;
      EXPECT_OK(clEnqueueNDRangeKernel(queues[random() % 3], kernel, 1, nullptr, &size, nullptr,
                                       term != 0 ? 1 : 0, term != 0 ? &before : nullptr, &last));
      if (term != 0)
        clReleaseEvent(before);
      if (random() % 8 == 0 || term == 299)
        EXPECT_OK(clWaitForEvents(1, &last));
      expected = 3 * expected + term;
    }
    clReleaseEvent(last);
    EXPECT_EQ(static_cast<cl_uint>(read(buffer)[63]), expected);
  };
  std::array<std::jthread, 4> threads;
  for (unsigned seed = 0; seed < threads.size(); ++seed)
    threads[seed] = std::jthread(chain, own(clCloneKernel(original, nullptr), clReleaseKernel),
                                 new_buffer(Ints(200'000)), seed);
}

} // namespace
