// What is particular to a GPU. A test that counts calls needs the stand-in for its driver.
#include <valarray>

#include <dlfcn.h>

#include "fixture.h"
#include "tenon/cl_command_buffer.h"

namespace {

using Counter = int (*)(const char*);

Counter fake_counter() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? reinterpret_cast<Counter>(dlsym(library, "fake_cuda_count"))
                            : nullptr;
}

struct Gpu : Api {
  void SetUp() override {
    Api::SetUp();
    if (info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) != CL_DEVICE_TYPE_GPU)
      GTEST_SKIP() << "the first device is not a GPU";
  }
};

TEST_F(Gpu, ExhaustedMemoryIsRefusedAndCanBeHadAgain) {
  if (info<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME).ends_with("(Vulkan)"))
    GTEST_SKIP() << "a Vulkan driver may go on in the host's memory";
  if (info<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME).starts_with("vISA"))
    GTEST_SKIP() << "the simulator's memory is the host's";
  const auto size = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  for (int round = 0; round < 2; ++round) {
    std::vector<cl_mem> buffers;
    cl_int status = CL_SUCCESS;
    while (status == CL_SUCCESS && buffers.size() < 8) {
      if (cl_mem buffer = clCreateBuffer(context, 0, size, nullptr, &status)) {
        buffers.push_back(buffer);
        status = clEnqueueFillBuffer(queue, buffer, "abc", 4, 0, 4, 0, nullptr, nullptr);
      }
    }
    EXPECT_EQ(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    expect_told({"out of memory"});
    EXPECT_FALSE(buffers.empty());
    ASSERT_OK(clFinish(queue));
    std::ranges::for_each(buffers, clReleaseMemObject);
  }
}

TEST_F(Gpu, ReleasedBuffersThatCommandsStillHoldDoNotExhaustMemory) {
  const auto size = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) * 3 / 4;
  for (int round = 0; round < 10; ++round) {
    cl_mem buffer = clCreateBuffer(context, 0, size, nullptr, nullptr);
    EXPECT_OK(clEnqueueFillBuffer(queue, buffer, "abc", 4, 0, 4, 0, nullptr, nullptr));
    ASSERT_OK(clReleaseMemObject(buffer));
  }
}

TEST_F(Gpu, SharedMemoryHasOneAddressOnBothSides) {
  if (info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES) == 0)
    GTEST_SKIP() << "the device has no shared virtual memory";
  auto* shared = static_cast<cl_int*>(clSVMAlloc(context, CL_MEM_READ_WRITE, 8, 0));
  ASSERT_NE(shared, nullptr);
  ASSERT_OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, 8, 0, nullptr, nullptr));
  shared[0] = 5;
  ASSERT_OK(clEnqueueSVMUnmap(queue, shared, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueSVMMemcpy(queue, CL_FALSE, shared + 1, shared, 4, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 8, 0, nullptr, nullptr));
  EXPECT_EQ(shared[1], 5);
  clSVMFree(context, shared);
}

TEST_F(Gpu, TakesTurnsWithTheCpuOnOneBuffer) {
  std::array<cl_device_id, 2> both{device};
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &both[1], nullptr) != CL_SUCCESS)
    GTEST_SKIP() << "the CPU is not listed";
  context =
      own(clCreateContext(nullptr, 2, both.data(), nullptr, nullptr, nullptr), clReleaseContext);
  std::array<cl_command_queue, 2> queues{};
  for (size_t i = 0; i < 2; ++i) {
    device = both[i];
    queue = queues[i] = new_queue(0);
  }
  cl_kernel kernel = new_kernel(step_source);
  constexpr size_t size = 100'000;
  cl_mem buffer = new_buffer(Ints(size, 1));
  cl_event last = new_user_event();
  cl_event gate = last;
  cl_int expected = 1;
  for (const cl_int turn : {0, 1, 1, 0, 0, 1, 0}) {
    set(kernel, buffer, turn);
    cl_event earlier = last;
    ASSERT_OK(clEnqueueNDRangeKernel(queues[turn], kernel, 1, nullptr, &size, nullptr, 1, &earlier,
                                     &last));
    own(last, clReleaseEvent);
    expected = 3 * expected + turn;
  }
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  ASSERT_OK(clWaitForEvents(1, &last));
  EXPECT_TRUE(read(buffer) == Ints(size, expected));
}

