#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/executable.h"

namespace tenon::runtime {

// A request with the device's features, and the settings and working folder of this process.
formats::BuildRequest build_request(const Device& device, formats::BuildGoal goal,
                                    std::string options);

// Has the compiler, or the cache, make a module. On failure it returns null, and `log` says why.
struct BuildResult {
  formats::Outcome outcome = formats::Outcome::Failure;
  std::string log;
  std::shared_ptr<const Module> module;
};
BuildResult build_module(const formats::BuildRequest& request);

// The module with the generic variant of each kernel. Throws if one cannot be generated.
Bytes export_binary(Device& device, const std::shared_ptr<const Module>& module);

class Program : public Counted<Program>, public _cl_program {
public:
  // All that a build changes.
  struct State {
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    std::shared_ptr<const Module> module;
    std::shared_ptr<Executable> executable;
  };

  // Without source, it is for link().
  Program(Context& context, std::optional<std::string> source);
  Program(Context& context, ByteView binary);

  Context& context() const { return *context_; }
  const std::optional<std::string>& source() const { return source_; }
  State state() const;

  // These throw when they fail, with the log in the state.
  void build(const std::string& options);
  void compile(const std::string& options, std::vector<formats::SourceFile> headers);
  void link(const std::string& options, std::vector<Bytes> modules);

  // Empty if there is none yet.
  std::shared_ptr<const Bytes> binary();

  // Throws unless it has been built.
  std::shared_ptr<Executable> executable() const;
  // It cannot be built again while it has kernels.
  void add_kernel() { ++kernel_count_; }
  void remove_kernel() { --kernel_count_; }

private:
  struct FailureCodes {
    cl_int options;
    cl_int other;
  };

  template <class Make>
  void run_build(const std::string& options, FailureCodes codes, const Make& make);
  BuildResult adapt_binary() const;

  std::shared_ptr<Context> context_;
  std::optional<std::string> source_;
  std::shared_ptr<const Module> loaded_; // What the application's binary held.
  std::atomic<uint32_t> kernel_count_ = 0;

  mutable std::mutex mutex_;
  State state_;
  std::shared_ptr<const Bytes> binary_;
};

} // namespace tenon::runtime
