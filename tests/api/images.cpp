#include <cmath>
#include <random>

#include "fixture.h"
#include "tenon/cl_command_buffer.h"

namespace {

using Triple = std::array<size_t, 3>;

constexpr cl_image_format one_int{CL_R, CL_SIGNED_INT32};
constexpr Triple corner{0, 0, 0};

struct Images : Api {
  void SetUp() override {
    Api::SetUp();
    if (info<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE)
      GTEST_SKIP() << "the device has no images";
  }

  cl_mem new_image(const cl_image_desc& desc, const cl_image_format& format = one_int,
                   cl_mem_flags flags = 0, void* host = nullptr) {
    return own(clCreateImage(context, flags, &format, &desc, host, nullptr), clReleaseMemObject);
  }

  cl_int refusal(const cl_image_desc& desc, const cl_image_format& format = one_int,
                 cl_mem_flags flags = 0, void* host = nullptr) const {
    cl_int status = CL_SUCCESS;
    EXPECT_EQ(clCreateImage(context, flags, &format, &desc, host, &status), nullptr);
    return status;
  }

  cl_int fill(cl_mem image, const void* color, const Triple& origin, const Triple& region) const {
    return clEnqueueFillImage(queue, image, color, origin.data(), region.data(), 0, nullptr,
                              nullptr);
  }

  Ints pixels(cl_mem image, const Triple& region) const {
    Ints values(region[0] * region[1] * region[2]);
    EXPECT_OK(clEnqueueReadImage(queue, image, CL_TRUE, corner.data(), region.data(), 0, 0,
                                 values.data(), 0, nullptr, nullptr));
    return values;
  }

