#include "fixture.h"
#include "tenon/cl_tenon.h"

namespace {

using Extensions = Api;

constexpr const char* particle_source = R"(
    typedef struct { char tag; int3 position; int mass; } Particle;
    kernel void k(global int *out, Particle one, global const Particle *many) {
      Particle p = get_global_id(0) == 0 ? one : many[get_global_id(0) - 1];
      out[get_global_id(0)] = 1000 * p.tag + 100 * p.position.x + 10 * p.position.z + p.mass;
    })";

struct Particle {
  char tag;
  std::array<cl_int, 3> position;
  cl_int mass;
};

TEST_F(Extensions, StructsInTheHostsLayout) {
  cl_kernel kernel = new_kernel(particle_source);
  const std::array<Particle, 2> many{{{5, {6, 0, 7}, 8}, {9, {8, 0, 7}, 6}}};
  const auto convert = EXTENSION(clConvertLayoutTENON);
  size_t size = 0;
  ASSERT_OK(convert(kernel, 2, CL_LAYOUT_X86_64_TENON, sizeof many, &many, CL_LAYOUT_OPENCL_TENON,
                    0, nullptr, &size));
  ASSERT_EQ(size, 96U);
  Ints converted(24);
  EXPECT_EQ(convert(kernel, 2, CL_LAYOUT_X86_64_TENON, 39, &many, CL_LAYOUT_OPENCL_TENON, size,
                    converted.data(), nullptr),
            CL_INVALID_ARG_SIZE);
  ASSERT_OK(convert(kernel, 2, CL_LAYOUT_X86_64_TENON, sizeof many, &many, CL_LAYOUT_OPENCL_TENON,
                    size, converted.data(), nullptr));

  cl_mem out = new_buffer(Ints(3));
  cl_mem particles = new_buffer(converted);
  const Particle one{1, {2, 0, 3}, 4};
  const auto set_in_layout = EXTENSION(clSetKernelArgInLayoutTENON);
  set(kernel, out);
  EXPECT_EQ(set_in_layout(kernel, 1, CL_LAYOUT_PACKED_TENON, sizeof one, &one),
            CL_INVALID_ARG_SIZE);
  EXPECT_EQ(set_in_layout(kernel, 1, 99, sizeof one, &one), CL_INVALID_VALUE);
  ASSERT_OK(set_in_layout(kernel, 1, CL_LAYOUT_X86_64_TENON, sizeof one, &one));
  ASSERT_OK(clSetKernelArg(kernel, 2, sizeof particles, &particles));
  ASSERT_OK(launch(kernel, 3));
  EXPECT_EQ(read(out), (Ints{1234, 5678, 9876}));
}

TEST_F(Extensions, BufferShapes) {
  cl_kernel kernel = new_kernel(R"(
      kernel void k(global int *out, global const short *p) {
        out[0] = tenon_dim_x(p), out[1] = tenon_dim_y(p), out[2] = tenon_dim_z(p);
        out[3] = tenon_element_size(p), out[4] = tenon_byte_size(p);
      })");
  cl_mem out = new_buffer(Ints(5));
  cl_mem data = new_buffer(Ints(30));
  set(kernel, out, data);
  const auto seen = [&] { return launch(kernel, 1) == CL_SUCCESS ? read(out) : Ints(); };
  const auto set_shape = EXTENSION(clSetBufferShapeTENON);
  const std::array<size_t, 3> shape{5, 3, 2};
  EXPECT_EQ(seen(), (Ints{60, 1, 1, 2, 120}));
  EXPECT_EQ(set_shape(data, 8, 3, shape.data()), CL_INVALID_BUFFER_SIZE);
  ASSERT_OK(set_shape(data, 4, 3, shape.data()));
  EXPECT_EQ(seen(), (Ints{5, 3, 2, 4, 120}));
  ASSERT_OK(set_shape(data, 0, 0, nullptr));
  EXPECT_EQ(seen(), (Ints{60, 1, 1, 2, 120}));
}

TEST_F(Extensions, VariablesLastFromLaunchToLaunch) {
  cl_kernel kernel = new_kernel(R"(
      global int counts[2] = {5, 10};
      global int *global cursor = &counts[1];
      kernel void k(global int *out) { *cursor += counts[0]; *out = counts[1]; })",
                                "-cl-std=CL3.0");
  cl_mem out = new_buffer({0});
  set(kernel, out);
  ASSERT_OK(launch(kernel, 1));
  ASSERT_OK(launch(kernel, 1));
  EXPECT_EQ(read(out), Ints{20});
}

TEST_F(Extensions, NamedAllocations) {
  cl_kernel kernel = new_kernel(R"(
      extern global int table[];
      kernel void k(global int *out) { *out = table[tenon_dim_x(table) - 1]; })",
                                "-cl-std=CL3.0");
  const auto program = info<cl_program>(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  const auto bind = EXTENSION(clBindNamedAllocationTENON);
  cl_mem out = new_buffer({0});
  set(kernel, out);
  EXPECT_EQ(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
  expect_told({"'table'"});
  EXPECT_EQ(bind(program, "tabel", out), CL_INVALID_VALUE);
  for (const Ints& table : {Ints{1, 2, 3}, Ints{7}}) {
    ASSERT_OK(bind(program, "table", new_buffer(table)));
    ASSERT_OK(launch(kernel, 1));
    EXPECT_EQ(read(out), Ints{table.back()});
  }
  ASSERT_OK(bind(program, "table", nullptr));
  EXPECT_EQ(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
}

} // namespace
