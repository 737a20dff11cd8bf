#include "runtime/kernel.h"

#include <algorithm>
#include <cstring>

#include "abi/copy_plan.h"
#include "abi/explain.h"
#include "runtime/error.h"
#include "runtime/sampler.h"

namespace tenon::runtime {
namespace {

struct ImageKind {
  cl_mem_object_type type;
  bool needs_depth;
  std::string_view need;
};

// In the order of abi::ImageType.
constexpr auto image_kinds = std::to_array<ImageKind>({
    {CL_MEM_OBJECT_IMAGE1D, false, "a 1D image"},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, false, "a 1D image array"},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, false, "a 1D image buffer"},
    {CL_MEM_OBJECT_IMAGE2D, false, "a 2D image"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, false, "a 2D image array"},
    {CL_MEM_OBJECT_IMAGE3D, false, "a 3D image"},
    {CL_MEM_OBJECT_IMAGE2D, true, "a 2D image of the channel order CL_DEPTH"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, true, "a 2D image array of the channel order CL_DEPTH"},
});

} // namespace

Arguments::Arguments(std::shared_ptr<Executable> executable, const KernelCode& code)
    : executable_(std::move(executable)), code_(&code), block_(code.abi.block_size),
      slots_(code.abi.arguments.size()) {}

const abi::Argument& Arguments::declared(uint32_t index) const {
  require(index < slots_.size(), CL_INVALID_ARG_INDEX,
          "kernel '{}' has {} arguments, so there is no number {}", code_->abi.name, slots_.size(),
          index);
  return code_->abi.arguments[index];
}

void Arguments::require_size(uint32_t index, uint64_t size, uint64_t expected,
                             abi::Rules rules) const {
  if (size != expected) [[unlikely]]
    throw Error(CL_INVALID_ARG_SIZE, abi::explain_argument_size(code_->abi, index, size, rules));
}

void Arguments::require_that(bool condition, cl_int code, uint32_t index,
                             std::string_view need) const {
  require(condition, code, "argument '{}' of kernel '{}' needs {}",
          code_->abi.arguments[index].name, code_->abi.name, need);
}

template <class Handle>
Handle Arguments::handle_in(uint32_t index, uint64_t size, const void* value) const {
  require_size(index, size, sizeof(Handle));
  Handle handle = nullptr;
  if (value != nullptr)
    std::memcpy(static_cast<void*>(&handle), value, sizeof handle);
  return handle;
}

void Arguments::set(uint32_t index, uint64_t size, const void* value) {
  const abi::Argument& argument = declared(index);
  switch (argument.kind) {
  case abi::ArgumentKind::Value:
    require_that(value != nullptr, CL_INVALID_ARG_VALUE, index, "a value");
    require_size(index, size, argument.size);
    std::memcpy(block_.data() + argument.offset, value, size);
    break;
  case abi::ArgumentKind::Buffer:
    set_buffer(index, handle_in<cl_mem>(index, size, value));
    break;
  case abi::ArgumentKind::Image:
    set_image(index, handle_in<cl_mem>(index, size, value));
    break;
  case abi::ArgumentKind::Sampler:
    set_sampler(index, handle_in<cl_sampler>(index, size, value));
    break;
  case abi::ArgumentKind::Local:
    require_that(value == nullptr, CL_INVALID_ARG_VALUE, index,
                 "a size and a null value, since it is local memory");
    // Any launch will refuse this much, and sums of sizes cannot overflow.
    slots_[index].local_size = std::min(size, uint64_t{1} << 40);
    break;
  }
  slots_[index].is_set = true;
}

void Arguments::set_buffer(uint32_t index, cl_mem handle) {
  const auto buffer = handle != nullptr ? Buffer::List::find(handle) : nullptr;
  if (handle != nullptr) {
    require_that(buffer != nullptr, CL_INVALID_MEM_OBJECT, index,
                 "a buffer, but the value is not a live cl_mem");
    require_that(!buffer->image(), CL_INVALID_MEM_OBJECT, index, "a buffer, not an image");
    require_that(&buffer->context() == &executable_->context(), CL_INVALID_CONTEXT, index,
                 "a buffer of the kernel's context");
  }
  slots_[index] = {.has_buffer = buffer != nullptr, .buffer = buffer};
}

