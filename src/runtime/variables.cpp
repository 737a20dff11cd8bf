#include "runtime/variables.h"

#include <algorithm>

#include "runtime/error.h"

namespace tenon::runtime {
namespace {

constexpr uint64_t address_size = 8;

// Each variable is a segment and a symbol, and each address in an initialiser a relocation.
link::Linker linker_for(std::span<const abi::Variable> variables, std::vector<Bytes>& images) {
  std::vector<std::string> names;
  std::vector<uint64_t> sizes;
  std::vector<link::Relocation> relocations;
  for (const abi::Variable& variable : variables) {
    uint64_t size = variable.initial.size();
    for (const abi::InitialAddress& field : variable.addresses) {
      relocations.push_back(
          {field.variable, static_cast<uint32_t>(names.size()), field.addend, field.offset * 8});
      size = std::max(size, field.offset + address_size);
    }
    names.push_back(variable.name);
    sizes.push_back(variable.is_extern ? 0 : std::min(size, variable.size));
    images.emplace_back(variable.initial).resize(sizes.back());
  }
  return {std::make_shared<link::PatchPlan>(std::move(names), std::move(sizes), relocations),
          std::vector<std::span<uint8_t>>(images.begin(), images.end())};
}

// Clearing more than there is would have the system end the process.
void require_room(std::span<const abi::Variable> variables, uint64_t limit) {
  uint64_t left = limit;
  for (const abi::Variable& variable : variables) {
    const uint64_t size = variable.is_extern ? 0 : variable.size;
    require(size <= left, CL_BUILD_PROGRAM_FAILURE,
            "variable '{}' has {} bytes, and the device allows {} for all variables together",
            variable.name, size, limit);
    left -= size;
  }
}

} // namespace

Variables::Variables(Context& context, Device& device, std::span<const abi::Variable> declared)
    : device_(device), declared_(declared) {
  if (declared.empty())
    return;
  require_room(declared, device.info().max_allocation_bytes);
  for (const abi::Variable& variable : declared)
    buffers_.push_back(variable.is_extern ? nullptr : allocate(context, variable));
  linker_.emplace(linker_for(declared, images_));
  for (uint32_t index = 0; index < declared.size(); ++index)
    if (buffers_[index])
      linker_->bind(index, device_.kernel_address(buffers_[index]->address(device_)));
  for (size_t index = 0; index < declared.size(); ++index) {
    if (!buffers_[index])
      continue;
    device_.fill(buffers_[index]->address(device_), buffers_[index]->size(),
                 std::array<uint8_t, 1>{});
    send(index, 0, images_[index].size());
  }
}

std::shared_ptr<Buffer> Variables::allocate(Context& context, const abi::Variable& variable) const {
  const uint64_t size = std::max<uint64_t>(variable.size, 1);
  const cl_mem_flags flags = variable.is_const ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  const uint64_t alignment = std::max(variable.alignment, 1U);
  const auto room = std::make_shared<Buffer>(context, flags, size + alignment, nullptr);
  const uint64_t start = address_of(room->address(device_));
  return std::make_shared<Buffer>(*room, flags, round_up(start, alignment) - start, size);
}

void Variables::send(size_t variable, uint64_t offset, uint64_t size) const {
  if (size != 0)
    copy_bytes(device_, buffers_[variable]->address(device_) + offset, &images_[variable][offset],
               size);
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
  if (linker_->plan().is_used(index)) {
    linker_->bind(index, bound ? device_.kernel_address(bound->address(device_)) : 0);
    // Kernels may have changed the rest of these variables.
    for (size_t holder = 0; holder < declared_.size(); ++holder)
      for (const abi::InitialAddress& field : declared_[holder].addresses)
        if (field.variable == index)
          send(holder, field.offset, address_size);
  }
  buffers_[index].swap(bound);
}

std::vector<std::shared_ptr<Buffer>> Variables::buffers() const {
  const std::scoped_lock lock(mutex_);
  return buffers_;
}

} // namespace tenon::runtime
