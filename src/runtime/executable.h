// A program that is ready to run on its device.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/printf_decoder.h"
#include "runtime/function_ref.h"
#include "runtime/uploads.h"
#include "runtime/variables.h"

namespace tenon::runtime {

struct KernelCode {
  const abi::KernelAbi& abi;
  std::shared_ptr<DeviceKernel> device_kernel;
  // What its bindings say, since every launch asks.
  bool uses_variables;
  bool has_metadata;
  bool has_reports;
  std::optional<abi::PrintfDecoder> printf_decoder;
};

// The name that a program's source has in logs and reports.
inline constexpr std::string_view source_name = "program.cl";

class Executable {
public:
  // `source` is only for reports, and may be empty.
  Executable(Context& context, Device& device, std::shared_ptr<const Module> module,
             std::string source);

  Context& context() const { return *context_; }
  // A root.
  Device& device() const { return device_; }
  const Module& module() const { return *module_; }
  // Those that the application may launch.
  std::span<const KernelCode> kernels() const {
    return std::span(kernels_).first(kernels_.size() - (has_initializer() ? 1 : 0));
  }
  const KernelCode* find_kernel(std::string_view name) const; // Null if there is none.
  std::string_view source_line(uint32_t number) const;

  Variables& variables() { return variables_; }
  Uploads& uploads() { return uploads_; }

  // Whether a kernel constructs the variables.
  bool has_initializer() const { return initializer_ != nullptr; }
  // Has `run` launch it, unless it has run.
  void initialize_once(FunctionRef<void(const KernelCode&)> run);

  // True the first time that a place in a kernel fails in some way.
  bool is_new_fault(const KernelCode& kernel, uint32_t site, uint32_t kind);

private:
  std::shared_ptr<Context> context_;
  Device& device_;
  std::shared_ptr<const Module> module_;
  std::string source_;
  std::vector<KernelCode> kernels_;

  Variables variables_;
  Uploads uploads_;

  const KernelCode* initializer_ = nullptr;
  std::mutex initializer_mutex_;
  bool is_initialized_ = false;

  std::set<std::tuple<const KernelCode*, uint32_t, uint32_t>> faults_; // Under the runtime lock.
};

} // namespace tenon::runtime
