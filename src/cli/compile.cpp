#include "cli/compile.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/ranges.h>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/data/value.h"
#include "cli/explain.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/shader.h"
#include "devices/cuda/features.h"
#include "devices/cuda/ptx_text.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/program.h"

namespace tenon::cli {
namespace {

abi::Extent read_group(const std::string& text, uint64_t limit) {
  const Shape sizes = parse_sizes(text);
  if (const uint64_t items = element_count(sizes); items == 0 || items > limit)
    fail("a group has 1 to {} work-items, not {}", limit, items);
  abi::Extent group{1, 1, 1};
  std::ranges::copy(sizes, group.begin());
  return group;
}

// It describes the code that a large launch on separate buffers gets.
void explain(const CompileJob& job, const runtime::Module& module, const Aim& aim) {
  if (module.abi.kernels.empty())
    fmt::print("There are no kernels.\n");
  for (const abi::KernelAbi& kernel : module.abi.kernels) {
    formats::GenerateRequest request = request_for(module, kernel);
    aim(request);
    request.explain = true;
    request.variant = {.small_ids = true, .no_alias = true};
    if (kernel.required_group_size)
      request.variant.group_size = *kernel.required_group_size;
    else if (!job.local.empty() && kernel.uses_groups)
      request.variant.group_size =
          about("--local", [&] { return read_group(job.local, module.features.max_group_size); });
    print_explanation(request, generate(request));
  }
}

void compile_for_cpu(const CompileJob& job) {
  if (!job.value("--cpu").empty())
    setenv("TENON_CPU", job.value("--cpu").c_str(), 1);
  const auto module = build_files(find_device(), job.files, job.build_options);
  if (job.explain)
    explain(job, *module, [](formats::GenerateRequest&) {});
  if (!job.output.empty())
    write_file(job.output, runtime::export_binary(find_device(), module));
}

void compile_to_ptx(const CompileJob& job) {
  const Aim aim = [&](formats::GenerateRequest& request) {
    request.target = formats::PtxTarget{job.value("--arch", "sm_70")};
  };
  const auto module =
      build_for_target(job, read_inputs(job), devices::cuda::language_features(), aim);
  if (job.output.empty())
    return;
  write_file(job.output, bytes_of(devices::cuda::join_ptx(generate_each_kernel(*module, aim))));
}

// The first is the default.
std::vector<CompileTarget> all_targets() {
  return {
      {"cpu",
       {{"--cpu", "an LLVM CPU name, such as x86-64-v3 (default: this machine)"}},
       compile_for_cpu},
      {"ptx", {{"--arch", "the oldest GPU that it is for (default: sm_70)"}}, compile_to_ptx},
      spirv_target(),
      visa_target(),
  };
}

// The options of all targets, each name once.
class TargetOptions {
public:
  TargetOptions(CommandLine& line, const std::vector<CompileTarget>& targets) {
    for (const CompileTarget& target : targets)
      for (const TargetOption& option : target.options) {
        Shared& shared = options_[option.name];
        shared.targets.push_back(target.name);
        shared.help.push_back(fmt::format("For {}: {}", target.name, option.help));
        shared.is_flag = option.is_flag;
      }
    for (auto& [name, shared] : options_) {
      const std::string help = fmt::to_string(fmt::join(shared.help, "\n"));
      shared.is_flag ? line.flag(name, shared.is_set, help) : line.option(name, shared.value, help);
    }
  }

