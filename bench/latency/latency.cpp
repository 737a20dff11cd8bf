// What a command costs, timed from C++: `latency [--gpu] NAME=ICD.so NAME=ICD.so...`.
//
// Each driver is loaded in a process of its own and called through its dispatch table. They take
// turns for a few rounds; a row shows each one's best time, and the first's lead over the rest.
#include "tenon/cl_command_buffer.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr int rounds = 3;
constexpr int samples = 40;
constexpr int launches = 1000;
constexpr size_t items = 1024;
constexpr size_t group = 64;
constexpr size_t mebibyte = 1 << 20;
constexpr size_t transfer_bytes = 64 * mebibyte;
constexpr double unmeasured = std::numeric_limits<double>::infinity();

constexpr std::array row_names{"launch_round_trip", "read_4_bytes",      "launch_1000",
                               "write_1M",          "read_1M",           "write_64M",
                               "read_64M",          "write_pinned_64M",  "read_pinned_64M",
                               "replay_1000",       "update_replay_1000"};
using Times = std::array<double, row_names.size()>; // In microseconds.

constexpr const char* source = R"(
    kernel void nothing(void) {}
    kernel void accumulate(global uint *total, uint term) {
      total[get_global_id(0)] = 3u * total[get_global_id(0)] + term;
    })";

// Places in the ICD dispatch table.
enum Slot : uint8_t {
  clGetDeviceIDs_slot = 2,
  clCreateContext_slot = 4,
  clCreateBuffer_slot = 14,
  clCreateProgramWithSource_slot = 26,
  clBuildProgram_slot = 30,
  clCreateKernel_slot = 34,
  clSetKernelArg_slot = 38,
  clFinish_slot = 47,
  clEnqueueReadBuffer_slot = 48,
  clEnqueueWriteBuffer_slot = 49,
  clEnqueueMapBuffer_slot = 56,
  clEnqueueNDRangeKernel_slot = 59,
  clGetExtensionFunctionAddressForPlatform_slot = 107,
  clCreateCommandQueueWithProperties_slot = 123,
};

#define CORE(name) reinterpret_cast<decltype(&name)>(table_[name##_slot])
#define EXTENSION(name)                                                                            \
  reinterpret_cast<name##_fn>(CORE(clGetExtensionFunctionAddressForPlatform)(platform_, #name))

void check(cl_int status) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(fmt::format("a call returned {}", status));
}

