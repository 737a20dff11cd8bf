// The driver is a guest in this process, and must leave it as it found it.
#include <bit>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "devices/cpu/code.h"
#include "fixture.h"
#include "runtime/threads.h"

namespace {

namespace fs = std::filesystem;

std::vector<pid_t> children() {
  std::vector<pid_t> found;
  for (const auto& process : fs::directory_iterator("/proc")) {
    std::string line;
    std::getline(std::ifstream(process.path() / "stat"), line);
    if (const size_t name_end = line.rfind(')');
        name_end != std::string::npos && std::stoi(line.substr(name_end + 4)) == getpid())
      found.push_back(std::stoi(line));
  }
  return found;
}

size_t count_files(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

struct Guest : Api {
  // With a fresh compiler, and on all threads.
  bool builds_and_runs() {
    constexpr size_t size = 1 << 19;
    cl_kernel kernel = new_kernel(step_source);
    cl_mem buffer = new_buffer(Ints(size, 1));
    set(kernel, buffer, 2);
    return launch(kernel, size) == CL_SUCCESS && read(buffer) == Ints(size, 5);
  }

  void SetUp() override {
    Api::SetUp();
    // A hot variant of an earlier test may still be compiling.
    while (clUnloadPlatformCompiler(platform) == CL_SUCCESS && !children().empty())
      usleep(1000);
  }
};

TEST_F(Guest, InstallsNoSignalHandlerAndTakesNoSignal) {
  ASSERT_TRUE(builds_and_runs());
  for (int signal = 1; signal < SIGSYS; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
  }
  if (getenv("VK_INSTANCE_LAYERS") != nullptr)
    GTEST_SKIP() << "a Vulkan layer has threads of its own";
  // If one of the driver's threads took it, it would end the process.
  sigset_t user;
  sigemptyset(&user);
  sigaddset(&user, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &user, nullptr);
  kill(getpid(), SIGUSR1);
  EXPECT_EQ(sigwaitinfo(&user, nullptr), SIGUSR1);
  pthread_sigmask(SIG_UNBLOCK, &user, nullptr);
}

TEST_F(Guest, KernelsAndTheHostKeepTheirOwnFloatingPointModes) {
  cl_kernel kernel = new_kernel(R"(
      kernel void k(global float *x) { x[0] = x[0] + x[1]; x[2] = x[2] + x[2]; x[3] /= 0.0f; })");
  constexpr cl_int one = 0x3f800000;
  cl_mem buffer = new_buffer({one, 0x30000000, 1, one});
  set(kernel, buffer);
  const unsigned usual = _mm_getcsr();
  constexpr unsigned flush_denormals = 0x8040;
  const unsigned odd =
      (usual | flush_denormals | _MM_ROUND_UP) & ~(_MM_MASK_DIV_ZERO | _MM_EXCEPT_MASK);
  _mm_setcsr(odd);
  const cl_int status = launch(kernel, 1);
  clFinish(queue);
  const unsigned after = _mm_getcsr();
  _mm_setcsr(usual);
  ASSERT_OK(status);
  EXPECT_EQ(after & ~_MM_EXCEPT_INEXACT, odd);
  Ints results = read(buffer);
  if ((info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) == 0)
    results[2] = 2; // It may be flushed.
  EXPECT_EQ(results, (Ints{one, 0x30000000, 2, 0x7f800000}));
}

TEST_F(Guest, SharesNoDescriptorAndLeavesNothingBehind) {
  const size_t descriptors = count_files("/proc/self/fd");
  const int inheritable = open("/dev/null", O_RDONLY);
  new_kernel(step_source);
  ASSERT_EQ(children().size(), 1U);
  EXPECT_EQ(count_files(fs::path("/proc") / std::to_string(children()[0]) / "fd"), 4U);
  close(inheritable);
  ASSERT_OK(clUnloadPlatformCompiler(platform));
  EXPECT_TRUE(children().empty());
  EXPECT_EQ(count_files("/proc/self/fd"), descriptors);
}

TEST_F(Guest, AHostThatWaitsForAllItsChildrenGetsOn) {
  new_kernel(step_source);
  while (wait(nullptr) > 0) {
  }
  EXPECT_TRUE(builds_and_runs());
}

TEST_F(Guest, SurvivesAHostThatIgnoresChildrenAndChangesFolder) {
  const fs::path folder = fs::current_path();
  fs::current_path("/");
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_TRUE(builds_and_runs());
  EXPECT_OK(clUnloadPlatformCompiler(platform));
  std::signal(SIGCHLD, SIG_DFL);
  fs::current_path(folder);
}

TEST_F(Guest, ReplacesAHelperThatDied) {
  new_kernel(step_source);
  const pid_t helper = children().at(0);
  kill(helper, SIGKILL);
  waitpid(helper, nullptr, 0);
  EXPECT_TRUE(builds_and_runs());
}

TEST_F(Guest, AsksAgainIfAnIdleHelperIsKilledBeforeItReads) {
  new_kernel(step_source);
  const pid_t helper = children().at(0);
  kill(helper, SIGSTOP);
  // Until all of its threads have stopped, one of them may still read the request.
  ASSERT_EQ(waitpid(helper, nullptr, WUNTRACED), helper);
  const std::jthread killer([helper] {
    usleep(50'000);
    kill(helper, SIGKILL);
  });
  EXPECT_TRUE(builds_and_runs());
}

TEST(Threads, DoNotInheritThePinningOfTheThreadThatStartsThem) {
  using namespace tenon::runtime;
  const std::vector<uint32_t> cores = allowed_cores();
  if (cores.size() < 2)
    GTEST_SKIP() << "there is only one core";
  std::promise<int> count;
  const std::jthread pinned([&] {
    pin_thread({cores.front()});
    start_thread("worker", [&] {
      cpu_set_t mask;
      sched_getaffinity(0, sizeof mask, &mask);
      count.set_value(CPU_COUNT(&mask));
    });
  });
  EXPECT_EQ(count.get_future().get(), cores.size());
}

TEST_F(Guest, BothSidesOfAForkGoOn) {
  ASSERT_TRUE(builds_and_runs());
  const bool needs_no_driver =
      info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU ||
      info<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME).starts_with("vISA");
  cl_event gate = new_user_event();
  cl_event pending = nullptr;
  ASSERT_OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &pending));
  const pid_t child = fork();
  if (child == 0)
    _exit(status_of(pending) < 0 &&
                  (needs_no_driver ? builds_and_runs()
                                   : clCreateCommandQueue(context, device, 0, nullptr) == nullptr)
              ? 0
              : 1);
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_TRUE(builds_and_runs());
  EXPECT_EQ(status_of(own(pending, clReleaseEvent)), CL_COMPLETE);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Code, AKernelWithALargeFrameStaysOffTheCallersStack) {
  using namespace tenon::link;
  // mov byte [rsp - 0x4000000], 1; mov rax, [rdi]; mov [rax], rsp; ret
  const tenon::Bytes instructions{0xc6, 0x84, 0x24, 0x00, 0x00, 0x00, 0xfc, 0x01,
                                  0x48, 0x8b, 0x07, 0x48, 0x89, 0x20, 0xc3};
  const Image image{{{instructions, 16, Access::ReadExecute}}, {{"k", 0}}, {}};
  const tenon::devices::cpu::Code code(image, {.stack_bytes = 0x4000000}, {.name = "k"});
  intptr_t kernels_stack = 0;
  const auto block = std::bit_cast<std::array<uint8_t, 8>>(&kernels_stack);
  code.enter(block, {}, 0, [](const auto& run_groups) { run_groups(0, 1); });
  ASSERT_NE(kernels_stack, 0);
  EXPECT_GT(std::abs(kernels_stack - reinterpret_cast<intptr_t>(&kernels_stack)), 1 << 20);
}

} // namespace
