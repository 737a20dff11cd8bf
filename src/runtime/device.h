// What the runtime needs from a device. Ordering, events and threads are the runtime's business.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "abi/kernel_abi.h"
#include "abi/variant.h"
#include "formats/program_binary.h"
#include "runtime/function_ref.h"
#include "runtime/object.h"
#include "support/bytes.h"

namespace tenon::runtime {

class ThreadPool;

// A built program, as a binary would hold it.
using Module = formats::ProgramBinary;

// The source of the answers to clGetDeviceInfo, of the limits that calls are checked against, and
// of the features that programs are compiled with.
struct DeviceInfo {
  cl_device_type type = 0;
  std::string name;
  std::string vendor;
  cl_uint vendor_id = 0;
  cl_uint compute_units = 1;
  cl_uint vector_bytes = 16;
  uint64_t max_group_size = 1;
  abi::Extent max_group_extent{1, 1, 1};
  uint64_t group_size_multiple = 1;
  uint64_t global_bytes = 0;
  uint64_t max_allocation_bytes = 0;
  uint64_t local_bytes = 0;
  uint64_t max_argument_bytes = 4096;
  bool is_host = false; // It uses the host's memory, for local memory too.
  cl_device_svm_capabilities svm = 0;
  cl_device_fp_config half_config = 0;
  cl_device_fp_config float_config = 0;
  cl_device_fp_config double_config = 0;
  formats::Features features;
  std::vector<cl_device_partition_property> partition; // How a sub-device came to be.
  // A device with an address space of its own flips these bits in Memory::data(), so that no two
  // allocations of the process have the same. Its kernels get addresses without them.
  uint64_t address_tag = 0;

  bool has_images() const {
    return std::ranges::count(features.c_features, "__opencl_c_images") != 0;
  }
};

// What only queries need, and what may be slow to find out.
struct DeviceDetails {
  cl_uint clock_mhz = 0;
  uint64_t cache_bytes = 0;
  cl_uint cache_line_bytes = 0;
  bool corrects_errors = false;
  std::array<uint8_t, 16> uuid{};
};

// A device's allocation.
class Memory {
public:
  virtual ~Memory() = default;

  // Where transfers find it, and Device::kernel_address where kernels do. The host may dereference
  // it if the device `is_host`.
  virtual uint8_t* data() const = 0;
  // Shared virtual memory may be two sets of bytes at the one address data(): the device's, which
  // kernels and transfers reach, and the host's. Then this is where transfers find the host's.
  virtual uint8_t* host_side() const { return data(); }
};

// The first byte of a box of bytes, in host or device memory, and the steps to its other rows.
struct Box {
  uint8_t* first = nullptr;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;
};

// Unused dimensions have size 1 and offset 0.
struct Range {
  uint32_t dimensions = 1;
  abi::Extent offset{};
  abi::Extent size{1, 1, 1};
  // Without it the device chooses. It divides `size` unless the kernel allows non-uniform groups.
  std::optional<abi::Extent> group;

  uint64_t items() const { return abi::product(size); }
};

// All that a device may choose a kernel's variant by.
struct LaunchFacts {
  const Range& range; // Not empty.
  ByteView argument_block;
  uint64_t local_bytes;
  bool buffers_overlap;
  // The format of each image and the value of each sampler, which every variant may fix.
  std::span<const abi::FixedArgument> opaque_arguments;
};

// A launch that is ready to run, any number of times, and from several threads at once.
class Dispatch {
public:
  virtual ~Dispatch() = default;

  // Whether it is likely to take less time than handing it to another thread.
  virtual bool is_brief() const = 0;
  // The block may differ from the prepared one in the addresses of internal resources only.
  virtual void run(ByteView argument_block) const = 0;
};

// One kernel of a module, with the code that a device has for it. Thread-safe.
class DeviceKernel {
public:
  virtual ~DeviceKernel() = default;

  // Generates code if there is none that fits.
  virtual std::unique_ptr<Dispatch> prepare(const LaunchFacts& launch) = 0;
  // What prepare() would choose for a launch that has no group size.
  virtual abi::Extent suggest_group(const LaunchFacts& /*launch*/) { return {1, 1, 1}; }
  // Where the kernel's needs allow less than the device's limit.
  virtual uint64_t max_group_size() { return UINT64_MAX; }
  // The generic variant, for a program binary.
  virtual formats::NativeImage generic_image() = 0;
};

// Does work in the order in which it is given, perhaps after the call has returned. What the work
// uses must stay until then; patterns and argument blocks need not.
class Stream {
public:
  virtual ~Stream() = default;