  // The bytes of a pixel of at most 8, as a little-endian number.
  template <class T>
  uint64_t encoded(const cl_image_format& format, const std::array<T, 4>& color) {
    cl_mem image = new_image({CL_MEM_OBJECT_IMAGE2D, 1, 1}, format);
    const Triple one{1, 1, 1};
    uint64_t bits = 0;
    EXPECT_OK(fill(image, color.data(), corner, one));
    EXPECT_OK(clEnqueueReadImage(queue, image, CL_TRUE, corner.data(), one.data(), 0, 0, &bits, 0,
                                 nullptr, nullptr));
    return bits;
  }
};

cl_image_desc made_from(cl_image_desc desc, cl_mem object) {
  desc.buffer = object;
  return desc;
}

// Calls `visit` with each pixel's place in the region and in an image of that size.
template <class Visit>
void for_each_pixel(const Triple& size, const Triple& origin, const Triple& region, Visit visit) {
  for (size_t z = 0; z < region[2]; ++z)
    for (size_t y = 0; y < region[1]; ++y)
      for (size_t x = 0; x < region[0]; ++x)
        visit(Triple{x, y, z},
              origin[0] + x + size[0] * (origin[1] + y + size[1] * (origin[2] + z)));
}

TEST_F(Images, TransfersOfEveryTypeAgreeWithAModel) {
  struct Shape {
    cl_image_desc desc;
    Triple size; // As regions count.
  };
  const std::vector<Shape> shapes{
      {{CL_MEM_OBJECT_IMAGE1D, 9}, {9, 1, 1}},
      {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 9, 0, 0, 5, 40, 80}, {9, 5, 1}},
      {{CL_MEM_OBJECT_IMAGE2D, 9, 7, 0, 0, 44}, {9, 7, 1}},
      {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 9, 7, 0, 5, 36, 360}, {9, 7, 5}},
      {{CL_MEM_OBJECT_IMAGE3D, 9, 7, 6}, {9, 7, 6}},
      {{CL_MEM_OBJECT_IMAGE3D, 9, 7, 6, 0, 48, 384}, {9, 7, 6}},
  };
  std::mt19937 random(7);
  for (const auto& [desc, size] : shapes) {
    Ints host(1000);
    cl_mem image = new_image(desc, one_int, CL_MEM_USE_HOST_PTR, host.data());
    // A copy pairs the sizes of any two types of image.
    cl_mem other = new_image({CL_MEM_OBJECT_IMAGE3D, 9, 7, 6});
    Ints model(size[0] * size[1] * size[2]);
    Ints numbers(model.size());
    std::iota(numbers.begin(), numbers.end(), 1000);
    cl_mem source = new_buffer(numbers);
    for (int round = 0; round < 60; ++round) {
      Triple origin{};
      Triple region = size;
      for (size_t d = 0; d < 3; ++d) {
        if (random() % 3 != 0) {
          origin[d] = random() % size[d];
          region[d] = 1 + random() % (size[d] - origin[d]);
        }
      }
      if (round % 3 == 0) {
        const std::array<cl_int, 4> color{round};
        ASSERT_OK(fill(image, color.data(), origin, region));
        for_each_pixel(size, origin, region, [&](auto, size_t at) { model[at] = round; });
      } else if (round % 3 == 1) {
        ASSERT_OK(clEnqueueCopyBufferToImage(queue, source, other, 0, corner.data(), region.data(),
                                             0, nullptr, nullptr));
        ASSERT_OK(clEnqueueCopyImage(queue, other, image, corner.data(), origin.data(),
                                     region.data(), 0, nullptr, nullptr));
        cl_int next = 1000;
        for_each_pixel(size, origin, region, [&](auto, size_t at) { model[at] = next++; });
      } else {
        size_t row = 0;
        size_t slice = 0;
        auto* mapped = static_cast<cl_int*>(
            clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin.data(),
                              region.data(), &row, &slice, 0, nullptr, nullptr, nullptr));
        ASSERT_TRUE(mapped >= host.data() && mapped < host.data() + host.size());
        row = desc.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? slice : row;
        for_each_pixel(size, origin, region, [&](const Triple& pixel, size_t at) {
          mapped[pixel[0] + (pixel[1] * row + pixel[2] * slice) / sizeof(cl_int)] += 5;
          model[at] += 5;
        });
        ASSERT_OK(clEnqueueUnmapMemObject(queue, image, mapped, 0, nullptr, nullptr));
      }
      ASSERT_EQ(pixels(image, size), model) << desc.image_type << " in round " << round;
    }
    ASSERT_OK(clEnqueueCopyImageToBuffer(queue, image, source, corner.data(), size.data(), 0, 0,
                                         nullptr, nullptr));
    EXPECT_EQ(read(source), model);
  }
}

TEST_F(Images, FillColoursAreRoundedSaturatedAndOrdered) {
  using Color = std::array<float, 4>;
  EXPECT_EQ(encoded({CL_RGBA, CL_UNORM_INT8}, Color{0.5F, -1, NAN, 2}), 0xFF000080U);
  EXPECT_EQ(encoded({CL_ARGB, CL_SNORM_INT8}, Color{-2, 1, 0, -0.25F}), 0x007F81E0U);
  EXPECT_EQ(encoded({CL_sBGRA, CL_UNORM_INT8}, Color{0.5F, 0.001F, 1, 0.5F}), 0x80BC03FFU);
  EXPECT_EQ(encoded({CL_RA, CL_HALF_FLOAT}, Color{1, 0, 0, -2}), 0xC0003C00U);
  EXPECT_EQ(encoded({CL_DEPTH, CL_UNORM_INT16}, Color{0.25F}), 0x4000U);
  EXPECT_EQ(encoded({CL_RGB, CL_UNORM_SHORT_565}, Color{1, 0, 0.5F}), 0xF810U);
  EXPECT_EQ(encoded({CL_RGBA, CL_UNORM_INT_101010_2}, Color{1, 0, 0, 1}), 0xFFC00003U);
  EXPECT_EQ(encoded({CL_RG, CL_SIGNED_INT16}, std::array{-70000, 70000, 0, 0}), 0x7FFF8000U);
  EXPECT_EQ(encoded({CL_A, CL_UNSIGNED_INT8}, std::array{0U, 0U, 0U, 300U}), 0xFFU);
}

