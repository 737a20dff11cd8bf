#include "cli/compile_target.h"

#include <algorithm>

#include "cli/build.h"
#include "cli/data/value.h"
#include "cli/explain.h"
#include "cli/failure.h"
#include "cli/files.h"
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

} // namespace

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

} // namespace tenon::cli