  std::map<std::string, std::string> given_for(const CompileTarget& target) const {
    std::map<std::string, std::string> given;
    for (const auto& [name, shared] : options_) {
      if (!shared.is_set && shared.value.empty())
        continue;
      const auto own = std::ranges::find(target.options, name, &TargetOption::name);
      if (own == target.options.end())
        fail_usage(fmt::format("{} is for --target {}", name, fmt::join(shared.targets, " or ")));
      if (!own->choices.empty() && std::ranges::count(own->choices, shared.value) == 0)
        fail_usage(fmt::format("{} is {} for --target {}, not {}", name,
                               fmt::join(own->choices, " or "), target.name, shared.value));
      given[name] = shared.value;
    }
    return given;
  }

private:
  struct Shared {
    std::vector<std::string> targets;
    std::vector<std::string> help;
    bool is_flag = false;
    bool is_set = false;
    std::string value;
  };
  std::map<std::string, Shared> options_;
};

const CompileTarget& choose_target(const std::vector<CompileTarget>& targets,
                                   const std::string& name, const CompileJob& job) {
  const auto has = [](const std::vector<std::string>& extensions, const std::string& path) {
    return std::ranges::count(extensions, extension_of(path)) != 0;
  };
  const auto found = std::ranges::find_if(targets, [&](const CompileTarget& target) {
    return name.empty() ? has(target.extensions, job.output) ||
                              has(target.input_extensions, job.files.front())
                        : target.name == name;
  });
  return found == targets.end() ? targets.front() : *found;
}

void require_consistent(const CompileJob& job) {
  if (job.output.empty() && !job.explain)
    fail_usage("--output is required, unless --explain is given");
  if (!job.local.empty() && !job.explain)
    fail_usage("--local is for --explain");
  if (job.output.empty())
    return;
  require_writable(job.output);
  for (const std::string& file : job.files)
    if (std::error_code ignored; std::filesystem::equivalent(file, job.output, ignored))
      fail("the output would overwrite the input {}", file);
}

} // namespace

std::vector<Bytes> read_inputs(const CompileJob& job) {
  std::vector<Bytes> inputs(job.files.size());
  std::ranges::transform(job.files, inputs.begin(), read_file);
  return inputs;
}

std::shared_ptr<const runtime::Module> build_for_target(const CompileJob& job,
                                                        std::vector<Bytes> inputs,
                                                        const formats::Features& features,
                                                        const Aim& aim) {
  auto request =
      runtime::build_request(find_device(), formats::BuildGoal::Executable, job.build_options);
  request.features = features;
  for (size_t index = 0; index < inputs.size(); ++index)
    add_input(request, job.files[index], std::move(inputs[index]));
  auto module = build(request);
  if (job.explain)
    explain(job, *module, aim);
  return module;
}

formats::GenerateRequest request_for(const runtime::Module& module, const abi::KernelAbi& kernel) {
  return {module.module, kernel, {}, runtime::environment().cpu, runtime::environment().settings};
}

formats::GenerateReply generate(const formats::GenerateRequest& request) {
  formats::GenerateReply reply = runtime::ask_compiler(request);
  print_log(reply.log);
  if (reply.outcome != formats::Outcome::Success)
    fail("cannot generate code for kernel '{}'", request.kernel.name);
  return reply;
}

std::vector<Bytes> generate_each_kernel(const runtime::Module& module, const Aim& aim) {
  if (module.abi.kernels.empty())
    fail("there are no kernels");
  std::vector<Bytes> kernels;
  kernels.reserve(module.abi.kernels.size());
  for (const abi::KernelAbi& kernel : module.abi.kernels) {
    formats::GenerateRequest request = request_for(module, kernel);
    aim(request);
    kernels.push_back(generate(request).gpu_code);
  }
  return kernels;
}

int compile_command(CommandLine& line) {
  const std::vector<CompileTarget> targets = all_targets();
  std::vector<std::string> names(targets.size());
  std::ranges::transform(targets, names.begin(), &CompileTarget::name);

  CompileJob job;
  std::string target_name;
  line.option("FILE", job.files,
              "OpenCL C, SPIR-V or program binaries, to link together; or vISA, to convert",
              Need::Required);
  line.option("-o,--output", job.output, "The program binary, or the target's code, to write");
  line.choice("--target", target_name, names, "The kind of code (default: cpu)");
  TargetOptions target_options(line, targets);
  line.flag("--explain", job.explain, "Show each kernel's width, and which lines are slow");
  line.option("-l,--local", job.local, "The size of a work-group, for --explain");
  const BuildOptions build_options(line);
  line.parse();

  const CompileTarget& target = choose_target(targets, target_name, job);
  job.target_options = target_options.given_for(target);
  job.build_options = build_options.text();
  require_consistent(job);
  setenv("TENON_DEVICES", "cpu", 1);
  target.compile(job);
  return 0;
}

} // namespace tenon::cli
