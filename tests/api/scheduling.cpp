// The parts that decide who runs which work-items, on their own.
#include <random>
#include <thread>

#include <gtest/gtest.h>

#include "abi/cpu_entry.h"
#include "devices/cpu/groups.h"
#include "runtime/thread_pool.h"

namespace tenon {
namespace {

using devices::cpu::choose_group;
using devices::cpu::choose_tile;

TEST(Groups, AnyRangeGetsALegalSize) {
  std::mt19937 random(2);
  for (int round = 0; round < 20'000; ++round) {
    abi::Extent range{1, 1, 1};
    for (uint64_t& size : std::span(range).first(1 + random() % 3))
      size = (1 + random() % (2U << random() % 12)) << random() % 8;
    const uint32_t threads = 1U << random() % 8;
    const abi::Extent group = choose_group(range, threads, 8192);
    const abi::Extent tile = choose_tile(range, {.width = 1U << random() % 8}, threads);
    for (size_t d = 0; d < 3; ++d) {
      ASSERT_EQ(range[d] % group[d], 0U);
      ASSERT_TRUE(tile[d] >= 1 && tile[d] <= range[d]);
    }
    ASSERT_LE(group[0] * group[1] * group[2], 256U);
    ASSERT_LE(tile[0] * tile[1] * tile[2], abi::cpu_max_group_size);
  }
}

TEST(Groups, RowsAreWholeVectors) {
  EXPECT_EQ(choose_group({1920, 1080, 1}, 8, 8192)[0], 192U);
  EXPECT_EQ(choose_group({10'000'000, 1, 1}, 8, 8192)[0], 128U);
  EXPECT_EQ(choose_tile({10'007, 1, 1}, {.width = 16}, 2)[0] % 64, 0U);
}

TEST(ThreadPool, LoopsAtTheSameTimeRunEachIterationOnce) {
  const auto run_loops = [](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 300; ++round) {
      std::vector<int> visits(1 + random() % 2000);
      runtime::ThreadPool::instance().share(
          visits.size(), 1 + random() % 50, [&](runtime::Chunks& chunks) {
            while (const auto chunk = chunks.next())
              for (int& count : std::span(visits).subspan(chunk->first, chunk->count))
                ++count;
          });
      ASSERT_EQ(visits, std::vector<int>(visits.size(), 1));
    }
  };
  const std::array threads{std::jthread(run_loops, 1), std::jthread(run_loops, 2),
                           std::jthread(run_loops, 3)};
}

TEST(ThreadPool, EveryThreadTakesPartAndAHelpersExceptionArrives) {
  const uint32_t threads = runtime::thread_count();
  std::atomic<uint32_t> arrived = 0;
  const auto meet_and_throw = [&](runtime::Chunks&) {
    const bool is_last = ++arrived == threads;
    while (arrived != threads)
      std::this_thread::yield();
    if (is_last)
      throw std::runtime_error("last");
  };
  EXPECT_THROW(runtime::ThreadPool::instance().share(threads, 1, meet_and_throw),
               std::runtime_error);
}

} // namespace
} // namespace tenon
