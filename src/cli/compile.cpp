#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/ranges.h>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/compile_target.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/shader.h"
#include "cli/visa.h"
#include "devices/cuda/features.h"
#include "runtime/program.h"

namespace tenon::cli {
namespace {

void compile_for_cpu(const CompileJob& job) {
  if (!job.value("--cpu").empty())
    setenv("TENON_CPU", job.value("--cpu").c_str(), 1);
  const auto module = build_files(find_device(), job.files, job.build_options);
  if (job.explain)
    explain(job, *module, [](formats::GenerateRequest&) {});
  if (!job.output.empty())
    write_file(job.output, runtime::export_binary(find_device(), module));
}

// One module of the kernels' own. No two have a symbol in common, and their headers differ at most
// in the version's digits.
std::string join_ptx(std::span<const Bytes> kernels) {
  std::string_view newest_header;
  std::string bodies;
  for (const Bytes& kernel : kernels) {
    const std::string_view text = as_text(kernel);
    const size_t end = text.find('\n', text.find(".address_size"));
    newest_header = std::max(newest_header, text.substr(0, end));
    bodies += text.substr(end);
  }
  return std::string(newest_header) + bodies;
}

void compile_to_ptx(const CompileJob& job) {
  const Aim aim = [&](formats::GenerateRequest& request) {
    request.target = formats::PtxTarget{job.value("--arch", "sm_70")};
  };
  const auto module =
      build_for_target(job, read_inputs(job), devices::cuda::language_features(), aim);
  if (job.output.empty())
    return;
  write_file(job.output, bytes_of(join_ptx(generate_each_kernel(*module, aim))));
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
  if (target_name.empty() && extension_of(job.output) == ".ptx")
    tell("warning: {} is a binary for the CPU; --target ptx gives PTX\n", job.output);
  setenv("TENON_DEVICES", "cpu", 1);
  target.compile(job);
  return 0;
}

} // namespace tenon::cli
