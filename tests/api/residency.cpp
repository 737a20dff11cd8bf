// Buffers in a context of the CPU and two devices that have memory of their own.
#include <random>

#include <gtest/gtest.h>

#include "devices/cpu/cpu_device.h"
#include "runtime/compiler.h"
#include "runtime/launch.h"

namespace tenon::runtime {
namespace {

// The CPU, posing as a device whose allocations are not the host's. They start as rubbish.
class Island final : public Device {
public:
  explicit Island(Device& cpu) : cpu_(cpu), info_(cpu.info()) { info_.is_host = false; }

  const DeviceInfo& info() const override { return info_; }
  DeviceDetails details() const override { return {}; }
  ThreadPool& workers() const override { return cpu_.workers(); }

  std::unique_ptr<Memory> allocate(uint64_t size) override {
    ++allocations;
    auto memory = cpu_.allocate(size);
    std::fill_n(memory->data(), size, 0xEE);
    return memory;
  }
  std::unique_ptr<Memory> allocate_sparse(uint64_t size) override {
    return cpu_.allocate_sparse(size);
  }
  std::unique_ptr<Memory> allocate_host(uint64_t size) override {
    ++pinned;
    return cpu_.allocate(size);
  }

  void copy(const Box& to, const Box& from, const abi::Extent& size) override {
    moved += size[0] * size[1] * size[2];
    cpu_.copy(to, from, size);
  }
  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    cpu_.fill(first, size, pattern);
  }

  bool can_run(const formats::NativeImage& image) const override { return cpu_.can_run(image); }
  std::shared_ptr<DeviceKernel> load(std::shared_ptr<const Module> module,
                                     uint32_t kernel) override {
    return cpu_.load(std::move(module), kernel);
  }

  int allocations = 0;
  int pinned = 0;
  uint64_t moved = 0;

private:
  Device& cpu_;
  DeviceInfo info_;
};

// Does nothing until it is waited for, as a GPU's stream may.
class LateStream final : public Stream {
public:
  explicit LateStream(Device& device) : device_(device) {}

  void copy(const Box& to, const Box& from, const abi::Extent& size) override {
    work_.emplace_back([=, this] { device_.copy(to, from, size); });
  }
  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    work_.emplace_back([=, this] { device_.fill(first, size, pattern); });
  }
  void wait() override {
    for (const auto& step : std::exchange(work_, {}))
      step();
  }

private:
  Device& device_;
  std::vector<std::function<void()>> work_;
};

struct Residency : testing::Test {
  static constexpr uint64_t size = 1024;

  std::shared_ptr<Buffer> new_buffer(cl_mem_flags flags, void* host = nullptr) const {
    return std::make_shared<Buffer>(*context, flags, size, host);
  }

  static void run(Device& device, const std::unique_ptr<Command>& command) {
    LateStream stream(device);
    command->gather(stream);
    command->run(stream);
    stream.wait();
  }

  static Place place(Device& device, Buffer& buffer, const Stretch& stretch) {
    return {{buffer.shared_from_this(), stretch}, {buffer.address(device) + stretch.offset}};
  }

  static Bytes read(Device& device, Buffer& buffer, uint64_t offset = 0, uint64_t count = size) {
    Bytes bytes(count);
    run(device, copy_command(device, {{}, {bytes.data()}}, place(device, buffer, {offset, count}),
                             {count, 1, 1}));
    return bytes;
  }

  static void fill(Device& device, Buffer& buffer, uint64_t offset, uint64_t count, uint8_t byte) {
    run(device, fill_command(device, place(device, buffer, {offset, count, Access::Overwrite}),
                             {count, 1, 1}, {&byte, 1}));
  }

  static void move(Device& device, Move how, Buffer& buffer, const Stretch& stretch) {
    run(device, move_command(device, how, {{buffer.shared_from_this(), stretch}}));
  }

  std::shared_ptr<Device> cpu = devices::cpu::find_devices().devices.front();
  std::shared_ptr<Island> a = std::make_shared<Island>(*cpu);
  std::shared_ptr<Island> b = std::make_shared<Island>(*cpu);
  std::vector<Device*> all{cpu.get(), a.get(), b.get()};
  std::shared_ptr<Context> context =
      std::make_shared<Context>(all, std::vector<cl_context_properties>(), nullptr);
};

