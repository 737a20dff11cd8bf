// 32 threads build, launch and release, on objects of their own and on shared ones.
#include <chrono>
#include <random>
#include <thread>

#include "driver.h"
#include "scenarios.h"
#include "tenon/cl_command_buffer.h"

namespace tenon::stress {
namespace {

constexpr unsigned thread_count = 32;
// Most builds are of these few programs, which the cache soon has.
constexpr cl_uint common_programs = 4;

// A launch that may still be running, left for any thread to check and release.
struct Parcel {
  cl_mem buffer = nullptr;
  cl_event event = nullptr;
  cl_uint expected = 0;
};

struct Shared {
  Session session;
  cl_program program = session.build(step_source(0));
  cl_command_queue unordered = made(cl->clCreateCommandQueue(
      session.context, session.device,
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, nullptr));

  std::mutex mutex;
  Parcel parcel;

  std::atomic<uint64_t> rounds, builds, launches, callbacks_set, callbacks_run;
  std::atomic<cl_uint> next_program = common_programs;
};

void open_parcel(const Session& session, const Parcel& parcel) {
  if (parcel.buffer == nullptr)
    return;
  check(cl->clWaitForEvents(1, &parcel.event));
  const Words values = session.read(parcel.buffer);
  expect(values == Words(values.size(), parcel.expected), "a chain of launches is right");
  check(cl->clReleaseEvent(parcel.event));
  check(cl->clReleaseMemObject(parcel.buffer));
}

class Worker {
public:
  Worker(Shared& shared, unsigned seed) : shared_(shared), random_(seed) {}

  void do_something() {
    constexpr std::array actions{&Worker::chain,  &Worker::chain,       &Worker::chain,
                                 &Worker::replay, &Worker::own_context, &Worker::through_binary};
    (this->*actions[random_() % actions.size()])();
  }

private:
  // One that the caller runs itself, or one that the pool shares out.
  size_t some_size() { return random_() % 8 != 0 ? 64 : 1 << 16; }

  void own_context() {
    const bool is_new = random_() % 64 == 0;
    Session().build_and_step(is_new ? shared_.next_program++ : random_() % common_programs,
                             some_size());
    ++shared_.builds;
    ++shared_.launches;
    if (random_() % 256 == 0)
      check(cl->clUnloadPlatformCompiler(platform));
  }

  void through_binary() {
    const Session& session = shared_.session;
    size_t size = 0;
    check(cl->clGetProgramInfo(shared_.program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size,
                               nullptr));
    std::vector<unsigned char> binary(size);
    const unsigned char* bytes = binary.data();
    check(cl->clGetProgramInfo(shared_.program, CL_PROGRAM_BINARIES, sizeof bytes,
                               static_cast<void*>(&bytes), nullptr));
    cl_program program = made(cl->clCreateProgramWithBinary(session.context, 1, &session.device,
                                                            &size, &bytes, nullptr, nullptr));
    check(cl->clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    check(session.try_step(program, 0, some_size()));
    check(cl->clReleaseProgram(program));
    ++shared_.builds;
    ++shared_.launches;
  }

  // Launches on three queues, held back by a user event, whose objects go while they wait.
  void chain() {
    const Session& session = shared_.session;
    const size_t size = some_size();
    const std::array queues{
        session.queue, shared_.unordered,
        made(cl->clCreateCommandQueue(session.context, session.device, 0, nullptr))};
    cl_kernel kernel = made(cl->clCreateKernel(shared_.program, "step", nullptr));
    cl_event gate = made(cl->clCreateUserEvent(session.context, nullptr));
    check(cl->clRetainEvent(gate));
    Parcel parcel{session.new_buffer(Words(size, 1)), gate, 1};
    for (unsigned left = 1 + random_() % 8; left != 0; --left) {
      const cl_uint term = random_();
      set_step_arguments(kernel, parcel.buffer, term);
      cl_event earlier = parcel.event;
      check(cl->clEnqueueNDRangeKernel(queues[random_() % queues.size()], kernel, 1, nullptr, &size,
                                       nullptr, 1, &earlier, &parcel.event));
      check(cl->clSetEventCallback(parcel.event, CL_COMPLETE, on_complete, &shared_));
      check(cl->clReleaseEvent(earlier));
      parcel.expected = stepped(parcel.expected, 0, term);
      ++shared_.callbacks_set;
      ++shared_.launches;
    }
    check(cl->clReleaseKernel(kernel));
    check(cl->clReleaseCommandQueue(queues.back()));
    check(cl->clSetUserEventStatus(gate, CL_COMPLETE));
    check(cl->clReleaseEvent(gate));
    {
      const std::scoped_lock lock(shared_.mutex);
      std::swap(parcel, shared_.parcel);
    }
    open_parcel(session, parcel);
  }

  // The application may have no reference left to the event or its queue, and takes new ones.
  static void CL_CALLBACK on_complete(cl_event event, cl_int status, void* shared) {
    check(status);
    cl_command_queue queue = nullptr;
    check(cl->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue,
                             static_cast<void*>(&queue), nullptr));
    check(cl->clRetainEvent(event));
    check(cl->clRetainCommandQueue(queue));
    check(cl->clReleaseEvent(event));
    check(cl->clReleaseCommandQueue(queue));
    ++static_cast<Shared*>(shared)->callbacks_run;
  }

  void replay() {
    const Session& session = shared_.session;
    const size_t size = some_size();
    cl_kernel kernel = made(cl->clCreateKernel(shared_.program, "step", nullptr));
    cl_mem buffer = session.new_buffer(Words(size, 1));
    set_step_arguments(kernel, buffer, 5);
    auto* commands = made(EXTENSION(clCreateCommandBufferKHR)(1, &session.queue, nullptr, nullptr));
    check(EXTENSION(clCommandNDRangeKernelKHR)(commands, nullptr, nullptr, kernel, 1, nullptr,
                                               &size, nullptr, 0, nullptr, nullptr, nullptr));
    check(EXTENSION(clFinalizeCommandBufferKHR)(commands));
    check(cl->clReleaseKernel(kernel));
    for (int time = 0; time < 2; ++time, ++shared_.launches)
      check(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
    check(EXTENSION(clReleaseCommandBufferKHR)(commands));
    expect(session.read(buffer) == Words(size, stepped(stepped(1, 0, 5), 0, 5)),
           "two replays are right");
    check(cl->clReleaseMemObject(buffer));
  }

  Shared& shared_;
  std::mt19937 random_;
};

} // namespace

void share_among_threads(Duration duration) {
  using Clock = std::chrono::steady_clock;
  open_driver();
  Shared shared;
  const auto end = Clock::now() + std::chrono::seconds(duration.seconds);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (unsigned seed = 0; seed < thread_count; ++seed)
    threads.emplace_back([&, seed] {
      for (Worker worker(shared, seed); shared.rounds < duration.rounds && Clock::now() < end;
           ++shared.rounds)
        worker.do_something();
    });
  threads.clear();
  open_parcel(shared.session, shared.parcel);
  while (shared.callbacks_run != shared.callbacks_set)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  check(cl->clReleaseCommandQueue(shared.unordered));
  check(cl->clReleaseProgram(shared.program));
  report("rounds", shared.rounds);
  report("builds", shared.builds);
  report("builds of new source", shared.next_program - common_programs);
  report("launches", shared.launches);
  report("callbacks", shared.callbacks_run);
}

} // namespace tenon::stress