TEST_F(Images, ViewsShareTheBytesAndInheritTheFlags) {
  cl_mem buffer = new_buffer(Ints(64), CL_MEM_READ_ONLY);
  cl_mem part = new_sub_buffer(buffer, 128, 24);
  cl_mem image =
      new_image(made_from({CL_MEM_OBJECT_IMAGE2D, 2, 2, 0, 0, 12}, part), {CL_RGBA, CL_UNORM_INT8});
  cl_mem srgb =
      new_image(made_from({CL_MEM_OBJECT_IMAGE2D, 2, 2}, image), {CL_sRGBA, CL_UNORM_INT8});
  const std::array<float, 4> color{0.5F};
  ASSERT_OK(fill(srgb, color.data(), {1, 0, 0}, {1, 2, 1}));
  EXPECT_EQ(read(part), (Ints{0, 0xBC, 0, 0, 0xBC, 0}));
  EXPECT_EQ(info<size_t>(clGetImageInfo, srgb, CL_IMAGE_ROW_PITCH), 12U);
  EXPECT_EQ(info<cl_mem>(clGetImageInfo, image, CL_IMAGE_BUFFER), part);
  EXPECT_NE(info<cl_mem_flags>(clGetMemObjectInfo, srgb, CL_MEM_FLAGS) & CL_MEM_READ_ONLY, 0U);
  EXPECT_EQ(refusal(made_from({CL_MEM_OBJECT_IMAGE2D, 2, 2}, image), {CL_BGRA, CL_UNORM_INT8}),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(refusal(made_from({CL_MEM_OBJECT_IMAGE1D_BUFFER, 7}, part)), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(refusal(made_from({CL_MEM_OBJECT_IMAGE1D_BUFFER, 6}, part), one_int, CL_MEM_WRITE_ONLY),
            CL_INVALID_VALUE);
}

TEST_F(Images, RefusalsHaveTheSpecsCodeAndAReason) {
  cl_int word = 0;
  EXPECT_EQ(refusal({CL_MEM_OBJECT_IMAGE2D, 4, 0}), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(refusal({CL_MEM_OBJECT_BUFFER, 4}), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(refusal({CL_MEM_OBJECT_IMAGE1D, 4}, {CL_R, 0}), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(refusal({CL_MEM_OBJECT_IMAGE1D, 4}, {CL_DEPTH, CL_FLOAT}),
            CL_IMAGE_FORMAT_NOT_SUPPORTED);
  const auto with_pitch = [&](size_t pitch) {
    return refusal({CL_MEM_OBJECT_IMAGE2D, 4, 4, 0, 0, pitch}, one_int, CL_MEM_USE_HOST_PTR, &word);
  };
  EXPECT_EQ(with_pitch(18), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(with_pitch(size_t{1} << 62), CL_INVALID_IMAGE_SIZE);
  expect_told({"height must be 1 to", "row pitch 18"});

  cl_mem image = new_image({CL_MEM_OBJECT_IMAGE2D, 4, 4});
  const std::array<cl_int, 4> color{};
  EXPECT_EQ(fill(image, color.data(), {SIZE_MAX, 0, 0}, {2, 1, 1}), CL_INVALID_VALUE);
  EXPECT_EQ(fill(image, color.data(), {0, 0, 1}, {1, 1, 1}), CL_INVALID_VALUE);
  expect_told({"an image of 4 x 4 x 1"});
  EXPECT_EQ(fill(new_buffer({0}), color.data(), corner, {1, 1, 1}), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, &word, 0, nullptr, nullptr),
            CL_INVALID_MEM_OBJECT);
  const Triple two{2, 2, 1};
  const Triple next{1, 1, 0};
  const auto copy_to = [&](cl_mem target) {
    return clEnqueueCopyImage(queue, image, target, corner.data(), next.data(), two.data(), 0,
                              nullptr, nullptr);
  };
  EXPECT_EQ(copy_to(image), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(copy_to(new_image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, {CL_R, CL_FLOAT})),
            CL_IMAGE_FORMAT_MISMATCH);
}

TEST_F(Images, ALaunchUsesTheFormatAndSamplerThatItIsGiven) {
  cl_kernel kernel = new_kernel(R"(
      kernel void k(global int *out, read_only image1d_array_t in, sampler_t sampler) {
        int x = get_global_id(0);
        out[x] = read_imagei(in, sampler, (int2)(x, 1)).x;
      })");
  const auto new_sampler = [&](cl_addressing_mode mode) {
    return own(clCreateSampler(context, CL_FALSE, mode, CL_FILTER_NEAREST, nullptr),
               clReleaseSampler);
  };
  Ints words{1, 2, -1, 3, 0x50004};
  cl_mem wide = new_image({CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 0, 0, 2, 12}, one_int,
                          CL_MEM_COPY_HOST_PTR, words.data());
  cl_mem narrow = new_image({CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 0, 0, 2, 16}, {CL_R, CL_SIGNED_INT16},
                            CL_MEM_COPY_HOST_PTR, words.data());
  cl_mem out = new_buffer(Ints(3));
  const auto result = [&](cl_mem image, cl_addressing_mode mode) {
    set(kernel, out, image, new_sampler(mode));
    EXPECT_OK(launch(kernel, 3));
    return read(out);
  };
  EXPECT_EQ(result(wide, CL_ADDRESS_CLAMP), (Ints{3, 0x50004, 0}));
  EXPECT_EQ(result(narrow, CL_ADDRESS_CLAMP), (Ints{4, 5, 0}));
  EXPECT_EQ(result(narrow, CL_ADDRESS_CLAMP_TO_EDGE), (Ints{4, 5, 5}));

  cl_mem flat = new_image({CL_MEM_OBJECT_IMAGE2D, 2, 2});
  cl_mem unreadable =
      new_image({CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 0, 0, 2}, one_int, CL_MEM_WRITE_ONLY);
  EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof flat, &flat), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clSetKernelArg(kernel, 1, sizeof flat, &flat), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clSetKernelArg(kernel, 1, sizeof flat, &unreadable), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(kernel, 2, sizeof flat, &flat), CL_INVALID_SAMPLER);
  expect_told({"not an image", "a 1D image array", "CL_MEM_WRITE_ONLY", "cl_sampler"});
  EXPECT_EQ(info<cl_uint>(clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ACCESS_QUALIFIER),
            cl_uint{CL_KERNEL_ARG_ACCESS_READ_ONLY});
}

TEST_F(Images, CommandBuffersFillAndCopyThem) {
  cl_mem first = new_image({CL_MEM_OBJECT_IMAGE2D, 2, 2});
  cl_mem second = new_image({CL_MEM_OBJECT_IMAGE2D, 2, 2});
  cl_mem buffer = new_buffer({1, 2, 3, 4});
  const Triple all{2, 2, 1};
  const Triple column{1, 2, 1};
  const std::array<cl_int, 4> nine{9};
  auto* commands = own(EXTENSION(clCreateCommandBufferKHR)(1, &queue, nullptr, nullptr),
                       EXTENSION(clReleaseCommandBufferKHR));
  const auto record = [&](auto function, auto... arguments) {
    EXPECT_OK(function(commands, nullptr, nullptr, arguments..., 0, nullptr, nullptr, nullptr));
  };
  record(EXTENSION(clCommandCopyBufferToImageKHR), buffer, first, 0, corner.data(), all.data());
  record(EXTENSION(clCommandFillImageKHR), first, nine.data(), corner.data(), column.data());
  record(EXTENSION(clCommandCopyImageKHR), first, second, corner.data(), corner.data(), all.data());
  record(EXTENSION(clCommandCopyImageToBufferKHR), second, buffer, corner.data(), all.data(), 0);
  ASSERT_OK(EXTENSION(clFinalizeCommandBufferKHR)(commands));
  ASSERT_OK(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
  EXPECT_EQ(read(buffer), (Ints{9, 2, 9, 4}));
}

} // namespace
