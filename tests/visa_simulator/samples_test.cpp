// Code from Intel's compiler must give what its OpenCL source gives on the CPU device.
#include <cmath>
#include <fstream>
#include <random>

#include "../api/fixture.h"
#include "formats/visa/format.h"
#include "simulate.h"

namespace tenon::simulation {
namespace {

using Kind = abi::VisaInput::Kind;
using devices::visa::load;

struct Sample {
  runtime::Range range;
  std::vector<Argument> arguments;
  uint32_t enqueued_size_offset = 0;
  uint32_t global_size_offset = 0; // 0 if it has none.
  uint32_t local_bytes = 0;
  int64_t ulps = 0; // By which the floats of the first argument may differ.
};

// Groups end in a partly filled thread, and the range has an offset.
constexpr size_t items = 1000;
constexpr size_t room = items + 64;
const runtime::Range line{1, {24, 0, 0}, {items, 1, 1}, abi::Extent{40, 1, 1}};

template <class T, class Make>
Argument buffer(uint32_t offset, size_t count, Make make) {
  Bytes bytes(count * sizeof(T));
  for (size_t index = 0; index < count; ++index)
    devices::visa::store<T>(&bytes[index * sizeof(T)], make());
  return {abi::ArgumentKind::Buffer, bytes, offset};
}

template <class T>
Argument value(uint32_t offset, T number) {
  return {abi::ArgumentKind::Value, buffer<T>(0, 1, [&] { return number; }).bytes, offset};
}

// fmath rounds sums of native functions, whose accuracy is the device's own, and then a quotient.
// The result is only defined where neither lies near a whole number.
bool is_safe_for_fmath(double x) {
  const auto is_clear = [](double r) { return std::abs(r - std::round(r)) > 0.05; };
  const double r = std::sqrt(x) + 1 / std::sqrt(x) + 1 / x + std::sin(x) * std::cos(x) +
                   std::exp2(x) - std::log2(x);
  return is_clear(r) && is_clear((std::floor(r) * std::ceil(x) + std::rint(x) + std::trunc(r)) / x);
}

Sample make_sample(const std::string& name, uint32_t round) {
  std::mt19937_64 random(round);
  const auto any = [&] { return random(); };
  const auto any_size = [&] { return static_cast<int32_t>(random()) >> random() % 32; };
  const auto small = [&] { return random() % 40; };
  // With so few digits, it does not matter whether a product and a sum are fused.
  const auto eighths = [&] { return static_cast<double>(random() % 2000) / 8 - 125; };
  const auto safe = [&] {
    float x = 0;
    do
      x = std::uniform_real_distribution<float>(0.05F, 13)(random);
    while (!is_safe_for_fmath(x));
    return x;
  };
  if (name == "atomics") // With several groups, the last bin would depend on their order.
    return {{1, {8, 0, 0}, {200, 1, 1}, abi::Extent{200, 1, 1}},
            {buffer<uint32_t>(168, 257, [&] { return round % 2 * small(); }),
             buffer<uint8_t>(176, 208, [&] { return 216 + small(); }),
             {abi::ArgumentKind::Local, Bytes(4), 160}},
            192};
  if (name == "collatz")
    return {line,
            {buffer<uint32_t>(160, room, any), buffer<uint32_t>(168, room, any),
             buffer<uint32_t>(176, room, any_size), value<uint32_t>(184, 901 + round)},
            192};
  if (name == "fmath") // Each device's division may be 2.5 ulp off.
    return {line,
            {buffer<float>(160, room, eighths), buffer<int32_t>(168, room, any),
             buffer<float>(176, room, safe)},
            192,
            0,
            0,
            5};
  if (name == "intops")
    return {line,
            {buffer<int32_t>(160, room, any), buffer<int32_t>(168, room, any_size),
             value<int32_t>(176, std::array{7, -123456, 0, 1 << 30}[round % 4])},
            180};
  if (name == "privmem")
    return {line,
            {buffer<int32_t>(160, room, any), buffer<uint32_t>(168, room, any),
             value<uint32_t>(176, 11 * round)},
            192};
  if (name == "reduce")
    return {{1, {64, 0, 0}, {640, 1, 1}, abi::Extent{64, 1, 1}},
            {buffer<int32_t>(160, 10, any), buffer<int32_t>(168, 704, any)},
            176,
            0,
            256};
  if (name == "saxpy")
    return {line,
            {buffer<float>(160, room, eighths), buffer<float>(168, room, eighths),
             value<float>(176, eighths())},
            180};
  return {{2, {0, 2, 0}, {30, 20, 1}, abi::Extent{10, 4, 1}},
          {buffer<int64_t>(160, 660, any), buffer<double>(168, 660, eighths),
           buffer<float>(176, 4 * 660, eighths), buffer<int16_t>(184, 660, any),
           value<int64_t>(192, any())},
          212,
          200};
}

std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class IntelSample : public Api, public testing::WithParamInterface<std::string> {
public:
  void run_on_cpu(cl_kernel kernel, const runtime::Range& range, std::vector<Argument>& arguments) {
    std::vector<cl_mem> buffers(arguments.size());
    for (cl_uint index = 0; index < arguments.size(); ++index) {
      auto& [kind, bytes, offset] = arguments[index];
      if (kind == abi::ArgumentKind::Buffer) {
        buffers[index] =
            own(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), nullptr),
                clReleaseMemObject);
        ASSERT_OK(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[index]));
      } else {
        ASSERT_OK(clSetKernelArg(kernel, index, bytes.size(),
                                 kind == abi::ArgumentKind::Value ? bytes.data() : nullptr));
      }
    }
    ASSERT_OK(clEnqueueNDRangeKernel(queue, kernel, range.dimensions, range.offset.data(),
                                     range.size.data(), range.group->data(), 0, nullptr, nullptr));
    for (size_t index = 0; index < arguments.size(); ++index)
      if (Bytes& bytes = arguments[index].bytes; buffers[index] != nullptr)
        ASSERT_OK(clEnqueueReadBuffer(queue, buffers[index], CL_TRUE, 0, bytes.size(), bytes.data(),
                                      0, nullptr, nullptr));
  }

  void SetUp() override {
    setenv("TENON_DEVICES", "cpu", 1);
    Api::SetUp();
  }
};

