// A program that is ready to run on its device.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "abi/printf_decoder.h"
#include "link/linker.h"
#include "runtime/buffer.h"
#include "runtime/device.h"

namespace tenon::runtime {

struct KernelCode {
  const abi::KernelAbi& abi;
  std::shared_ptr<DeviceKernel> device_kernel;
  std::optional<abi::PrintfDecoder> printf_decoder;
};

// The name that a program's source has in logs and reports.
inline constexpr std::string_view source_name = "program.cl";

class Executable {
public:
  // `source` is only for reports, and may be empty.
  Executable(Context& context, Device& device, std::shared_ptr<const Module> module,
             std::string source);
  Executable(Context& context, std::shared_ptr<const Module> module, std::string source)
      : Executable(context, context.device(), std::move(module), std::move(source)) {}

  Context& context() const { return *context_; }
  // A root.
  Device& device() const { return device_; }
  const Module& module() const { return *module_; }
  const std::vector<KernelCode>& kernels() const { return kernels_; }
  std::string_view source_line(uint32_t number) const;

  // Gives a named allocation its buffer, or with null takes it away.
  void bind(std::string_view name, Buffer* buffer);
  // By index into the ABI's variables; null for a named allocation that is not bound.
  std::shared_ptr<Buffer> variable(uint32_t index) const;

  // True the first time that a place in a kernel fails in some way.
  bool is_new_fault(const KernelCode& kernel, uint32_t site, uint32_t kind);

private:
  void create_variables();

  std::shared_ptr<Context> context_;
  Device& device_;
  std::shared_ptr<const Module> module_;
  std::string source_;
  std::vector<KernelCode> kernels_;

  mutable std::mutex variables_mutex_;
  std::vector<std::shared_ptr<Buffer>> variables_;
  std::optional<link::Linker> addresses_; // Those that initialisers hold.

  std::set<std::tuple<const KernelCode*, uint32_t, uint32_t>> faults_; // Under the runtime lock.
};

} // namespace tenon::runtime