// The best time of one call of `body`, over several batches.
template <class Body>
double best_time(int batch, const Body& body) {
  using Clock = std::chrono::steady_clock;
  double best = unmeasured;
  for (int sample = 0; sample < samples; ++sample) {
    const auto start = Clock::now();
    for (int i = 0; i < batch; ++i)
      body();
    best = std::min(best, std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  return best / batch;
}

class Driver {
public:
  Driver(const std::string& path, cl_device_type type) : is_gpu_(type == CL_DEVICE_TYPE_GPU) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    void* lookup = library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr;
    if (lookup == nullptr)
      throw std::runtime_error(dlerror());
    void* list = reinterpret_cast<void* (*)(const char*)>(lookup)("clIcdGetPlatformIDsKHR");
    check(reinterpret_cast<decltype(&clGetPlatformIDs)>(list)(1, &platform_, nullptr));
    table_ = *reinterpret_cast<void* const**>(platform_);

    cl_device_id device = nullptr;
    check(CORE(clGetDeviceIDs)(platform_, type, 1, &device, nullptr));
    cl_context context = CORE(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = CORE(clCreateCommandQueueWithProperties)(context, device, nullptr, nullptr);
    std::array<cl_uint, items> zeros{};
    total_ = CORE(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, &zeros, nullptr);
    large_ = CORE(clCreateBuffer)(context, 0, transfer_bytes, nullptr, nullptr);
    pinned_ =
        CORE(clCreateBuffer)(context, CL_MEM_ALLOC_HOST_PTR, transfer_bytes, nullptr, nullptr);
    const char* text = source;
    cl_program program = CORE(clCreateProgramWithSource)(context, 1, &text, nullptr, nullptr);
    check(CORE(clBuildProgram)(program, 0, nullptr, "", nullptr, nullptr));
    nothing_ = CORE(clCreateKernel)(program, "nothing", nullptr);
    accumulate_ = CORE(clCreateKernel)(program, "accumulate", nullptr);
    check(CORE(clSetKernelArg)(accumulate_, 0, sizeof total_, &total_));
  }

  // Fills in the rows one by one, so that a failure loses only the rest.
  void measure(Times& times) {
    auto keep = [next = times.begin()](double time) mutable {
      *next = std::min(*next, time);
      ++next;
    };
    keep(best_time(200, [&] {
      launch(nothing_, 1, nullptr);
      finish();
    }));
    keep(best_time(200, [&] { read_total(); }));
    keep(time_stream([&] {
      for (cl_uint term = 0; term < launches; ++term) {
        set_term(term);
        launch(accumulate_, items, &group);
      }
    }));

    std::vector<uint8_t> pageable(transfer_bytes);
    cl_int status = CL_SUCCESS;
    void* pinned = CORE(clEnqueueMapBuffer)(queue_, pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                            transfer_bytes, 0, nullptr, nullptr, &status);
    check(status);
    for (const std::span<uint8_t> host : {std::span(pageable).first(mebibyte), std::span(pageable),
                                          std::span(static_cast<uint8_t*>(pinned), transfer_bytes)})
      for (const double time : is_gpu_ ? time_transfers(host) : std::array{unmeasured, unmeasured})
        keep(time);

    cl_mutable_command_khr first = nullptr;
    cl_command_buffer_khr fixed = record(0, nullptr);
    keep(time_stream([&] { replay(fixed); }));
    cl_command_buffer_khr changing = record(CL_COMMAND_BUFFER_MUTABLE_KHR, &first);
    const auto update = EXTENSION(clUpdateMutableCommandsKHR);
    keep(time_stream([&] {
      ++first_term_;
      const cl_mutable_dispatch_arg_khr argument{1, sizeof first_term_, &first_term_};
      const cl_mutable_dispatch_config_khr config{first, 1, 0, 0, 1, &argument};
      const void* configs = &config;
      const cl_uint type = CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
      check(update(changing, 1, &type, &configs));
      replay(changing);
    }));
  }

private:
  void finish() const { check(CORE(clFinish)(queue_)); }

  void set_term(cl_uint term) const {
    check(CORE(clSetKernelArg)(accumulate_, 1, sizeof term, &term));
  }

  void launch(cl_kernel kernel, size_t size, const size_t* local) const {
    check(CORE(clEnqueueNDRangeKernel)(queue_, kernel, 1, nullptr, &size, local, 0, nullptr,
                                       nullptr));
  }

  cl_uint read_total() const {
    cl_uint value = 0;
    check(CORE(clEnqueueReadBuffer)(queue_, total_, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr));
    return value;
  }

  cl_command_buffer_khr record(cl_bitfield flags, cl_mutable_command_khr* first) const {
    const auto create = EXTENSION(clCreateCommandBufferKHR);
    if (create == nullptr)
      throw std::runtime_error("it has no command buffers");
    const std::array<cl_properties, 3> properties{CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0};
    cl_int status = CL_SUCCESS;
    cl_command_buffer_khr commands = create(1, &queue_, properties.data(), &status);
    check(status);
    const auto add = EXTENSION(clCommandNDRangeKernelKHR);
    for (cl_uint term = 0; term < launches; ++term) {
      set_term(term);
      check(add(commands, nullptr, nullptr, accumulate_, 1, nullptr, &items, &group, 0, nullptr,
                nullptr, term == 0 ? first : nullptr));
    }
    check(EXTENSION(clFinalizeCommandBufferKHR)(commands));
    return commands;
  }

  void replay(cl_command_buffer_khr commands) const {
    check(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
  }

  // A blocking write may return before its bytes have arrived, so the queue is finished too.
  std::array<double, 2> time_transfers(std::span<uint8_t> host) const {
    const auto mark = static_cast<uint8_t>(host.back() + host.size() / mebibyte);
    std::ranges::fill(host, mark);
    const double write = best_time(1, [&] {
      check(CORE(clEnqueueWriteBuffer)(queue_, large_, CL_TRUE, 0, host.size(), host.data(), 0,
                                       nullptr, nullptr));
      finish();
    });
    std::ranges::fill(host, 0);
    const double read = best_time(1, [&] {
      check(CORE(clEnqueueReadBuffer)(queue_, large_, CL_TRUE, 0, host.size(), host.data(), 0,
                                      nullptr, nullptr));
    });
    if (std::ranges::count(host, mark) != std::ssize(host))
      throw std::runtime_error("the bytes that were read are wrong");
    return {write, read};
  }

  // The result shows a launch that was lost, out of order or stale.
  template <class Body>
  double time_stream(const Body& enqueue_all) {
    cl_uint expected = read_total();
    std::vector<cl_uint> first_terms;
    const double time = best_time(1, [&] {
      enqueue_all();
      finish();
      first_terms.push_back(first_term_);
    });
    for (const cl_uint first : first_terms)
      for (cl_uint term = 0; term < launches; ++term)
        expected = 3 * expected + (term == 0 ? first : term);
    if (read_total() != expected)
      throw std::runtime_error("the result is wrong");
    return time;
  }

  bool is_gpu_;
  cl_platform_id platform_ = nullptr;
  void* const* table_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_mem total_ = nullptr;
  cl_mem large_ = nullptr;
  cl_mem pinned_ = nullptr;
  cl_kernel nothing_ = nullptr;
  cl_kernel accumulate_ = nullptr;
  cl_uint first_term_ = 0;
};

struct Contender {
  std::string name;
  std::string path;
  Times* times; // Shared with its processes.
};

void take_turn(const Contender& contender, cl_device_type type) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      Driver(contender.path, type).measure(*contender.times);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", contender.name, error.what());
    }
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status != 0)
    fmt::print(stderr, "{}: its process crashed\n", contender.name);
}

