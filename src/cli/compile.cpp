#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/data/value.h"
#include "cli/explain.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "devices/cuda/features.h"
#include "devices/cuda/ptx_text.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/program.h"

namespace tenon::cli {
namespace {

constexpr const char* default_architecture = "sm_70";

struct Options {
  std::vector<std::string> files;
  std::string output;
  std::string target = "cpu";
  std::string cpu;
  std::string architecture;
  bool explain = false;
  std::string local;

  bool is_ptx() const { return target == "ptx"; }
};

void require_consistent(const Options& options) {
  if (options.output.empty() && !options.explain)
    fail_usage("--output is required, unless --explain is given");
  if (!options.cpu.empty() && options.is_ptx())
    fail_usage("--cpu is for --target cpu");
  if (!options.architecture.empty() && !options.is_ptx())
    fail_usage("--arch is for --target ptx");
  if (!options.local.empty() && !options.explain)
    fail_usage("--local is for --explain");
  if (options.output.empty())
    return;
  require_writable(options.output);
  for (const std::string& file : options.files)
    if (std::error_code ignored; std::filesystem::equivalent(file, options.output, ignored))
      fail("the output would overwrite the input {}", file);
}

std::shared_ptr<const runtime::Module> build_for_gpu(const Options& options,
                                                     const std::string& build_options) {
  auto request =
      runtime::build_request(find_device(), formats::BuildGoal::Executable, build_options);
  request.features = devices::cuda::language_features();
  for (const std::string& path : options.files)
    add_input(request, path, read_file(path));
  return build(request);
}

// For the generic variant.
formats::GenerateRequest request_for(const Options& options, const runtime::Module& module,
                                     const abi::KernelAbi& kernel) {
  formats::GenerateRequest request{
      module.module, kernel, {}, runtime::environment().cpu, runtime::environment().settings};
  if (options.is_ptx())
    request.ptx = {options.architecture.empty() ? default_architecture : options.architecture};
  return request;
}

formats::GenerateReply generate(const formats::GenerateRequest& request) {
  formats::GenerateReply reply = runtime::ask_compiler(request);
  print_log(reply.log);
  if (reply.outcome != formats::Outcome::Success)
    fail("cannot generate code for kernel '{}'", request.kernel.name);
  return reply;
}

Bytes export_ptx(const Options& options, const runtime::Module& module) {
  if (module.abi.kernels.empty())
    fail("there are no kernels");
  std::vector<Bytes> kernels;
  kernels.reserve(module.abi.kernels.size());
  for (const abi::KernelAbi& kernel : module.abi.kernels)
    kernels.push_back(generate(request_for(options, module, kernel)).gpu_code);
  const std::string text = devices::cuda::join_ptx(kernels);
  return {text.begin(), text.end()};
}

abi::Extent read_group(const std::string& text, uint64_t limit) {
  const Shape sizes = parse_sizes(text);
  if (const uint64_t items = element_count(sizes); items == 0 || items > limit)
    fail("a group has 1 to {} work-items, not {}", limit, items);
  abi::Extent group{1, 1, 1};
  std::ranges::copy(sizes, group.begin());
  return group;
}

// It describes the code that a large launch on separate buffers gets.
void explain(const Options& options, const runtime::Module& module) {
  if (module.abi.kernels.empty())
    fmt::print("There are no kernels.\n");
  for (const abi::KernelAbi& kernel : module.abi.kernels) {
    formats::GenerateRequest request = request_for(options, module, kernel);
    request.explain = true;
    request.variant = {.small_ids = true, .no_alias = true};
    if (kernel.required_group_size)
      request.variant.group_size = *kernel.required_group_size;
    else if (!options.local.empty() && kernel.uses_groups)
      request.variant.group_size = about(
          "--local", [&] { return read_group(options.local, module.features.max_group_size); });
    print_explanation(request, generate(request));
  }
}

} // namespace

int compile_command(CommandLine& line) {
  Options options;
  line.option("FILE", options.files, "OpenCL C, SPIR-V or program binaries, to link together",
              Need::Required);
  line.option("-o,--output", options.output, "The program binary, or the PTX, to write");
  line.choice("--target", options.target, {"cpu", "ptx"}, "The kind of code (default: cpu)");
  line.option("--cpu", options.cpu, "An LLVM CPU name, such as x86-64-v3 (default: this machine)");
  line.option(
      "--arch", options.architecture,
      fmt::format("The oldest GPU that the PTX is for (default: {})", default_architecture));
  line.flag("--explain", options.explain, "Show each kernel's width, and which lines are slow");
  line.option("-l,--local", options.local, "The size of a work-group, for --explain");
  const BuildOptions build_options(line);
  line.parse();
  require_consistent(options);

  setenv("TENON_DEVICES", "cpu", 1);
  if (!options.cpu.empty())
    setenv("TENON_CPU", options.cpu.c_str(), 1);
  const auto module = options.is_ptx()
                          ? build_for_gpu(options, build_options.text())
                          : build_files(find_device(), options.files, build_options.text());
  if (options.explain)
    explain(options, *module);
  if (!options.output.empty())
    write_file(options.output, options.is_ptx() ? export_ptx(options, *module)
                                                : runtime::export_binary(find_device(), module));
  return 0;
}

} // namespace tenon::cli