void Arguments::set_image(uint32_t index, cl_mem handle) {
  const abi::Argument& argument = code_->abi.arguments[index];
  const ImageKind& kind = image_kinds.at(static_cast<size_t>(argument.image_type));
  const auto buffer = Buffer::List::find(handle);
  require_that(buffer && buffer->image() && buffer->image()->type == kind.type &&
                   (!kind.needs_depth || buffer->image()->format.image_channel_order == CL_DEPTH),
               CL_INVALID_MEM_OBJECT, index, kind.need);
  require_that(&buffer->context() == &executable_->context(), CL_INVALID_CONTEXT, index,
               "an image of the kernel's context");
  require_that(argument.access != abi::ImageAccess::ReadOnly ||
                   (buffer->flags() & CL_MEM_WRITE_ONLY) == 0,
               CL_INVALID_ARG_VALUE, index, "an image that was not made with CL_MEM_WRITE_ONLY");
  require_that(argument.access != abi::ImageAccess::WriteOnly ||
                   (buffer->flags() & CL_MEM_READ_ONLY) == 0,
               CL_INVALID_ARG_VALUE, index, "an image that was not made with CL_MEM_READ_ONLY");
  slots_[index] = {.has_buffer = true, .buffer = buffer};
}

void Arguments::set_sampler(uint32_t index, cl_sampler handle) {
  const auto sampler = Sampler::List::find(handle);
  require_that(sampler != nullptr, CL_INVALID_SAMPLER, index, "a live cl_sampler");
  require_that(&sampler->context() == &executable_->context(), CL_INVALID_CONTEXT, index,
               "a sampler of the kernel's context");
  const uint32_t value = sampler->kernel_value();
  std::memcpy(block_.data() + code_->abi.arguments[index].offset, &value, sizeof value);
}

void Arguments::set_svm_pointer(uint32_t index, const void* pointer) {
  executable_->context().require_svm();
  require(declared(index).kind == abi::ArgumentKind::Buffer, CL_INVALID_ARG_VALUE,
          "argument '{}' of kernel '{}' is not a pointer to global or constant memory",
          declared(index).name, code_->abi.name);
  slots_[index] = {.is_set = true, .svm_pointer = pointer};
}

void Arguments::set_exec_info(cl_kernel_exec_info name, uint64_t size, const void* value) {
  const Context& context = executable_->context();
  require(value != nullptr || size == 0, CL_INVALID_VALUE, "the value is null");
  if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    context.require_svm();
    require(size % sizeof(void*) == 0, CL_INVALID_VALUE, "{} bytes are not a list of pointers",
            size);
    const auto* pointers = static_cast<const void* const*>(value);
    indirect_.pointers.assign(pointers, pointers + size / sizeof(void*));
    return;
  }
  require(name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, CL_INVALID_VALUE,
          "{:#x} is not a kind of execution info", name);
  require(size == sizeof(cl_bool), CL_INVALID_VALUE, "a cl_bool has 4 bytes, not {}", size);
  const bool is_wanted = *static_cast<const cl_bool*>(value) != CL_FALSE;
  require(!is_wanted || (context.svm_capabilities() & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0,
          CL_INVALID_OPERATION, "no device of the context can reach the application's own memory");
  indirect_.uses_system_memory = is_wanted;
}

void Arguments::set_in_layout(uint32_t index, abi::Rules rules, uint64_t size, const void* value) {
  const abi::Argument& argument = declared(index);
  require(argument.kind == abi::ArgumentKind::Value && argument.type && value != nullptr,
          CL_INVALID_ARG_VALUE,
          "argument '{}' of kernel '{}' must be passed by value, and be given one", argument.name,
          code_->abi.name);
  try {
    const abi::CopyPlan plan(argument.type, rules, abi::Rules::OpenCL);
    require_size(index, size, plan.source_size(), rules);
    require_size(index, plan.target_size(), argument.size);
    plan.apply(value, block_.data() + argument.offset);
  } catch (const abi::LayoutError& error) {
    throw Error(CL_INVALID_OPERATION, error.what());
  }
  slots_[index].is_set = true;
}

uint64_t Arguments::local_bytes() const {
  uint64_t bytes = code_->abi.local_bytes - code_->abi.checker_local_bytes;
  for (const Slot& slot : slots_)
    bytes += slot.local_size;
  return bytes;
}

const Arguments& Kernel::arguments(const Device& device) const {
  if (program_->devices().size() == 1 && program_->devices().front() == &device)
    return arguments_.front();
  const auto found =
      std::ranges::find(arguments_, program_->executable(device), &Arguments::shared_executable);
  require(found != arguments_.end(), CL_INVALID_PROGRAM_EXECUTABLE,
          "the program was not built for this device when the kernel was made");
  return *found;
}

} // namespace tenon::runtime
