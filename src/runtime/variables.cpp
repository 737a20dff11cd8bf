#include "runtime/variables.h"

#include <algorithm>
#include <cstring>

#include "runtime/error.h"

namespace tenon::runtime {

Variables::Variables(Context& context, Device& device, std::span<const abi::Variable> declared)
    : device_(device), declared_(declared) {
  for (const abi::Variable& variable : declared)
    buffers_.push_back(variable.is_extern ? nullptr : allocate(context, variable));
  for (size_t index = 0; index < declared.size(); ++index)
    if (buffers_[index])
      initialize(declared[index], *buffers_[index]);
}

std::shared_ptr<Buffer> Variables::allocate(Context& context, const abi::Variable& variable) const {
  const uint64_t size = std::max<uint64_t>(variable.size, 1);
  require(size <= device_.info().max_allocation_bytes, CL_BUILD_PROGRAM_FAILURE,
          "variable '{}' has {} bytes, and the device allows {}", variable.name, size,
          device_.info().max_allocation_bytes);
  const cl_mem_flags flags = variable.is_const ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  const uint64_t alignment = std::max(variable.alignment, 1U);
  const auto room = std::make_shared<Buffer>(context, flags, size + alignment, nullptr);
  const uint64_t start = address_of(room->address(device_));
  return std::make_shared<Buffer>(*room, flags, round_up(start, alignment) - start, size);
}

void Variables::initialize(const abi::Variable& variable, const Buffer& buffer) const {
  Bytes initial = variable.initial;
  for (const abi::InitialAddress& field : variable.addresses) {
    const uint64_t value = value_of(field);
    require(variable.size >= sizeof value && field.offset <= variable.size - sizeof value,
            CL_INVALID_BINARY, "an address lies outside the variable '{}'", variable.name);
    initial.resize(std::max(initial.size(), field.offset + sizeof value));
    std::memcpy(&initial[field.offset], &value, sizeof value);
  }
  device_.fill(buffer.address(device_), buffer.size(), std::array<uint8_t, 1>{});
  if (!initial.empty())
    copy_bytes(device_, buffer.address(device_), initial.data(), initial.size());
}

uint64_t Variables::value_of(const abi::InitialAddress& field) const {
  const auto& target = buffers_.at(field.variable);
  return (target ? address_of(target->address(device_)) : 0) + field.addend;
}

void Variables::bind(std::string_view name, Buffer* buffer) {
  const auto found = std::ranges::find_if(declared_, [&](const abi::Variable& variable) {
    return variable.is_extern && variable.name == name;
  });
  require(found != declared_.end(), CL_INVALID_VALUE,
          "the program uses no named allocation '{}': that is an `extern global` variable", name);
  if (buffer != nullptr)
    require(buffer->size() >= found->size, CL_INVALID_BUFFER_SIZE,
            "'{}' is declared with {} bytes, and the buffer has {}", name, found->size,
            buffer->size());
  const size_t index = found - declared_.begin();
  std::shared_ptr<Buffer> bound = buffer != nullptr ? buffer->shared_from_this() : nullptr;
  const std::scoped_lock lock(mutex_);
  buffers_[index].swap(bound);
  for (size_t holder = 0; holder < declared_.size(); ++holder) {
    for (const abi::InitialAddress& field : declared_[holder].addresses) {
      if (field.variable != index || declared_[holder].is_extern)
        continue;
      const uint64_t value = value_of(field);
      copy_bytes(device_, buffers_[holder]->address(device_) + field.offset, &value, sizeof value);
    }
  }
}

std::vector<std::shared_ptr<Buffer>> Variables::buffers() const {
  const std::scoped_lock lock(mutex_);
  return buffers_;
}

} // namespace tenon::runtime
