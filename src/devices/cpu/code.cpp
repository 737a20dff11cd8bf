#include "devices/cpu/code.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <xmmintrin.h>

#include "devices/cpu/memory.h"

// NOLINTBEGIN(readability-identifier-naming): the compiler's run-time library has these.
extern "C" {
float __extendhfsf2(_Float16);
_Float16 __truncsfhf2(float);
_Float16 __truncdfhf2(double);
}
// NOLINTEND(readability-identifier-naming)

namespace tenon::devices::cpu {
namespace {

// A kernel that needs more gets a stack of ours: the caller's may be a small one, or a fibre's.
constexpr uint64_t borrowed_stack_bytes = 8192;
// For what the kernel calls, and for a signal handler of the host's.
constexpr uint64_t stack_reserve_bytes = uint64_t{256} << 10;
// A thread keeps this much memory from one launch to the next.
constexpr uint64_t kept_scratch_bytes = uint64_t{64} << 20;

// Round to nearest, denormals on, all exceptions masked.
constexpr unsigned kernel_mxcsr = 0x1f80;
constexpr unsigned mxcsr_flush_denormals = 0x8040; // In results and in operands.
constexpr unsigned mxcsr_flags = 0x3f;

template <class Function>
std::pair<std::string_view, uint64_t> import(std::string_view name, Function* function) {
  return {name, reinterpret_cast<uintptr_t>(function)};
}

std::optional<uint64_t> resolve(std::string_view name) {
  const std::array imports{
      import("memcpy", &::memcpy),
      import("memmove", &::memmove),
      import("memset", &::memset),
      import("fmaf", &::fmaf),
      import<double(double, double, double)>("fma", &::fma),
      import("fmodf", &::fmodf),
      import<double(double, double)>("fmod", &::fmod),
      import("fmaxf", &::fmaxf),
      import<double(double, double)>("fmax", &::fmax),
      import("fminf", &::fminf),
      import<double(double, double)>("fmin", &::fmin),
      import("__extendhfsf2", &__extendhfsf2),
      import("__truncsfhf2", &__truncsfhf2),
      import("__truncdfhf2", &__truncdfhf2),
  };
  for (const auto& [known, address] : imports)
    if (known == name)
      return address;
  return std::nullopt;
}

struct Scratch {
  std::optional<Pages> data; // The argument block, local memory and private memory.
  std::optional<Pages> stack;
};

// A thread_local object would be destroyed before exit handlers, which may still launch kernels.
Scratch& thread_scratch() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* scratch) { delete static_cast<Scratch*>(scratch); });
    return created;
  }();
  auto* scratch = static_cast<Scratch*>(pthread_getspecific(key));
  if (scratch == nullptr) {
    scratch = new Scratch;
    pthread_setspecific(key, scratch);
  }
  return *scratch;
}

void call_on_stack(std::optional<Pages>& stack, uint64_t bytes, runtime::FunctionRef<void()> body) {
  if (!stack || stack->size() < bytes) {
    stack.emplace(round_up(bytes, page_size));
    mprotect(stack->data(), page_size, PROT_NONE);
  }
  static thread_local const runtime::FunctionRef<void()>* pending = nullptr;
  pending = &body;
  ucontext_t caller{};
  ucontext_t callee{};
  getcontext(&callee);
  callee.uc_stack = {stack->data(), 0, stack->size()};
  callee.uc_link = &caller;
  makecontext(&callee, [] { (*pending)(); }, 0);
  swapcontext(&caller, &callee);
}

} // namespace

Code::Code(const link::Image& image, const abi::CpuFootprint& footprint,
           const abi::KernelAbi& kernel)
    : image_(image, resolve), debugger_entry_(image, image_),
      is_known_to_perf_(name_for_perf(image, image_, kernel.name)),
      entry_(reinterpret_cast<abi::CpuEntry>(image_.address_of(kernel.name))),
      footprint_(footprint),
      mxcsr_(kernel_mxcsr | (kernel.may_flush_denormals ? mxcsr_flush_denormals : 0)) {}

Code::~Code() {
  if (is_known_to_perf_)
    image_.keep_mapped();
}

void Code::enter(ByteView argument_block, const abi::CpuRange& range, uint64_t local_bytes,
                 runtime::FunctionRef<void(GroupRunner)> body) const {
  const uint64_t local_offset =
      round_up(argument_block.size() + abi::cpu_local_margin, abi::base_alignment);
  const uint64_t private_offset =
      round_up(local_offset + local_bytes + abi::cpu_local_margin, abi::base_alignment);
  const uint64_t size = private_offset + footprint_.private_memory_size(range.group_size);
  Scratch& scratch = thread_scratch();
  if (!scratch.data || scratch.data->size() < size)
    scratch.data.emplace(round_up(size, 16 * page_size));
  uint8_t* const data = scratch.data->data();
  std::ranges::copy(argument_block, data);

  const auto run = [&] {
    const unsigned host_mxcsr = _mm_getcsr();
    if ((host_mxcsr & ~mxcsr_flags) != mxcsr_)
      _mm_setcsr(mxcsr_);
    // UBSan would look for the function's type in the bytes before it.
    body([&](uint64_t first, uint64_t count) __attribute__((no_sanitize("function"))) {
      entry_(data, &range, data + local_offset, data + private_offset, first, count);
    });
    if (_mm_getcsr() != host_mxcsr)
      _mm_setcsr(host_mxcsr);
  };
  if (footprint_.stack_bytes <= borrowed_stack_bytes)
    run();
  else
    call_on_stack(scratch.stack, footprint_.stack_bytes + stack_reserve_bytes, run);
  if (size > kept_scratch_bytes)
    scratch.data.reset();
}

} // namespace tenon::devices::cpu