TEST_F(Gpu, KernelsAreReplayedAsOneGraphThatIsUpdatedInPlace) {
  const Counter count = fake_counter();
  if (count == nullptr)
    GTEST_SKIP() << "the driver is real";
  cl_kernel kernel = new_kernel(step_source);
  cl_mem buffer = new_buffer(Ints(32));
  set(kernel, buffer, 1);
  const std::array<cl_properties, 3> flags{CL_COMMAND_BUFFER_FLAGS_KHR,
                                           CL_COMMAND_BUFFER_MUTABLE_KHR};
  auto* commands = own(EXTENSION(clCreateCommandBufferKHR)(1, &queue, flags.data(), nullptr),
                       EXTENSION(clReleaseCommandBufferKHR));
  const size_t size = 32;
  const cl_uint two = 2;
  const cl_mutable_dispatch_arg_khr term{1, sizeof two, &two};
  cl_mutable_dispatch_config_khr change{.num_args = 1, .arg_list = &term};
  for (int step = 0; step < 2; ++step)
    ASSERT_OK(EXTENSION(clCommandNDRangeKernelKHR)(commands, nullptr, nullptr, kernel, 1, nullptr,
                                                   &size, &size, 0, nullptr, nullptr,
                                                   &change.command));
  ASSERT_OK(EXTENSION(clFinalizeCommandBufferKHR)(commands));

  const auto calls = [&] {
    return std::valarray{count("cuLaunchKernel"), count("cuGraphInstantiateWithFlags"),
                         count("cuGraphLaunch"), count("cuGraphExecKernelNodeSetParams")};
  };
  const std::valarray<int> before = calls();
  const cl_uint type = CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
  const void* config = &change;
  ASSERT_OK(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
  ASSERT_OK(EXTENSION(clUpdateMutableCommandsKHR)(commands, 1, &type, &config));
  ASSERT_OK(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
  EXPECT_EQ(read(buffer), Ints(32, 41));
  const std::valarray<int> made = calls() - before;
  EXPECT_EQ(Ints(std::begin(made), std::end(made)), (Ints{0, 1, 2, 1}));
}

// These two need a process of their own.

TEST(GpuAlone, StartsNoSoonerThanItMust) {
  const Counter count = fake_counter();
  if (count == nullptr || count("cuInit") != 0)
    GTEST_SKIP() << "it needs a new process with the stand-in for CUDA";
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  ASSERT_OK(clGetPlatformIDs(1, &platform, nullptr));
  ASSERT_OK(
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
  EXPECT_EQ(count("cuInit"), 0);
  ASSERT_OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
  EXPECT_EQ(info<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME), "Fake GPU");
  EXPECT_EQ(count("cuDevicePrimaryCtxRetain"), 0);
}

using GpuFault = Gpu;

TEST_F(GpuFault, DISABLED_FailsItsCommandsWithAReason) {
  cl_kernel kernel = new_kernel("kernel void fault(ulong x) { *(volatile global int *)x = 1; }");
  cl_mem buffer = new_buffer({0});
  set(kernel, cl_ulong{64});
  cl_event event = nullptr;
  ASSERT_OK(launch(kernel, 1, 1, &event));
  EXPECT_EQ(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(status_of(own(event, clReleaseEvent)), CL_OUT_OF_RESOURCES);
  expect_told({"CUDA_ERROR_ILLEGAL_ADDRESS"});
  cl_int value = 0;
  EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
            CL_OUT_OF_RESOURCES);
  ASSERT_OK(clEnqueueBarrier(queue)); // It gives the GPU nothing to do, and must still end.
  EXPECT_OK(clFinish(queue));
}

} // namespace
