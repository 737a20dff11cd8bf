#include "runtime/executable.h"

#include <algorithm>

#include "abi/bindings.h"
#include "runtime/error.h"
#include "runtime/lock.h"

namespace tenon::runtime {
namespace {

std::shared_ptr<Buffer> create_variable(Context& context, const abi::Variable& variable) {
  Device& device = context.device();
  const uint64_t size = std::max<uint64_t>(variable.size, 1);
  require(size <= device.info().max_allocation_bytes, CL_BUILD_PROGRAM_FAILURE,
          "variable '{}' has {} bytes, and the device allows {}", variable.name, size,
          device.info().max_allocation_bytes);
  const cl_mem_flags flags = variable.is_const ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  const uint64_t alignment = std::max(variable.alignment, 1U);
  const auto room = std::make_shared<Buffer>(context, flags, size + alignment, nullptr,
                                             std::vector<cl_mem_properties>());
  const auto start = reinterpret_cast<uintptr_t>(room->data());
  auto buffer = std::make_shared<Buffer>(*room, flags, round_up(start, alignment) - start, size);
  device.fill(buffer->data(), size, std::array<uint8_t, 1>{});
  copy_bytes(device, buffer->data(), variable.initial.data(), variable.initial.size());
  return buffer;
}

} // namespace

Executable::Executable(Context& context, Device& device, std::shared_ptr<const Module> module,
                       std::string source)
    : context_(context.shared_from_this()), device_(device.root()), module_(std::move(module)),
      source_(std::move(source)) {
  for (const abi::KernelAbi& kernel : module_->abi.kernels) {
    auto device_kernel = device_.load(module_, kernels_.size());
    kernels_.push_back({kernel, std::move(device_kernel), std::nullopt});
    if (abi::find_binding(kernel, abi::Resource::PrintfData) != nullptr)
      kernels_.back().printf_decoder.emplace(kernel.printf_calls);
  }
  if (!module_->abi.variables.empty())
    create_variables();
}

// Each variable is a segment and a symbol, and each address in an initialiser a relocation.
void Executable::create_variables() {
  std::vector<std::string> names;
  std::vector<uint64_t> sizes;
  std::vector<std::span<uint8_t>> segments;
  std::vector<link::Relocation> relocations;
  for (const abi::Variable& variable : module_->abi.variables) {
    for (const abi::InitialAddress& address : variable.addresses)
      relocations.push_back({address.variable, static_cast<uint32_t>(names.size()), address.addend,
                             address.offset * 8});
    variables_.push_back(variable.is_extern ? nullptr : create_variable(*context_, variable));
    names.push_back(variable.name);
    sizes.push_back(variable.is_extern ? 0 : variable.size);
    segments.emplace_back(variable.is_extern ? nullptr : variables_.back()->data(), sizes.back());
  }
  addresses_.emplace(
      std::make_shared<link::PatchPlan>(std::move(names), std::move(sizes), relocations), segments);
  for (uint32_t index = 0; index < variables_.size(); ++index)
    if (variables_[index])
      addresses_->bind(index, reinterpret_cast<uintptr_t>(variables_[index]->data()));
}

void Executable::bind(std::string_view name, Buffer* buffer) {
  const std::vector<abi::Variable>& variables = module_->abi.variables;
  const auto found = std::ranges::find_if(variables, [&](const abi::Variable& variable) {
    return variable.is_extern && variable.name == name;
  });
  require(found != variables.end(), CL_INVALID_VALUE,
          "the program uses no named allocation '{}': that is an `extern global` variable", name);
  if (buffer != nullptr)
    require(buffer->size() >= found->size, CL_INVALID_BUFFER_SIZE,
            "'{}' is declared with {} bytes, and the buffer has {}", name, found->size,
            buffer->size());
  const size_t index = found - variables.begin();
  std::shared_ptr<Buffer> bound = buffer != nullptr ? buffer->shared_from_this() : nullptr;
  const std::scoped_lock lock(variables_mutex_);
  addresses_->bind(index, bound ? reinterpret_cast<uintptr_t>(bound->data()) : 0);
  variables_[index].swap(bound);
}

std::shared_ptr<Buffer> Executable::variable(uint32_t index) const {
  const std::scoped_lock lock(variables_mutex_);
  return variables_.at(index);
}

std::string_view Executable::source_line(uint32_t number) const {
  std::string_view rest = source_;
  for (; number > 1 && !rest.empty(); --number)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  return rest.substr(0, rest.find_first_of("\r\n"));
}

bool Executable::is_new_fault(const KernelCode& kernel, uint32_t site, uint32_t kind) {
  const std::scoped_lock lock(runtime_mutex());
  return faults_.emplace(&kernel, site, kind).second;
}

} // namespace tenon::runtime
