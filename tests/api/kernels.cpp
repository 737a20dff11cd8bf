#include "fixture.h"

namespace {

using Kernels = Api;

constexpr const char* mixed_source = R"(
    typedef struct { int id; float3 position; } Particle;
    kernel void k(global const int *restrict in, local int *scratch, Particle particle) {})";

TEST_F(Kernels, ArgumentInfo) {
  cl_kernel kernel = new_kernel(mixed_source);
  EXPECT_EQ(info<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS), 3U);
  EXPECT_EQ(info<std::string>(clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_NAME), "scratch");
  EXPECT_EQ(info<std::string>(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME), "int*");
  EXPECT_EQ(info<cl_uint>(clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
            cl_uint{CL_KERNEL_ARG_ADDRESS_LOCAL});
  EXPECT_EQ(info<cl_bitfield>(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
            cl_bitfield{CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT});
}

TEST_F(Kernels, WrongArgumentsAreExplained) {
  cl_kernel kernel = new_kernel(mixed_source);
  const std::array<uint64_t, 4> bits{5};
  EXPECT_EQ(clSetKernelArg(kernel, 3, 4, &bits), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(clSetKernelArg(kernel, 0, 8, &bits), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clSetKernelArg(kernel, 0, 4, &bits), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(kernel, 1, 4, &bits), CL_INVALID_ARG_VALUE);
  expect_told({"'in'", "'scratch'"});
  EXPECT_EQ(clSetKernelArg(kernel, 2, 16, &bits), CL_INVALID_ARG_SIZE);
  expect_told({"particle", "16", "32", "x86_64", "position"});

  cl_mem buffer = clCreateBuffer(context, 0, 4, nullptr, nullptr);
  set(kernel, buffer);
  ASSERT_OK(clSetKernelArg(kernel, 1, SIZE_MAX, nullptr));
  EXPECT_EQ(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
  expect_told({"'particle'", "not set"});
  ASSERT_OK(clSetKernelArg(kernel, 2, 32, &bits));
  EXPECT_EQ(launch(kernel, 1), CL_OUT_OF_RESOURCES);
  expect_told({"local memory"});
  ASSERT_OK(clReleaseMemObject(buffer));
  EXPECT_EQ(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
  expect_told({"released"});
  EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), CL_INVALID_MEM_OBJECT);
}

TEST_F(Kernels, WrongRangesAreRefused) {
  cl_kernel kernel = new_kernel("kernel void k() {}");
  EXPECT_EQ(launch(kernel, 10, 3), CL_INVALID_WORK_GROUP_SIZE);
  expect_told({"3 does not divide the global size 10"});
  EXPECT_EQ(launch(kernel, 1 << 20, 1 << 20), CL_INVALID_WORK_ITEM_SIZE);
  const std::array<size_t, 3> huge{SIZE_MAX, 2, 2};
  const auto enqueue = [&](cl_uint dimensions, const size_t* offset) {
    return clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, huge.data(), nullptr, 0,
                                  nullptr, nullptr);
  };
  EXPECT_EQ(enqueue(4, nullptr), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(enqueue(2, nullptr), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_EQ(enqueue(1, huge.data()), CL_INVALID_GLOBAL_OFFSET);
  EXPECT_OK(launch(kernel, 0));
}

TEST_F(Kernels, ARequiredGroupSizeIsTheDefault) {
  cl_kernel kernel = new_kernel(R"(
      __attribute__((reqd_work_group_size(3, 1, 1)))
      kernel void k(global int *x) { x[get_global_id(0)] = get_local_id(0); })");
  cl_mem buffer = new_buffer(Ints(6));
  set(kernel, buffer);
  EXPECT_EQ(launch(kernel, 6, 2), CL_INVALID_WORK_GROUP_SIZE);
  ASSERT_OK(launch(kernel, 6));
  EXPECT_EQ(read(buffer), (Ints{0, 1, 2, 0, 1, 2}));
}

TEST_F(Kernels, OnlyNewerLanguagesHaveSmallerLastGroups) {
  if (info<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) == CL_FALSE)
    GTEST_SKIP() << "the device has only uniform work-groups";
  const char* source = "kernel void k(global int *x) { x[get_global_id(0)] = get_local_size(0); }";
  cl_mem buffer = new_buffer(Ints(6));
  const auto run = [&](const char* options, size_t size, size_t group) {
    cl_kernel kernel = new_kernel(source, options);
    set(kernel, buffer);
    return launch(kernel, size, group);
  };
  EXPECT_EQ(run("-cl-std=CL3.0 -cl-uniform-work-group-size", 5, 3), CL_INVALID_WORK_GROUP_SIZE);
  ASSERT_OK(run("-cl-std=CL3.0", 5, 3));
  ASSERT_OK(run("-cl-std=CL3.0", 1, 64));
  EXPECT_EQ(read(buffer), (Ints{1, 3, 3, 2, 2, 0}));
}

TEST_F(Kernels, GroupQueriesAgreeWithTheLaunch) {
  if (info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_NUM_SUB_GROUPS) == 0)
    GTEST_SKIP() << "the device has no sub-groups";
  cl_kernel kernel = new_kernel(R"(
      kernel void k(global int *x) {
        if (get_global_id(0) == 0)
          x[0] = get_local_size(0), x[1] = get_max_sub_group_size(), x[2] = get_num_sub_groups();
      })",
                                "-cl-std=CL3.0");
  cl_mem buffer = new_buffer(Ints(3));
  set(kernel, buffer);
  using Suggest =
      cl_int (*)(cl_command_queue, cl_kernel, cl_uint, const size_t*, const size_t*, size_t*);
  const auto suggest = reinterpret_cast<Suggest>(
      clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR"));
  const size_t size = 3000;
  size_t group = 0;
  ASSERT_OK(suggest(queue, kernel, 1, nullptr, &size, &group));
  const auto ask = [&](cl_kernel_sub_group_info name, size_t input) {
    return static_cast<cl_int>(
        info<size_t>(clGetKernelSubGroupInfo, kernel, device, name, sizeof input, &input));
  };
  const cl_int width = ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, group);
  ASSERT_OK(launch(kernel, size));
  EXPECT_EQ(read(buffer), (Ints{static_cast<cl_int>(group), width,
                                ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, group)}));
  EXPECT_EQ(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 3), 3 * width);
  EXPECT_EQ(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1 << 20), 0);
}

