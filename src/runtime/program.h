#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/executable.h"
#include "runtime/function_ref.h"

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
  using Devices = std::span<Device* const>;

  // All that a build for one device changes.
  struct State {
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    std::shared_ptr<const Module> module;
    std::shared_ptr<Executable> executable;
  };

  // Without source, it is for load() or link().
  Program(Context& context, std::vector<Device*> devices, std::optional<std::string> source);
  // Throws unless it is valid SPIR-V.
  static std::shared_ptr<Program> from_spirv(Context& context, ByteView code);

  Context& context() const { return *context_; }
  const std::vector<Device*>& devices() const { return devices_; }
  const std::optional<std::string>& source() const { return source_; }
  // Empty unless it was made from that.
  ByteView spirv() const { return spirv_.code; }
  // For later builds.
  void specialize(uint32_t id, ByteView value);
  // Here and below, a sub-device that is not one of the program's stands for its parent.
  // One that has not been built has its parent's state.
  State state(const Device& device) const;

  // Gives a new program its binary for one device.
  void load(const Device& device, ByteView binary);

  // These throw when they fail for any device, with the log in its state.
  void build(Devices devices, const std::string& options);
  void compile(Devices devices, const std::string& options,
               const std::vector<formats::SourceFile>& headers);
  void link(Devices devices, const std::string& options,
            std::span<const std::shared_ptr<Program>> inputs);

  // Empty if there is none yet.
  std::shared_ptr<const Bytes> binary(const Device& device);

  // These throw unless it has been built. Devices with one root share an executable where they
  // can, and the list has each once.
  std::shared_ptr<Executable> executable(const Device& device) const;
  std::vector<std::shared_ptr<Executable>> executables() const;

  // It cannot be built again while it has kernels.
  void add_kernel() { ++kernel_count_; }
  void remove_kernel() { --kernel_count_; }

private:
  struct Build {
    std::shared_ptr<Device> device;
    std::shared_ptr<const Module> loaded; // What the application's binary held.
    State state;
    std::shared_ptr<const Bytes> binary;
  };

  struct FailureCodes {
    cl_int options;
    cl_int other;
  };

  using Make = FunctionRef<BuildResult(const Build&)>;

  bool has_input() const { return source_ || !spirv_.code.empty(); }
  size_t index_of(const Device& device) const;
  std::vector<Build*> start_builds(Devices devices);
  void end_build(Build& build, State next);
  void run_builds(Devices devices, const std::string& options, FailureCodes codes, Make make);
  cl_int run_build(const Build& build, FailureCodes codes, Make make, State& next);
  formats::BuildRequest source_request(const Device& device, formats::BuildGoal goal,
                                       const std::string& options) const;

  std::shared_ptr<Context> context_;
  std::vector<Device*> devices_;
  std::optional<std::string> source_;
  std::vector<formats::SpecializationConstant> constants_;
  std::atomic<uint32_t> kernel_count_ = 0;

  mutable std::mutex mutex_; // For the states, binaries and specialisations.
  formats::SpirvModule spirv_;
  std::vector<Build> builds_;
};

} // namespace tenon::runtime
