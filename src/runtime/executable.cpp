#include "runtime/executable.h"

#include <algorithm>

#include "abi/bindings.h"
#include "runtime/lock.h"

namespace tenon::runtime {

Executable::Executable(Context& context, Device& device, std::shared_ptr<const Module> module,
                       std::string source)
    : context_(context.shared_from_this()), device_(device.root()), module_(std::move(module)),
      source_(std::move(source)), variables_(context, device_, module_->abi.variables),
      uploads_(device_) {
  for (const abi::KernelAbi& kernel : module_->abi.kernels) {
    using enum abi::Resource;
    const auto has = [&](abi::Resource resource) {
      return abi::find_binding(kernel, resource) != nullptr;
    };
    kernels_.push_back({kernel, device_.load(module_, kernels_.size()), has(Variable),
                        has(Metadata), has(PrintfData) || has(FaultReport)});
    if (has(PrintfData))
      kernels_.back().printf_decoder.emplace(kernel.printf_calls);
  }
  if (!kernels_.empty() && kernels_.back().abi.is_initializer)
    initializer_ = &kernels_.back();
}

const KernelCode* Executable::find_kernel(std::string_view name) const {
  for (const KernelCode& kernel : kernels())
    if (kernel.abi.name == name)
      return &kernel;
  return nullptr;
}

void Executable::initialize_once(FunctionRef<void(const KernelCode&)> run) {
  const std::scoped_lock lock(initializer_mutex_);
  if (!is_initialized_)
    run(*initializer_);
  is_initialized_ = true;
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