TEST_F(Kernels, ALocalArgumentMayBeEmpty) {
  cl_kernel kernel =
      new_kernel("kernel void k(global int *x, local int *none) { *x = tenon_byte_size(none); }");
  cl_mem buffer = new_buffer({9});
  set(kernel, buffer);
  ASSERT_OK(clSetKernelArg(kernel, 1, 0, nullptr));
  ASSERT_OK(launch(kernel, 1));
  EXPECT_EQ(read(buffer), Ints{0});
}

TEST_F(Kernels, LocalArgumentsLieApart) {
  cl_kernel kernel = new_kernel(R"(
      kernel void k(global int *x, local char *a, local long16 *b) {
        local int own[3];
        int i = get_local_id(0);
        own[i] = 100 * i, a[i] = 10 * i, b[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[i] = own[2 - i] + a[2 - i] + b[2 - i].sf + (size_t)b % 128;
      })");
  cl_mem buffer = new_buffer(Ints(3));
  set(kernel, buffer);
  ASSERT_OK(clSetKernelArg(kernel, 1, 3, nullptr));
  ASSERT_OK(clSetKernelArg(kernel, 2, 3 * 128, nullptr));
  EXPECT_GE(info<cl_ulong>(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE),
            399U);
  ASSERT_OK(launch(kernel, 3, 3));
  EXPECT_EQ(read(buffer), (Ints{222, 111, 0}));
}

TEST_F(Kernels, ArgumentsAreCapturedByALaunchAndByAClone) {
  cl_kernel kernel = new_kernel(step_source);
  cl_mem buffer = new_buffer({0});
  cl_event gate = new_user_event();
  ASSERT_OK(clEnqueueWaitForEvents(queue, 1, &gate));
  set(kernel, buffer, 1);
  cl_kernel clone = own(clCloneKernel(kernel, nullptr), clReleaseKernel);
  set(kernel, buffer, 2);
  ASSERT_OK(launch(kernel, 1));
  ASSERT_OK(launch(clone, 1));
  set(kernel, buffer, 50);
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(read(buffer), Ints{7});
}

} // namespace
