#include "fixture.h"
#include "tenon/cl_command_buffer.h"
#include "tenon/cl_tenon.h"

namespace {

struct CommandBuffers : Api {
  void SetUp() override {
    Api::SetUp();
    const std::array<cl_properties, 3> properties{CL_COMMAND_BUFFER_FLAGS_KHR,
                                                  CL_COMMAND_BUFFER_MUTABLE_KHR, 0};
    commands = own(EXTENSION(clCreateCommandBufferKHR)(1, &queue, properties.data(), nullptr),
                   EXTENSION(clReleaseCommandBufferKHR));
    kernel = new_kernel(step_source);
    data = new_buffer({0, 0});
  }

  cl_mutable_command_khr record_step() const {
    const size_t size = 1;
    cl_mutable_command_khr handle = nullptr;
    EXPECT_OK(EXTENSION(clCommandNDRangeKernelKHR)(commands, nullptr, nullptr, kernel, 1, nullptr,
                                                   &size, nullptr, 0, nullptr, nullptr, &handle));
    return handle;
  }

  cl_int finalize() const { return EXTENSION(clFinalizeCommandBufferKHR)(commands); }
  cl_int replay() const {
    return EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr);
  }

  cl_int update(std::initializer_list<cl_mutable_dispatch_config_khr> configs) const {
    const std::vector<cl_uint> types(configs.size(), CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR);
    std::vector<const void*> pointers;
    for (const auto& config : configs)
      pointers.push_back(&config);
    return EXTENSION(clUpdateMutableCommandsKHR)(commands, types.size(), types.data(),
                                                 pointers.data());
  }

  cl_command_buffer_khr commands = nullptr;
  cl_kernel kernel = nullptr;
  cl_mem data = nullptr;
  const cl_uint five = 5;
  const cl_mutable_dispatch_arg_khr term_five{1, sizeof five, &five};
};

TEST_F(CommandBuffers, StepsRunInOrderOnEachReplay) {
  cl_sync_point_khr point = 0;
  ASSERT_OK(EXTENSION(clCommandCopyBufferKHR)(commands, nullptr, nullptr, data, data, 0, 4, 4, 0,
                                              nullptr, &point, nullptr));
  for (const cl_uint term : {1, 2}) {
    set(kernel, data, term);
    record_step();
  }
  point += 100;
  EXPECT_EQ(EXTENSION(clCommandBarrierWithWaitListKHR)(commands, nullptr, nullptr, 1, &point,
                                                       nullptr, nullptr),
            CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
  EXPECT_EQ(replay(), CL_INVALID_OPERATION);
  ASSERT_OK(finalize());
  ASSERT_OK(replay());
  ASSERT_OK(replay());
  EXPECT_EQ(read(data), (Ints{50, 5}));
}

TEST_F(CommandBuffers, AnUpdateSparesAPendingReplay) {
  set(kernel, data, 1);
  cl_mutable_command_khr step = record_step();
  ASSERT_OK(finalize());
  cl_event gate = new_user_event();
  ASSERT_OK(clEnqueueWaitForEvents(queue, 1, &gate));
  ASSERT_OK(replay());
  const size_t two = 2;
  ASSERT_OK(update({{.command = step, .num_args = 1, .arg_list = &term_five},
                    {.command = step, .global_work_size = &two}}));
  ASSERT_OK(replay());
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(read(data), (Ints{8, 5}));
}

TEST_F(CommandBuffers, AnUpdateKeepsTheRecordedAllocation) {
  kernel = new_kernel(R"(
      extern global int table[];
      kernel void k(global int *out, int term) { out[0] = table[0] + term; out[1] = tenon_dim_x(table); })",
                      "-cl-std=CL3.0");
  const auto program = info<cl_program>(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  const auto bind = EXTENSION(clBindNamedAllocationTENON);
  set(kernel, data, 1);
  ASSERT_OK(bind(program, "table", new_buffer({100, 0, 0})));
  cl_mutable_command_khr step = record_step();
  ASSERT_OK(finalize());
  ASSERT_OK(bind(program, "table", new_buffer({200})));
  ASSERT_OK(update({{.command = step, .num_args = 1, .arg_list = &term_five}}));
  ASSERT_OK(replay());
  EXPECT_EQ(read(data), (Ints{105, 3}));
}

TEST_F(CommandBuffers, AFailedUpdateChangesNothing) {
  set(kernel, data, 1);
  cl_mutable_command_khr first = record_step();
  cl_mutable_command_khr second = record_step();
  ASSERT_OK(finalize());
  const size_t two = 2;
  EXPECT_EQ(update({{.command = first, .num_args = 1, .arg_list = &term_five},
                    {.command = second, .local_work_size = &two}}),
            CL_INVALID_WORK_GROUP_SIZE);
  ASSERT_OK(replay());
  EXPECT_EQ(read(data), (Ints{4, 0}));
}

TEST_F(CommandBuffers, AnArgumentMayComeLater) {
  set(kernel, data);
  cl_mutable_command_khr step = record_step();
  ASSERT_OK(finalize());
  EXPECT_EQ(replay(), CL_INVALID_OPERATION);
  ASSERT_OK(update({{.command = step, .num_args = 1, .arg_list = &term_five}}));
  ASSERT_OK(replay());
  EXPECT_EQ(read(data), (Ints{5, 0}));
}

} // namespace