  // Either end may be the host's or the device's. `size` is in bytes, rows and slices.
  virtual void copy(const Box& to, const Box& from, const abi::Extent& size) = 0;
  // The pattern's size is a power of two, at most 128, and divides `size`.
  virtual void fill(uint8_t* first, uint64_t size, ByteView pattern) = 0;
  virtual void launch(const Dispatch& dispatch, ByteView argument_block) {
    dispatch.run(argument_block);
  }
  // Returns once all that it was given is done. A command calls it before the host's own code
  // touches what earlier work may be using.
  virtual void wait() {}
};

// A queue's own stream, on a device that works while the host goes on. One thread at a time gives
// it work and takes points; any thread may ask how far it has come.
class AsyncStream : public Stream {
public:
  // A number for the place after all work so far. Later points have higher ones. Never throws.
  virtual uint64_t point() = 0;
  // Lets the latest point be reached while later work is still going on. It costs a little.
  virtual void fence() = 0;
  // Starts work that was held back to be batched. So do poll and wait_for. For any thread.
  virtual void flush() {}
  // These store the host's time at which the device passes here, before it counts as past.
  virtual void time_start(uint64_t& time) = 0;
  virtual void time_end(uint64_t& time) = 0;

  // These return the latest point that has been reached. If they throw, all work so far is over,
  // and may have failed. So a lack of memory must not make them throw.
  virtual uint64_t poll() = 0;
  virtual uint64_t wait_for(uint64_t point) = 0;
};

// Steps of work, in the form that a device starts fastest. For one thread at a time.
class Graph {
public:
  using Step = FunctionRef<void(Stream&)>;

  virtual ~Graph() = default;

  // If these return false or throw, the graph is of no further use.
  virtual bool add(Step step) = 0;
  // Runs that have been started do not see it.
  virtual bool replace(size_t index, Step step) = 0;

  // `stream` is one of its device's. Nothing can be added afterwards.
  virtual void run(Stream& stream) = 0;
};

// Some of a device's compute units, by their numbers from 0.
using Units = std::vector<uint32_t>;

// As a stream, a device does its work before the call returns, for any number of threads.
class Device : public Stream, public Counted<Device>, public _cl_device_id {
public:
  explicit Device(std::shared_ptr<Device> parent = nullptr)
      : parent_(std::move(parent)), root_(parent_ ? parent_->root_ : this) {}

  // Null unless it is a sub-device.
  Device* parent() const { return parent_.get(); }
  // Devices with the same root share their memory and their code.
  Device& root() const { return *root_; }
  bool is_within(const Device& other) const {
    return this == &other || (parent_ && parent_->is_within(other));
  }

  virtual const DeviceInfo& info() const = 0;
  virtual DeviceDetails details() const = 0;
  uint64_t kernel_address(const uint8_t* data) const {
    return reinterpret_cast<uintptr_t>(data) ^ info().address_tag;
  }

  // The threads that run its commands.
  virtual ThreadPool& workers() const = 0;
  // Null if the device is its own queues' stream.
  virtual std::unique_ptr<AsyncStream> open_stream() { return nullptr; }
  // Null if it would be no faster than giving the steps to a stream.
  virtual std::unique_ptr<Graph> create_graph() { return nullptr; }

  // These are for a device that `is_host`. The first gives the units that share each instance of
  // a cache or a memory, as far as that is known.
  virtual std::vector<Units> neighbours(cl_device_affinity_domain /*domain*/) const { return {}; }
  virtual std::shared_ptr<Device>
  create_part(const Units& /*units*/, const std::vector<cl_device_partition_property>& /*how*/) {
    return nullptr;
  }

  // All memory is aligned to abi::base_alignment.
  virtual std::unique_ptr<Memory> allocate(uint64_t size) = 0;
  // Zeros, of which a launch is likely to touch only a few.
  virtual std::unique_ptr<Memory> allocate_sparse(uint64_t size) = 0;
  // The host's memory, of the kind that this device copies fastest. If the device has shared
  // virtual memory, the kernels of every such device can reach it, though perhaps slowly.
  virtual std::unique_ptr<Memory> allocate_host(uint64_t size) { return allocate(size); }
  // Shared virtual memory, for a context with no other root. See Memory::host_side.
  virtual std::unique_ptr<Memory> allocate_shared(uint64_t size) { return allocate(size); }

  virtual bool can_run(const formats::NativeImage& image) const = 0;
  // Cheap: code comes later. `kernel` is an index into the module's ABI.
  virtual std::shared_ptr<DeviceKernel> load(std::shared_ptr<const Module> module,
                                             uint32_t kernel) = 0;

private:
  std::shared_ptr<Device> parent_;
  Device* root_;
};

// What looking for the devices of one kind gave.
struct DeviceSearch {
  std::vector<std::shared_ptr<Device>> devices;
  std::vector<std::string> absences; // Why there is none, or why one was left out.
};

inline void copy_bytes(Stream& stream, void* to, const void* from, uint64_t size) {
  stream.copy({static_cast<uint8_t*>(to)}, {static_cast<uint8_t*>(const_cast<void*>(from))},
              {size, 1, 1});
}

} // namespace tenon::runtime
