#include <random>

#include "fixture.h"

namespace {

using Buffers = Api;
using Triple = std::array<size_t, 3>;

TEST_F(Buffers, RefusalsHaveTheSpecsCodeAndAReason) {
  const auto create = [&](cl_mem_flags flags, size_t size, void* host) {
    cl_int status = CL_SUCCESS;
    EXPECT_EQ(clCreateBuffer(context, flags, size, host, &status), nullptr);
    return status;
  };
  cl_int word = 0;
  EXPECT_EQ(create(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(create(0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(0, SIZE_MAX, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(0, 4, &word), CL_INVALID_HOST_PTR);
  expect_told({"clCreateBuffer", "contradict", "host pointer"});

  cl_mem buffer = new_buffer(Ints(64), CL_MEM_HOST_READ_ONLY);
  EXPECT_EQ(
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, SIZE_MAX - 1, 4, &word, 0, nullptr, nullptr),
      CL_INVALID_VALUE);
  expect_told({"a buffer of 256 bytes"});
  EXPECT_EQ(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &word, 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, buffer, new_sub_buffer(buffer, 128, 8), 124, 0, 8, 0,
                                nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueFillBuffer(queue, buffer, &word, 3, 0, 12, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueUnmapMemObject(queue, buffer, &word, 0, nullptr, nullptr), CL_INVALID_VALUE);

  cl_context other =
      own(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), clReleaseContext);
  cl_mem foreign = own(clCreateBuffer(other, 0, 4, nullptr, nullptr), clReleaseMemObject);
  EXPECT_EQ(clEnqueueReadBuffer(queue, foreign, CL_TRUE, 0, 4, &word, 0, nullptr, nullptr),
            CL_INVALID_CONTEXT);
}

// Large enough for huge pages and several threads, with ends that are aligned to nothing.
TEST_F(Buffers, LargeFillsAndCopies) {
  for (const size_t count : {900'001, 5'000'001}) { // The second bypasses the cache.
    Ints model(count);
    std::iota(model.begin(), model.end(), 0);
    cl_mem from = new_buffer(model);
    cl_mem to = new_buffer(Ints(count, -1));
    const Ints pattern{7, 8};
    const size_t filled = count - 1003;
    ASSERT_OK(
        clEnqueueFillBuffer(queue, from, pattern.data(), 8, 24, 4 * filled, 0, nullptr, nullptr));
    for (size_t i = 0; i < filled; ++i)
      model[6 + i] = pattern[i % 2];
    ASSERT_OK(clEnqueueCopyBuffer(queue, from, to, 0, 4, 4 * (count - 1), 0, nullptr, nullptr));
    model.insert(model.begin(), -1);
    model.pop_back();
    EXPECT_TRUE(read(to) == model);
  }
}

TEST_F(Buffers, RandomRectanglesWithinOneBuffer) {
  Ints model(2048);
  std::iota(model.begin(), model.end(), 0);
  cl_mem buffer = new_buffer(model);
  std::mt19937 random(1);
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 300; ++round) {
    const Triple size{1 + random() % 6, 1 + random() % 4, 1 + random() % 3};
    const size_t row = size[0] + random() % 6;
    const size_t slice = row * (size[1] + random() % 3);
    const auto cells = [&](const Triple& origin) {
      std::vector<size_t> places;
      places.reserve(size[0] * size[1] * size[2]);
      for (size_t i = 0; i < size[0] * size[1] * size[2]; ++i)
        places.push_back(origin[0] + i % size[0] + (origin[1] + i / size[0] % size[1]) * row +
                         (origin[2] + i / size[0] / size[1]) * slice);
      return places;
    };
    const auto in_bytes = [](Triple triple) { return Triple{4 * triple[0], triple[1], triple[2]}; };
    const Triple from{random() % 8, random() % 4, random() % 3};
    const Triple to{random() % 8, random() % 4, random() % 3};
    const auto sources = cells(from);
    const auto targets = cells(to);
    const bool overlaps = std::ranges::find_first_of(sources, targets) != sources.end();
    ++outcomes[overlaps ? 1 : 0];
    ASSERT_EQ(clEnqueueCopyBufferRect(queue, buffer, buffer, in_bytes(from).data(),
                                      in_bytes(to).data(), in_bytes(size).data(), 4 * row,
                                      4 * slice, 4 * row, 4 * slice, 0, nullptr, nullptr),
              overlaps ? CL_MEM_COPY_OVERLAP : CL_SUCCESS);
    for (size_t i = 0; !overlaps && i < sources.size(); ++i)
      model[targets[i]] = model[sources[i]];
  }
  EXPECT_EQ(read(buffer), model);
  EXPECT_GT(std::min(outcomes[0], outcomes[1]), 30);
}

TEST_F(Buffers, HostRectangles) {
  cl_mem buffer = new_buffer(Ints(9));
  const Ints block{1, 2, 3, 4};
  const Triple zero{};
  const Triple corner{4, 1, 0};
  const Triple size{8, 2, 1};
  ASSERT_OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, corner.data(), zero.data(),
                                     size.data(), 12, 0, 0, 0, block.data(), 0, nullptr, nullptr));
  EXPECT_EQ(read(buffer), (Ints{0, 0, 0, 0, 1, 2, 0, 3, 4}));
  Ints host(6, 9);
  ASSERT_OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, corner.data(), zero.data(), size.data(),
                                    12, 0, 12, 0, host.data(), 0, nullptr, nullptr));
  EXPECT_EQ(host, (Ints{1, 2, 9, 3, 4, 9}));
}

TEST_F(Buffers, MappingAHostPointerGivesThatPointer) {
  Ints host(64, 5);
  cl_mem buffer = own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256, host.data(), nullptr),
                      clReleaseMemObject);
  cl_mem part = new_sub_buffer(buffer, 128, 16);
  void* mapped =
      clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_WRITE, 4, 4, 0, nullptr, nullptr, nullptr);
  ASSERT_EQ(mapped, &host[33]);
  EXPECT_EQ(info<cl_uint>(clGetMemObjectInfo, part, CL_MEM_MAP_COUNT), 1U);
  host[33] = 6;
  ASSERT_OK(clEnqueueUnmapMemObject(queue, part, mapped, 0, nullptr, nullptr));
  EXPECT_EQ(read(part), (Ints{5, 6, 5, 5}));
}

TEST_F(Buffers, ACommandKeepsItsBufferUntilItHasRun) {
  static std::string order;
  order.clear();
  cl_mem buffer = clCreateBuffer(context, 0, 4, nullptr, nullptr);
  ASSERT_OK(clSetMemObjectDestructorCallback(buffer, [](cl_mem, void*) { order += "a"; }, nullptr));
  ASSERT_OK(clSetMemObjectDestructorCallback(buffer, [](cl_mem, void*) { order += "b"; }, nullptr));
  cl_event gate = new_user_event();
  ASSERT_OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 4, 1, &gate, nullptr));
  ASSERT_OK(clReleaseMemObject(buffer));
  EXPECT_EQ(order, "");
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  ASSERT_OK(clFinish(queue));
  EXPECT_EQ(order, "ba");
}

} // namespace
