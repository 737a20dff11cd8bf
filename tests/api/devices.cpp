// Sub-devices, contexts with several devices, native kernels and what a device says of itself.
#include <set>
#include <sstream>

#include <sched.h>

#include "fixture.h"

namespace {

using Properties = std::vector<cl_device_partition_property>;

cl_uint units_of(cl_device_id device) {
  return info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
}

struct SubDevices : Api {
  void SetUp() override {
    Api::SetUp();
    if (info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES) < 2)
      GTEST_SKIP() << "the device cannot be partitioned";
  }

  std::vector<cl_device_id> partition(cl_device_id whole, const Properties& how) {
    cl_uint count = 0;
    EXPECT_OK(clCreateSubDevices(whole, how.data(), 0, nullptr, &count));
    std::vector<cl_device_id> parts(count);
    EXPECT_OK(clCreateSubDevices(whole, how.data(), count, parts.data(), nullptr));
    for (cl_device_id part : parts)
      own(part, clReleaseDevice);
    return parts;
  }

  // The fixture's helpers then work in a context of two parts, on the first.
  std::vector<cl_device_id> use_two_parts() {
    auto parts = partition(device, {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0});
    context =
        own(clCreateContext(nullptr, 2, parts.data(), nullptr, nullptr, nullptr), clReleaseContext);
    use(parts[0]);
    return parts;
  }

  void use(cl_device_id part) {
    EXPECT_OK(clFinish(queue));
    device = part;
    queue = new_queue(0);
  }
};

TEST_F(SubDevices, HaveTheUnitsThatWereAskedFor) {
  const cl_uint units = units_of(device);
  EXPECT_EQ(partition(device, {CL_DEVICE_PARTITION_EQUALLY, 1, 0}).size(), units);
  const auto parts = partition(device, {CL_DEVICE_PARTITION_BY_COUNTS, 1, units - 1, 0, 0});
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(units_of(parts[0]), 1);
  EXPECT_EQ(units_of(parts[1]), units - 1);
  EXPECT_EQ(info<cl_device_id>(clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), device);
  using Five = std::array<cl_device_partition_property, 5>;
  EXPECT_EQ(info<Five>(clGetDeviceInfo, parts[1], CL_DEVICE_PARTITION_TYPE),
            (Five{CL_DEVICE_PARTITION_BY_COUNTS, 1, units - 1, 0, 0}));

  const auto refusal = [&](const Properties& how) {
    return clCreateSubDevices(device, how.data(), 0, nullptr, nullptr);
  };
  EXPECT_EQ(refusal({CL_DEVICE_PARTITION_EQUALLY, 0, 0}), CL_INVALID_VALUE);
  EXPECT_EQ(refusal({CL_DEVICE_PARTITION_EQUALLY, units, 0}), CL_DEVICE_PARTITION_FAILED);
  EXPECT_EQ(refusal({CL_DEVICE_PARTITION_EQUALLY, units + 1, 0}),
            CL_INVALID_DEVICE_PARTITION_COUNT);
  EXPECT_EQ(refusal({CL_DEVICE_PARTITION_BY_COUNTS, units, 1, 0, 0}),
            CL_INVALID_DEVICE_PARTITION_COUNT);
  EXPECT_EQ(refusal({CL_DEVICE_PARTITION_BY_COUNTS, -1, 0, 0}), CL_INVALID_DEVICE_PARTITION_COUNT);
}

TEST_F(SubDevices, OfADomainHoldEveryUnitOnce) {
  if (info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_PARTITION_AFFINITY_DOMAIN) == 0)
    GTEST_SKIP() << "all cores share every cache, or their places are not known";
  cl_uint units = 0;
  for (cl_device_id part : partition(device, {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                                              CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, 0}))
    units += units_of(part);
  EXPECT_EQ(units, units_of(device));
}

TEST_F(SubDevices, RunOnCoresOfTheirOwn) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  if (std::cmp_not_equal(CPU_COUNT(&allowed), units_of(device)))
    GTEST_SKIP() << "compute units are not tied to cores here";
  std::vector<cpu_set_t> masks;
  for (cl_device_id part : use_two_parts()) {
    use(part);
    cpu_set_t* place = &masks.emplace_back();
    const auto note = [](void* data) {
      sched_getaffinity(0, sizeof(cpu_set_t), *static_cast<cpu_set_t**>(data));
    };
    ASSERT_OK(clEnqueueNativeKernel(queue, note, &place, sizeof(void*), 0, nullptr, nullptr, 0,
                                    nullptr, nullptr));
    ASSERT_OK(clFinish(queue));
    EXPECT_EQ(CPU_COUNT(place), 1);
  }
  EXPECT_FALSE(CPU_EQUAL(masks.data(), &masks[1]));
}

