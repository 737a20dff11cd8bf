// A stand-in for NVIDIA's libcuda.so.1, so that the GPU's queues, transfers and graphs are tested
// on machines without one. It is strict where the real one is documented to be: it needs a current
// context, its memory is out of the host's reach, and its streams lag behind.
//
// It cannot run PTX. It knows two kernels by name: the tests' `step`, and `fault`.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <sys/mman.h>

#include "abi/gpu_entry.h"
#include "devices/cuda/driver.h"

using namespace tenon::devices::cuda;

namespace {

using Clock = std::chrono::steady_clock;
using Work = std::function<void()>;
using Lock = std::unique_lock<std::mutex>;

constexpr Result ok = Result::Success;
constexpr auto illegal_address = static_cast<Result>(700);
constexpr size_t memory_bytes = size_t{1} << 30;

struct Region {
  size_t size;
  uint8_t* bytes;
};

struct State {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Work> work; // All streams are one, which is an order that any of them may see.
  uint64_t given = 0;
  uint64_t done = 0;
  Result fault = ok;
  std::map<Address, Region> regions;
  size_t used = 0;
  std::map<std::string, int> counts;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

thread_local ContextHandle current = nullptr;

void insist(bool condition, const char* rule) {
  if (!condition) {
    std::fprintf(stderr, "fake CUDA: %s\n", rule);
    std::abort();
  }
}

Lock enter(const char* counted = "") {
  insist(current != nullptr, "a context must be current");
  Lock lock(state().mutex);
  ++state().counts[counted];
  return lock;
}

void serve() {
  State& all = state();
  for (Lock lock(all.mutex);; ++all.done, all.changed.notify_all()) {
    if (all.work.empty()) {
      all.changed.wait(lock, [&] { return !all.work.empty(); });
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
    }
    if (all.fault == ok)
      all.work.front()();
    all.work.pop_front();
  }
}

uint8_t* reach(Address first, size_t size) {
  auto found = state().regions.upper_bound(first);
  insist(found != state().regions.begin(), "an asynchronous transfer must not use pageable memory");
  --found;
  insist(first + size <= found->first + found->second.size, "an access must stay in an allocation");
  return found->second.bytes + (first - found->first);
}

Address new_pages(size_t size, int protection) {
  return static_cast<Address>(
      mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

Result add_region(Address first, size_t size, uint8_t* bytes) {
  state().regions[first] = {size, bytes};
  return ok;
}

Result remove_region(Address first) {
  Lock lock = enter();
  state().changed.wait(lock, [] { return state().work.empty(); });
  const Region region = state().regions.extract(first).mapped();
  state().used -= region.bytes != first ? region.size : 0;
  munmap(region.bytes, region.size);
  return ok;
}

Work work_of(const Copy3d& copy) {
  for (const Copy3d::End& end : {copy.from, copy.to})
    insist(end.memory_type == 4 && end.pitch >= copy.size[0] && end.height >= copy.size[1],
           "a copy must fit its pitches");
  return [copy] {
    for (size_t z = 0; z < copy.size[2]; ++z) {
      for (size_t y = 0; y < copy.size[1]; ++y) {
        const auto row = [&](const Copy3d::End& end) {
          return reach(end.device + (z * end.height + y) * end.pitch, copy.size[0]);
        };
        std::memcpy(row(copy.to), row(copy.from), copy.size[0]);
      }
    }
  };
}

Work work_of(const FillNode& fill) {
  insist(reinterpret_cast<uintptr_t>(fill.first) % fill.unit == 0, "a fill must be aligned");
  return [fill] {
    uint8_t* first = reach(fill.first, fill.count * fill.unit);
    for (size_t i = 0; i < fill.count; ++i)
      std::memcpy(first + i * fill.unit, &fill.value, fill.unit);
  };
}

} // namespace

namespace tenon::devices::cuda {

struct CUfunc_st {
  std::string name;
};
struct CUstream_st {
  std::atomic<uint64_t> last = 0;
};
struct CUevent_st {
  uint64_t number = 0;
  std::shared_ptr<Clock::time_point> time;
};
struct CUgraph_st {
  std::vector<Work> nodes;
};
struct CUgraphExec_st : CUgraph_st {};

} // namespace tenon::devices::cuda

namespace {

Work work_of(const KernelNode& kernel) {
  if (kernel.function->name == "fault")
    return [] { state().fault = illegal_address; };
  insist(kernel.function->name == "step", "it knows no such kernel");
  struct Parameters {
    tenon::abi::GpuRange range;
    alignas(tenon::abi::gpu_block_offset) Address x;
    uint32_t term;
  } parameters{};
  std::memcpy(static_cast<void*>(&parameters), kernel.extra[1],
              std::min(sizeof parameters, *static_cast<size_t*>(kernel.extra[3])));
  return [parameters, count = parameters.range.global_size[0]] {
    auto* x = reinterpret_cast<uint32_t*>(reach(parameters.x, 4 * count));
    std::transform(x, x + count, x, [&](uint32_t old) { return 3 * old + parameters.term; });
  };
}

Result give(StreamHandle stream, Work work, const char* counted = "") {
  const Lock lock = enter(counted);
  state().work.push_back(std::move(work));
  stream->last = ++state().given;
  state().changed.notify_all();
  return state().fault;
}

Result reach_number(uint64_t number, bool waits) {
  Lock lock = enter();
  state().changed.wait(lock, [&] { return !waits || state().done >= number; });
  return state().fault != ok || state().done >= number ? state().fault : Result::NotReady;
}

Result add_node(NodeHandle* node, GraphHandle graph, const NodeHandle* after, size_t count,
                Work work) {
  const Lock lock = enter();
  insist(graph->nodes.size() == (count == 0 ? 0 : reinterpret_cast<size_t>(*after)),
         "its graphs must be chains");
  graph->nodes.push_back(std::move(work));
  *node = reinterpret_cast<NodeHandle>(graph->nodes.size());
  return ok;
}

template <class T, class Value>
Result answer(T* place, Value value) {
  *place = std::move(value);
  return ok;
}

template <class T>
Result destroy(T* object) {
  const Lock lock = enter();
  delete object;
  return ok;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

#define DECLARE(name, symbol, ...) Result symbol(__VA_ARGS__);
TENON_CUDA_FUNCTIONS(DECLARE)

// How often a function has been called, for those that are counted.
int fake_cuda_count(const char* name) {
  const Lock lock(state().mutex);
  return state().counts[name];
}

Result cuInit(unsigned) {
  const Lock lock(state().mutex);
  ++state().counts["cuInit"];
  return ok;
}
Result cuDriverGetVersion(int* version) {
  return answer(version, 12080);
}
Result cuGetErrorName(Result result, const char** name) {
  return answer(name, result == illegal_address ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR");
}
Result cuGetErrorString(Result result, const char** text) {
  return answer(text, result == Result::OutOfMemory ? "out of memory" : "it went wrong");
}
Result cuDeviceGetCount(int* count) {
  return answer(count, 1);
}
Result cuDeviceGet(int* device, int ordinal) {
  return answer(device, ordinal);
}
Result cuDeviceGetName(char* name, int room, int) {
  std::snprintf(name, room, "Fake GPU");
  return ok;
}
Result cuDeviceGetUuid_v2(void* uuid, int) {
  std::memset(uuid, 7, 16);
  return ok;
}
Result cuDeviceTotalMem_v2(size_t* bytes, int) {
  return answer(bytes, memory_bytes);
}
Result cuDeviceGetAttribute(int* value, int name, int) {
  std::map<int, int> known{{1, 1024}, {2, 1024}, {3, 1024},       {4, 64},
                           {16, 4},   {75, 9},   {97, 227 << 10}, {102, 1}};
  return answer(value, known[name]);
}

Result cuDevicePrimaryCtxRetain(ContextHandle* context, int) {
  const Lock lock(state().mutex);
  if (state().counts["cuDevicePrimaryCtxRetain"]++ == 0)
    std::thread(serve).detach();
  return answer(context, reinterpret_cast<ContextHandle>(&state()));
}
Result cuCtxGetCurrent(ContextHandle* context) {
  return answer(context, current);
}
Result cuCtxSetCurrent(ContextHandle context) {
  return answer(&current, context);
}

Result cuModuleLoadDataEx(ModuleHandle* module, const void*, unsigned, int*, void**) {
  const Lock lock = enter();
  return answer(module, reinterpret_cast<ModuleHandle>(&state()));
}
Result cuModuleUnload(ModuleHandle) {
  return ok;
}
Result cuModuleGetFunction(FunctionHandle* function, ModuleHandle, const char* name) {
  static auto* const functions = new std::deque<CUfunc_st>;
  const Lock lock = enter();
  return answer(function, &functions->emplace_back(CUfunc_st{name}));
}
Result cuLinkCreate_v2(unsigned, int*, void**, LinkHandle*) {
  return ok;
}
Result cuLinkAddData_v2(LinkHandle, int, void*, size_t, const char*, unsigned, int*, void**) {
  return ok;
}
Result cuLinkComplete(LinkHandle, void** code, size_t* size) {
  static char nothing = 0;
  *code = &nothing;
  return answer(size, 1);
}
Result cuLinkDestroy(LinkHandle) {
  return ok;
}
Result cuFuncGetAttribute(int* value, int name, FunctionHandle) {
  return answer(value, name == 0 ? 1024 : 0);
}
Result cuFuncSetAttribute(FunctionHandle, int, int) {
  return ok;
}
Result cuLaunchKernel(FunctionHandle function, unsigned x, unsigned y, unsigned z, unsigned width,
                      unsigned height, unsigned depth, unsigned shared, StreamHandle stream,
                      void** parameters, void** extra) {
  return give(
      stream,
      work_of(KernelNode{function, {x, y, z}, {width, height, depth}, shared, parameters, extra}),
      __func__);
}

Result cuMemAddressReserve(Address* first, size_t size, size_t, Address, uint64_t) {
  return answer(first, new_pages(size, PROT_NONE));
}
Result cuMemAddressFree(Address first, size_t size) {
  munmap(first, size);
  return ok;
}
Result cuMemCreate(uint64_t*, size_t, const AllocationProperties*, uint64_t) {
  return ok;
}
Result cuMemRelease(uint64_t) {
  return ok;
}
Result cuMemMap(Address first, size_t size, size_t, uint64_t, uint64_t) {
  const Lock lock = enter();
  if (state().used + size > memory_bytes)
    return Result::OutOfMemory;
  state().used += size;
  return add_region(first, size, new_pages(size, PROT_READ | PROT_WRITE));
}
Result cuMemUnmap(Address first, size_t) {
  return remove_region(first);
}
Result cuMemSetAccess(Address, size_t, const Access*, size_t) {
  return ok;
}
Result cuMemAlloc_v2(Address* first, size_t size) {
  Address reserved = new_pages(size, PROT_NONE);
  const Result result = cuMemMap(reserved, size, 0, 0, 0);
  return result == ok ? answer(first, reserved) : result;
}
Result cuMemFree_v2(Address first) {
  return remove_region(first);
}
Result cuMemHostAlloc(Address* first, size_t size, unsigned) {
  const Lock lock = enter();
  *first = new_pages(size, PROT_READ | PROT_WRITE);
  return add_region(*first, size, *first);
}
Result cuMemFreeHost(void* first) {
  return remove_region(static_cast<Address>(first));
}

Result cuMemcpyAsync(Address to, Address from, size_t size, StreamHandle stream) {
  return give(stream, [=] { std::memcpy(reach(to, size), reach(from, size), size); });
}
Result cuMemcpy3DAsync_v2(const Copy3d* copy, StreamHandle stream) {
  return give(stream, work_of(*copy));
}
Result cuMemsetD8Async(Address first, unsigned char value, size_t count, StreamHandle stream) {
  return give(stream, work_of(FillNode{first, 0, value, 1, count, 1}));
}
Result cuMemsetD16Async(Address first, unsigned short value, size_t count, StreamHandle stream) {
  return give(stream, work_of(FillNode{first, 0, value, 2, count, 1}));
}
Result cuMemsetD32Async(Address first, unsigned value, size_t count, StreamHandle stream) {
  return give(stream, work_of(FillNode{first, 0, value, 4, count, 1}));
}

Result cuStreamCreate(StreamHandle* stream, unsigned) {
  const Lock lock = enter();
  return answer(stream, new CUstream_st);
}
Result cuStreamDestroy_v2(StreamHandle stream) {
  return destroy(stream);
}
Result cuStreamQuery(StreamHandle stream) {
  return reach_number(stream->last, false);
}
Result cuStreamSynchronize(StreamHandle stream) {
  return reach_number(stream->last, true);
}

Result cuEventCreate(EventHandle* event, unsigned flags) {
  const Lock lock = enter();
  return answer(event,
                new CUevent_st{0, flags == 0 ? std::make_shared<Clock::time_point>() : nullptr});
}
Result cuEventDestroy_v2(EventHandle event) {
  return destroy(event);
}
Result cuEventRecord(EventHandle event, StreamHandle stream) {
  const auto stamp = [time = event->time] {
    if (time)
      *time = Clock::now();
  };
  const Result result = give(stream, stamp, __func__);
  event->number = stream->last;
  return result;
}
Result cuEventQuery(EventHandle event) {
  return reach_number(event->number, false);
}
Result cuEventSynchronize(EventHandle event) {
  return reach_number(event->number, true);
}
Result cuEventElapsedTime(float* milliseconds, EventHandle start, EventHandle end) {
  const Lock lock = enter();
  insist(start->time && end->time && state().done >= std::max(start->number, end->number),
         "events must be timed, and over");
  return answer(milliseconds,
                std::chrono::duration<float, std::milli>(*end->time - *start->time).count());
}

Result cuGraphCreate(GraphHandle* graph, unsigned) {
  return answer(graph, new CUgraph_st);
}
Result cuGraphAddKernelNode(NodeHandle* node, GraphHandle graph, const NodeHandle* after,
                            size_t count, const KernelNode* kernel) {
  return add_node(node, graph, after, count, work_of(*kernel));
}
Result cuGraphAddMemcpyNode(NodeHandle* node, GraphHandle graph, const NodeHandle* after,
                            size_t count, const Copy3d* copy, ContextHandle) {
  return add_node(node, graph, after, count, work_of(*copy));
}
Result cuGraphAddMemsetNode(NodeHandle* node, GraphHandle graph, const NodeHandle* after,
                            size_t count, const FillNode* fill, ContextHandle) {
  return add_node(node, graph, after, count, work_of(*fill));
}
Result cuGraphDestroy(GraphHandle graph) {
  return destroy(graph);
}
Result cuGraphInstantiateWithFlags(GraphExecHandle* instance, GraphHandle graph, uint64_t) {
  const Lock lock = enter(__func__);
  return answer(instance, new CUgraphExec_st{*graph});
}
Result cuGraphLaunch(GraphExecHandle instance, StreamHandle stream) {
  return give(
      stream, [nodes = instance->nodes] { std::ranges::for_each(nodes, &Work::operator()); },
      __func__);
}
Result cuGraphExecKernelNodeSetParams(GraphExecHandle instance, NodeHandle node,
                                      const KernelNode* kernel) {
  const Lock lock = enter(__func__);
  return answer(&instance->nodes.at(reinterpret_cast<size_t>(node) - 1), work_of(*kernel));
}
Result cuGraphExecDestroy(GraphExecHandle instance) {
  return destroy(instance);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
