#include "fixture.h"
#include "formats/program_binary.h"

namespace {

using tenon::Bytes;

struct Programs : Api {
  Bytes binary_of(cl_program program) const {
    Bytes bytes(info<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    uint8_t* place = bytes.data();
    EXPECT_OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, &place, nullptr));
    return bytes;
  }

  Bytes step_binary() {
    return binary_of(info<cl_program>(clGetKernelInfo, new_kernel(step_source), CL_KERNEL_PROGRAM));
  }

  cl_program load(const Bytes& bytes, cl_int expected = CL_SUCCESS) {
    const size_t size = bytes.size();
    const uint8_t* data = bytes.data();
    std::array<cl_int, 2> codes{1, 1};
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &size, &data, &codes[0], &codes[1]);
    EXPECT_EQ(codes, (std::array{expected, expected})) << size << " bytes";
    return program != nullptr ? own(program, clReleaseProgram) : nullptr;
  }

  void expect_step_runs(const Bytes& binary) {
    cl_program program = load(binary);
    ASSERT_OK(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    cl_kernel kernel = only_kernel(program);
    cl_mem buffer = new_buffer({1, 2, 3});
    set(kernel, buffer, 10);
    ASSERT_OK(launch(kernel, 3));
    EXPECT_EQ(read(buffer), (Ints{13, 16, 19}));
  }

  std::string log_of(cl_program program) const {
    return info<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  }
};

TEST_F(Programs, AFailedBuildHasALogAndCanBeRepeated) {
  cl_program program = new_program("kernel void k(global int *x) {\n  *x = VALUE;\n}");
  int calls = 0;
  const auto count = [](cl_program, void* data) { ++*static_cast<int*>(data); };
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, nullptr, count, &calls), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_NE(log_of(program).find("*x = VALUE;"), std::string::npos);
  expect_told({"clBuildProgram", "program.cl:2:8"});
  cl_int status = CL_SUCCESS;
  EXPECT_EQ(clCreateKernel(program, "k", &status), nullptr);
  EXPECT_EQ(status, CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "-no-such", nullptr, nullptr),
            CL_INVALID_BUILD_OPTIONS);

  ASSERT_OK(clBuildProgram(program, 1, &device, "-DVALUE=1", count, &calls));
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(info<std::string>(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "k");
  only_kernel(program);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_INVALID_OPERATION);
}

TEST_F(Programs, CompileAndLinkThroughBinaries) {
  cl_program header = new_program("int twice(int x);");
  const char* name = "lib/twice.h";
  const auto compiled = [&](const char* source) {
    cl_program program = new_program(source);
    EXPECT_OK(clCompileProgram(program, 0, nullptr, "", 1, &header, &name, nullptr, nullptr));
    return load(binary_of(program));
  };
  const auto link = [&](const char* options, std::vector<cl_program> inputs, cl_int expected) {
    cl_int status = 1;
    cl_program program = clLinkProgram(context, 0, nullptr, options, inputs.size(), inputs.data(),
                                       nullptr, nullptr, &status);
    EXPECT_EQ(status, expected);
    return own(program, clReleaseProgram);
  };
  cl_program user =
      compiled("#include \"lib/twice.h\"\nkernel void k(global int *x) { *x = twice(*x); }");
  EXPECT_NE(log_of(link("", {user}, CL_LINK_PROGRAM_FAILURE)).find("twice"), std::string::npos);
  cl_program library = load(binary_of(
      link("-create-library", {compiled("int twice(int x) { return 2 * x; }")}, CL_SUCCESS)));
  EXPECT_EQ(info<cl_uint>(clGetProgramBuildInfo, library, device, CL_PROGRAM_BINARY_TYPE),
            cl_uint{CL_PROGRAM_BINARY_TYPE_LIBRARY});

  cl_kernel kernel = only_kernel(link("", {user, library}, CL_SUCCESS));
  cl_mem buffer = new_buffer({21});
  set(kernel, buffer);
  ASSERT_OK(clEnqueueTask(queue, kernel, 0, nullptr, nullptr));
  EXPECT_EQ(read(buffer), Ints{42});
}

TEST_F(Programs, EveryPrefixAndEveryChangedByteIsRefused) {
  const Bytes whole = step_binary();
  expect_step_runs(whole);
  load({}, CL_INVALID_VALUE);
  for (size_t size = 1; size < whole.size(); ++size)
    load({whole.begin(), whole.begin() + size}, CL_INVALID_BINARY);
  expect_told({"cut short"});
  for (size_t place = 0; place < whole.size(); ++place) {
    Bytes altered = whole;
    altered[place] ^= 1 << place % 8;
    load(altered, CL_INVALID_BINARY);
  }
  expect_told({"checksum", "not a program binary"});
}

TEST_F(Programs, ABinaryFromElsewhereIsCompiledAgain) {
  auto binary = tenon::formats::decode_binary(step_binary());
  ASSERT_EQ(binary.images.size(), 1U);
  for (auto& segment : binary.images[0].image.segments)
    std::ranges::fill(segment.bytes, 0xcc); // Running it would trap.
  auto other_cpu = binary;
  other_cpu.images[0].needs.emplace_back("future-vectors");
  expect_step_runs(encode_binary(other_cpu));
  binary.compiler = "another build";
  expect_step_runs(encode_binary(binary));

  binary.features.extensions.emplace_back("cl_khr_future");
  load(encode_binary(binary), CL_INVALID_BINARY);
  expect_told({"cl_khr_future"});
}

} // namespace