// Two threads would lose some of the additions.
TEST_F(SubDevices, OfOneUnitRunOneGroupAtATime) {
  use_two_parts();
  cl_kernel kernel = new_kernel(R"(
      kernel void k(volatile global int *count) {
        if (get_local_id(0) == 0)
          for (int i = 0; i < 5000; ++i) ++*count;
      })");
  cl_mem count = new_buffer({0});
  set(kernel, count);
  ASSERT_OK(launch(kernel, 512'000, 256));
  EXPECT_EQ(read(count), Ints{10'000'000});
}

TEST_F(SubDevices, ShareBuffersButNotVariables) {
  const auto parts = use_two_parts();
  cl_kernel kernel =
      new_kernel("global int calls; kernel void k(global int *x) { *x = 10 * *x + ++calls; }",
                 "-cl-std=CL3.0");
  cl_mem digits = new_buffer({0});
  set(kernel, digits);
  for (const int part : {0, 0, 1, 0, 1}) {
    use(parts[part]);
    ASSERT_OK(launch(kernel, 1));
  }
  EXPECT_EQ(read(digits), Ints{12132});
}

TEST_F(SubDevices, EachHasItsOwnBuild) {
  const auto parts = use_two_parts();
  cl_program program = new_program("kernel void k(global int *x) { *x = VALUE; }");
  const auto status = [&](cl_device_id part) {
    return info<cl_build_status>(clGetProgramBuildInfo, program, part, CL_PROGRAM_BUILD_STATUS);
  };
  EXPECT_EQ(clBuildProgram(program, 1, parts.data(), "", nullptr, nullptr),
            CL_BUILD_PROGRAM_FAILURE);
  EXPECT_EQ(status(parts[1]), CL_BUILD_NONE);
  ASSERT_OK(clBuildProgram(program, 1, &parts[1], "-DVALUE=5", nullptr, nullptr));
  EXPECT_EQ(status(parts[0]), CL_BUILD_ERROR);
  const auto sizes =
      info<std::array<size_t, 2>>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  EXPECT_TRUE(sizes[0] == 0 && sizes[1] != 0);

  cl_kernel kernel = only_kernel(program);
  cl_mem result = new_buffer({0});
  set(kernel, result);
  EXPECT_EQ(launch(kernel, 1), CL_INVALID_PROGRAM_EXECUTABLE);
  use(parts[1]);
  ASSERT_OK(launch(kernel, 1));
  EXPECT_EQ(read(result), Ints{5});
}

TEST_F(SubDevices, RunTheirParentsProgram) {
  const auto parts = partition(device, {CL_DEVICE_PARTITION_EQUALLY, 1, 0});
  const std::array members{parts[0], device};
  context =
      own(clCreateContext(nullptr, 2, members.data(), nullptr, nullptr, nullptr), clReleaseContext);
  cl_program program = new_program(step_source);
  ASSERT_OK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = only_kernel(program);
  cl_mem buffer = new_buffer({1});
  set(kernel, buffer, 2);
  for (cl_device_id part : {parts[0], parts[1]}) {
    EXPECT_EQ(info<cl_build_status>(clGetProgramBuildInfo, program, part, CL_PROGRAM_BUILD_STATUS),
              CL_BUILD_SUCCESS);
    use(part);
    ASSERT_OK(launch(kernel, 1));
  }
  EXPECT_EQ(read(buffer), Ints{17});
}

using Devices = Api;

TEST_F(Devices, ANativeKernelGetsACopyOfItsArgumentsWithAddressesInIt) {
  struct Arguments {
    cl_int term;
    cl_int* x;
  } arguments{7, nullptr};
  const auto add = [](void* data) {
    const auto& given = *static_cast<Arguments*>(data);
    given.x[1] += given.term;
  };
  cl_mem buffer = new_buffer({1, 2});
  cl_event gate = new_user_event();
  const auto enqueue = [&](const void* place) {
    return clEnqueueNativeKernel(queue, add, &arguments, sizeof arguments, 1, &buffer, &place, 1,
                                 &gate, nullptr);
  };
  if ((info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_EXECUTION_CAPABILITIES) &
       CL_EXEC_NATIVE_KERNEL) == 0) {
    EXPECT_EQ(enqueue(&arguments.x), CL_INVALID_OPERATION);
    return;
  }
  EXPECT_EQ(enqueue(&arguments + 1), CL_INVALID_VALUE);
  ASSERT_OK(enqueue(&arguments.x));
  arguments.term = 100;
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(read(buffer), (Ints{1, 9}));
}

TEST_F(Devices, OpenCl31HasItsOwnEntryInTheDispatchTable) {
  EXPECT_EQ(info<cl_version>(clGetDeviceInfo, device, CL_DEVICE_NUMERIC_VERSION),
            CL_MAKE_VERSION(3, 1, 0));
  EXPECT_EQ(info<std::string>(clGetDeviceInfo, device, CL_DEVICE_IL_VERSION),
            "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4");
  constexpr size_t entries_of_3_0 = 149;
  void* const* table = *reinterpret_cast<void* const* const*>(device);
  EXPECT_EQ(table[entries_of_3_0], clGetExtensionFunctionAddressForPlatform(
                                       platform, "clGetKernelSuggestedLocalWorkSizeKHR"));
}

TEST_F(Devices, NoExtensionIsListedTwice) {
  std::istringstream names(info<std::string>(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS));
  std::set<std::string> seen;
  for (std::string name; names >> name;)
    EXPECT_TRUE(seen.insert(name).second) << name;
  EXPECT_TRUE(seen.contains("cl_khr_spirv_queries"));
}

TEST_F(Devices, PipesAndDeviceQueuesAreAbsent) {
  EXPECT_FALSE(info<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT));
  cl_int status = CL_SUCCESS;
  EXPECT_EQ(clCreatePipe(context, 0, 4, 4, nullptr, &status), nullptr);
  EXPECT_EQ(status, CL_INVALID_OPERATION);
  EXPECT_EQ(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_OPERATION);
  expect_told({"pipes", "device-side queues"});
}

} // namespace