TEST_P(IntelSample, GivesTheResultsOfItsSource) {
  const std::filesystem::path folder = VISA_SAMPLES;
  if (!exists(folder))
    GTEST_SKIP() << "the samples from Intel's compiler are not in " << folder;
  const std::string name = std::filesystem::path(GetParam()).filename();
  const std::string binary = contents(folder / (GetParam() + ".isa"));
  const isa::Kernel code = isa::read_binary(bytes_of(binary)).kernels.at(0);
  cl_kernel kernel = new_kernel(contents(folder / (name + ".cl")).c_str());

  for (uint32_t round = 0; round < 4; ++round) {
    Sample sample = make_sample(name, round);
    std::vector<Argument> expected = sample.arguments;
    run_on_cpu(kernel, sample.range, expected);
    ASSERT_NE(expected[0].bytes, sample.arguments[0].bytes);

    abi::VisaLaunch contract{.inputs = {{Kind::EnqueuedLocalSize, sample.enqueued_size_offset, 12}},
                             .local_bytes = sample.local_bytes,
                             .has_barrier = true};
    if (sample.global_size_offset != 0)
      contract.inputs.push_back({Kind::GlobalSize, sample.global_size_offset, 12});
    simulate(code, contract, sample.range, sample.arguments, GetParam().starts_with("skl"));

    for (size_t index = 0; index < expected.size(); ++index)
      for (size_t at = 0; at < expected[index].bytes.size(); at += 4)
        ASSERT_NEAR(load<uint32_t>(&sample.arguments[index].bytes[at]),
                    load<uint32_t>(&expected[index].bytes[at]), index == 0 ? sample.ulps : 0)
            << "round " << round << ", argument " << index << ", byte " << at;
  }
}

INSTANTIATE_TEST_SUITE_P(Skl, IntelSample,
                         testing::Values("skl-a64/atomics", "skl-a64/collatz", "skl-a64/fmath",
                                         "skl-a64/intops", "skl-a64/privmem", "skl-a64/reduce",
                                         "skl-a64/saxpy", "skl-a64/wide"));
INSTANTIATE_TEST_SUITE_P(Tgllp, IntelSample,
                         testing::Values("tgllp-bti/atomics", "tgllp-bti/collatz",
                                         "tgllp-bti/fmath", "tgllp-bti/intops", "tgllp-bti/privmem",
                                         "tgllp-bti/reduce", "tgllp-bti/saxpy"));

} // namespace
} // namespace tenon::simulation
