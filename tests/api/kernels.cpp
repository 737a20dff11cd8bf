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
  EXPECT_EQ(clSetKernelArg(kernel, 1, 0, nullptr), CL_INVALID_ARG_SIZE);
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
