// The targets of `tenon compile`, and what they share. compile.cpp lists them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/messages.h"
#include "runtime/context.h"

namespace tenon::cli {

// The command line.
struct CompileJob {
  std::vector<std::string> files;
  std::string output; // Empty only with `explain`.
  std::string build_options;
  bool explain = false;
  std::string local;
  std::map<std::string, std::string> target_options; // Those given, by name.

  bool has(const std::string& option) const { return target_options.contains(option); }
  std::string value(const std::string& option, const std::string& otherwise = "") const {
    return has(option) ? target_options.at(option) : otherwise;
  }
};

// Several targets may have an option of one name, each with its own help and choices.
struct TargetOption {
  std::string name; // "--arch"
  std::string help;
  std::vector<std::string> choices; // If empty, anything goes.
  bool is_flag = false;
};

struct CompileTarget {
  std::string name;
  std::vector<TargetOption> options;
  void (*compile)(const CompileJob& job);    // Explains and writes, as the job asks.
  std::vector<std::string> extensions;       // An output with one of these needs no --target.
  std::vector<std::string> input_extensions; // Nor does an input with one of these.
};

// Makes a request one for the target.
using Aim = std::function<void(formats::GenerateRequest&)>;

// The contents of the job's files.
std::vector<Bytes> read_inputs(const CompileJob& job);

// Describes the code that each kernel gets for a large launch on separate buffers.
void explain(const CompileJob& job, const runtime::Module& module, const Aim& aim);

// Builds the inputs with a target's features, and explains the code if the job asks for that.
std::shared_ptr<const runtime::Module> build_for_target(const CompileJob& job,
                                                        std::vector<Bytes> inputs,
                                                        const formats::Features& features,
                                                        const Aim& aim);

// For the generic variant of a kernel, on the CPU until it is aimed.
formats::GenerateRequest request_for(const runtime::Module& module, const abi::KernelAbi& kernel);

// Shows the log, and throws a Failure if there is no code.
formats::GenerateReply generate(const formats::GenerateRequest& request);

// The gpu_code of each kernel's generic variant. A module without kernels is a Failure.
std::vector<Bytes> generate_each_kernel(const runtime::Module& module, const Aim& aim);

} // namespace tenon::cli