std::string cell(double value, const char* unit) {
  return std::isfinite(value) && value > 0 ? fmt::format("{:.2f}{}", value, unit) : "-";
}

} // namespace

int main(int argc, char** argv) {
  std::vector<Contender> contenders;
  cl_device_type type = CL_DEVICE_TYPE_CPU;
  for (const std::string word : std::span(argv, argc).subspan(1)) {
    if (word == "--gpu") {
      type = CL_DEVICE_TYPE_GPU;
      continue;
    }
    void* shared =
        mmap(nullptr, sizeof(Times), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const size_t equals = word.find('=');
    contenders.push_back({word.substr(0, equals), word.substr(equals + 1), new (shared) Times});
    contenders.back().times->fill(unmeasured);
  }
  if (contenders.empty()) {
    fmt::print(stderr, "Usage: latency [--gpu] NAME=ICD.so NAME=ICD.so...\n");
    return 2;
  }
  for (int round = 0; round < rounds; ++round)
    for (const Contender& contender : contenders)
      take_turn(contender, type);

  fmt::print("{:<20}", "");
  for (const Contender& contender : contenders)
    fmt::print("{:>14}", contender.name);
  fmt::print("{:>10}\n", "lead");
  for (size_t row = 0; row < row_names.size(); ++row) {
    if (!std::isfinite((*contenders.front().times)[row]))
      continue;
    fmt::print("{:<20}", row_names[row]);
    double best_rival = unmeasured;
    for (const Contender& contender : contenders) {
      fmt::print("{:>14}", cell((*contender.times)[row], " us"));
      if (&contender != &contenders.front())
        best_rival = std::min(best_rival, (*contender.times)[row]);
    }
    fmt::print("{:>10}\n", cell(best_rival / (*contenders.front().times)[row], "x"));
  }
}
