#include "runtime/kernel.h"

#include <cstring>

#include "abi/copy_plan.h"
#include "abi/explain.h"
#include "runtime/error.h"

namespace tenon::runtime {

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

void Arguments::set(uint32_t index, uint64_t size, const void* value) {
  const abi::Argument& argument = declared(index);
  const std::string& kernel = code_->abi.name;
  switch (argument.kind) {
  case abi::ArgumentKind::Value:
    require(value != nullptr, CL_INVALID_ARG_VALUE, "argument '{}' of kernel '{}' needs a value",
            argument.name, kernel);
    require_size(index, size, argument.size);
    std::memcpy(block_.data() + argument.offset, value, size);
    break;
  case abi::ArgumentKind::Buffer: {
    require_size(index, size, sizeof(cl_mem));
    cl_mem handle = nullptr;
    if (value != nullptr)
      std::memcpy(static_cast<void*>(&handle), value, sizeof handle);
    set_buffer(index, handle);
    break;
  }
  case abi::ArgumentKind::Local:
    require(value == nullptr, CL_INVALID_ARG_VALUE,
            "argument '{}' of kernel '{}' is local memory: give its size and a null value",
            argument.name, kernel);
    require(size != 0, CL_INVALID_ARG_SIZE,
            "argument '{}' of kernel '{}' is local memory, and its size must not be 0",
            argument.name, kernel);
    // Any launch will refuse this much, and sums of sizes cannot overflow.
    slots_[index].local_size = std::min(size, uint64_t{1} << 40);
    break;
  }
  slots_[index].is_set = true;
}

void Arguments::set_buffer(uint32_t index, cl_mem handle) {
  const abi::Argument& argument = code_->abi.arguments[index];
  const auto buffer = handle != nullptr ? executable_->context().find_buffer(handle) : nullptr;
  require(handle == nullptr || buffer, CL_INVALID_MEM_OBJECT,
          "argument '{}' of kernel '{}' needs a buffer, but the value is not a live cl_mem of "
          "the kernel's context",
          argument.name, code_->abi.name);
  slots_[index].has_buffer = buffer != nullptr;
  slots_[index].buffer = buffer;
  write_field(argument.offset, buffer ? reinterpret_cast<uintptr_t>(buffer->data()) : 0);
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

void Arguments::write_field(uint32_t offset, uint64_t value) {
  std::memcpy(block_.data() + offset, &value, sizeof value);
}

uint64_t Arguments::local_bytes() const {
  uint64_t bytes = code_->abi.local_bytes - code_->abi.checker_local_bytes;
  for (const Slot& slot : slots_)
    bytes += slot.local_size;
  return bytes;
}

} // namespace tenon::runtime
