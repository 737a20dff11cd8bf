#include "fixture.h"
#include "tenon/cl_command_buffer.h"

namespace {

struct Svm : Api {
  void SetUp() override {
    Api::SetUp();
    if (!has(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
      GTEST_SKIP() << "the device has no shared virtual memory";
  }

  void TearDown() override {
    EXPECT_OK(clFinish(queue));
    for (void* pointer : allocations)
      clSVMFree(context, pointer);
    Api::TearDown();
  }

  bool has(cl_device_svm_capabilities capability) const {
    return (info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES) & capability) !=
           0;
  }

  template <class T>
  T* share(const std::vector<T>& values) {
    const size_t size = values.size() * sizeof(T);
    auto* pointer = static_cast<T*>(allocations.emplace_back(clSVMAlloc(context, 0, size, 0)));
    EXPECT_OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, pointer, size, 0, nullptr, nullptr));
    std::ranges::copy(values, pointer);
    EXPECT_OK(clEnqueueSVMUnmap(queue, pointer, 0, nullptr, nullptr));
    return pointer;
  }

  Ints look(cl_int* pointer, size_t count) const {
    EXPECT_OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, pointer, count * sizeof(cl_int), 0,
                              nullptr, nullptr));
    Ints values(pointer, pointer + count);
    EXPECT_OK(clEnqueueSVMUnmap(queue, pointer, 0, nullptr, nullptr));
    return values;
  }

  std::vector<void*> allocations;
};

// Without aliasing it would give 1.
constexpr const char* alias_source = R"(
    kernel void k(global int *a, global int *b) { a[1] = 1; b[0] = 2; a[0] = a[1]; })";

TEST_F(Svm, KernelsFollowStoredPointers) {
  cl_int* leaf = share(Ints{1, 2, 3});
  cl_int** table = share(std::vector{leaf + 2, leaf});
  cl_kernel kernel = new_kernel(R"(
      typedef struct { global int *to; } Link;
      kernel void k(global Link *links) { *links[get_global_id(0)].to *= 10; })",
                                "-cl-std=CL3.0");
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 0, table));
  ASSERT_OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof leaf, &leaf));
  ASSERT_OK(launch(kernel, 2));
  EXPECT_EQ(look(leaf, 3), (Ints{10, 2, 30}));
}

TEST_F(Svm, PointersIntoOneAllocationAlias) {
  cl_kernel kernel = new_kernel(alias_source);
  cl_int* data = share(Ints(2));
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 0, data));
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 1, data + 1));
  ASSERT_OK(launch(kernel, 1));
  EXPECT_EQ(look(data, 2), (Ints{2, 2}));

  data = share(Ints(2));
  cl_mem view =
      own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8, data, nullptr), clReleaseMemObject);
  EXPECT_EQ(info<cl_bool>(clGetMemObjectInfo, view, CL_MEM_USES_SVM_POINTER), cl_bool{CL_TRUE});
  set(kernel, view);
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 1, data + 1));
  ASSERT_OK(launch(kernel, 1));
  EXPECT_EQ(look(data, 2), (Ints{2, 2}));
}

TEST_F(Svm, TheApplicationsOwnMemoryWorksOrIsRefused) {
  cl_kernel kernel = new_kernel(alias_source);
  Ints data(2);
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 0, data.data()));
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 1, &data[1]));
  if (!has(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)) {
    EXPECT_EQ(launch(kernel, 1), CL_INVALID_OPERATION);
    return expect_told({"clSVMAlloc"});
  }
  ASSERT_OK(launch(kernel, 1));
  ASSERT_OK(clFinish(queue));
  EXPECT_EQ(data, (Ints{2, 2}));
}

TEST_F(Svm, SizeQueriesDescribeTheWholeAllocation) {
  cl_kernel kernel = new_kernel("kernel void k(global int *x) { x[-1] = tenon_dim_x(x); }");
  cl_int* data = share(Ints(3));
  ASSERT_OK(clSetKernelArgSVMPointer(kernel, 0, data + 2));
  ASSERT_OK(launch(kernel, 1));
  EXPECT_EQ(look(data, 3), (Ints{0, 3, 0}));
}

TEST_F(Svm, CopiesAndFillsRunAndAreRecorded) {
  cl_int* data = share(Ints(4));
  const Ints given{1, 2};
  const cl_int seven = 7;
  ASSERT_OK(clEnqueueSVMMemcpy(queue, CL_FALSE, data, given.data(), 8, 0, nullptr, nullptr));
  auto* commands = own(EXTENSION(clCreateCommandBufferKHR)(1, &queue, nullptr, nullptr),
                       EXTENSION(clReleaseCommandBufferKHR));
  ASSERT_OK(EXTENSION(clCommandSVMMemcpyKHR)(commands, nullptr, nullptr, data + 2, data, 8, 0,
                                             nullptr, nullptr, nullptr));
  ASSERT_OK(EXTENSION(clCommandSVMMemFillKHR)(commands, nullptr, nullptr, data + 1, &seven, 4, 4, 0,
                                              nullptr, nullptr, nullptr));
  ASSERT_OK(EXTENSION(clFinalizeCommandBufferKHR)(commands));
  ASSERT_OK(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
  EXPECT_EQ(look(data, 4), (Ints{1, 7, 1, 2}));

  EXPECT_EQ(clEnqueueSVMMemcpy(queue, CL_TRUE, data + 1, data, 8, 0, nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueSVMMemFill(queue, data + 1, &seven, 4, 16, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  expect_told({"overlap", "16 bytes at offset 4"});
}

TEST_F(Svm, AnEnqueuedFreeWaitsItsTurn) {
  void* pointer = clSVMAlloc(context, 0, 64, 0);
  const void* known = pointer;
  const auto migrate = [&] {
    return clEnqueueSVMMigrateMem(queue, 1, &known, nullptr, 0, 0, nullptr, nullptr);
  };
  cl_event gate = new_user_event();
  ASSERT_OK(clEnqueueSVMFree(queue, 1, &pointer, nullptr, nullptr, 1, &gate, nullptr));
  EXPECT_OK(migrate());
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  ASSERT_OK(clFinish(queue));
  EXPECT_EQ(migrate(), CL_INVALID_VALUE);
  clSVMFree(context, pointer);
  expect_told({"clSVMFree", "has been freed"});
  EXPECT_EQ(clSVMAlloc(context, CL_MEM_SVM_ATOMICS, 64, 0), nullptr);
  EXPECT_EQ(clSVMAlloc(context, 0, 64, 3), nullptr);
}

} // namespace