TEST_F(Residency, AnyCommandsOnAnyDevicesSeeTheLatestBytes) {
  std::mt19937 random(5);
  for (const cl_mem_flags flags :
       {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR}) {
    Bytes model(size, 1);
    Bytes host = model;
    const auto whole = new_buffer(flags, host.data());
    const auto part = std::make_shared<Buffer>(*whole, flags, 256, 512);
    for (int round = 0; round < 3000; ++round) {
      Device& device = *all[random() % all.size()];
      Buffer& buffer = random() % 2 == 0 ? *whole : *part;
      const uint64_t offset = random() % 4 == 0 ? 0 : random() % buffer.size();
      const uint64_t count = offset == 0 ? buffer.size() : 1 + random() % (buffer.size() - offset);
      const auto expected = model.begin() + buffer.offset() + offset;
      const auto byte = static_cast<uint8_t>(round);
      switch (random() % 5) {
      case 0:
        fill(device, buffer, offset, count, byte);
        std::fill_n(expected, count, byte);
        break;
      case 1:
        move(device, random() % 2 == 0 ? Move::ToDevice : Move::ToHost, buffer, {offset, count});
        break;
      case 2: {
        const Stretch mapped{offset, count, Access::Write};
        move(device, Move::ToHost, buffer, mapped);
        ASSERT_TRUE(std::equal(expected, expected + count, buffer.host_address() + offset));
        *expected = buffer.host_address()[offset] = byte;
        move(device, Move::Unmap, buffer, mapped);
        break;
      }
      default:
        ASSERT_EQ(read(device, buffer, offset, count), Bytes(expected, expected + count)) << round;
      }
    }
  }
}

TEST_F(Residency, OnlyWhatIsNeededIsAllocatedAndMoved) {
  Bytes host(size, 7);
  const auto buffer = new_buffer(CL_MEM_COPY_HOST_PTR, host.data());
  EXPECT_EQ(read(*cpu, *buffer), host);
  EXPECT_EQ(a->allocations + a->pinned, 0);

  fill(*a, *buffer, 0, 100, 8);
  EXPECT_EQ(a->moved, 0U);
  move(*a, Move::ToDevice, *buffer, {0, size});
  move(*a, Move::ToDevice, *buffer, {0, size});
  EXPECT_EQ(a->moved, size - 100);
  move(*a, Move::ToHost, *buffer, {90, 20});
  EXPECT_EQ(a->moved, size - 90);
  EXPECT_EQ(a->allocations, 1);
  EXPECT_EQ(b->allocations, 0);
}

TEST_F(Residency, AStagingBufferIsPinnedAndStaysOnTheHost) {
  const auto buffer = new_buffer(CL_MEM_ALLOC_HOST_PTR);
  move(*a, Move::ToHost, *buffer, {0, size, Access::Write});
  move(*a, Move::Unmap, *buffer, {0, size, Access::Write});
  EXPECT_EQ(a->pinned, 1);
  EXPECT_EQ(a->allocations, 0);
  EXPECT_EQ(a->moved, 0U);
}

TEST_F(Residency, LaunchesGatherArgumentsAndNamedAllocations) {
  if (!has_compiler())
    GTEST_SKIP() << "there is no tenon-compiler beside this program";
  setenv("TENON_CACHE", "0", 1);
  const char* source = R"(
      extern global uchar table[];
      global uchar *global third = table + 2;
      global uchar launches;
      kernel void k(global uchar *x) { x[0] += *third + ++launches; })";
  const auto program = std::make_shared<Program>(*context, all, source);
  program->build(all, "-cl-std=CL3.0");
  const auto table = new_buffer(CL_MEM_READ_WRITE);
  const auto sum = new_buffer(CL_MEM_READ_WRITE);
  const cl_mem handle = sum.get();
  fill(*b, *sum, 0, size, 0);
  fill(*a, *table, 0, size, 10);
  for (Device* device : {all[1], all[0], all[2], all[1]}) {
    const auto executable = program->executable(*device);
    executable->variables().bind("table", table.get());
    Arguments arguments(executable, *executable->find_kernel("k"));
    arguments.set(0, sizeof handle, static_cast<const void*>(&handle));
    const Launch launch(arguments, Range());
    launch.gather(*device);
    launch.run(*device);
  }
  // Each device has variables of its own.
  EXPECT_EQ(read(*b, *sum, 0, 2), (Bytes{4 * 10 + 1 + 1 + 1 + 2, 0}));
}

} // namespace
} // namespace tenon::runtime
