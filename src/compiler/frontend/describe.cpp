#include "compiler/frontend/describe.h"

#include <fmt/format.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "abi/bindings.h"
#include "compiler/builtins/link_builtins.h"
#include "compiler/frontend/validate.h"
#include "compiler/frontend/variables.h"
#include "compiler/ir.h"
#include "compiler/passes/checks.h"
#include "compiler/passes/collectives.h"
#include "compiler/passes/flatten.h"
#include "compiler/passes/printf.h"
#include "compiler/passes/queries.h"
#include "compiler/passes/reach.h"
#include "compiler/passes/signatures.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// No device could run a kernel with more, and a group's total cannot overflow.
constexpr uint64_t max_private_bytes = uint64_t{4} << 30;

// Once calls are inlined, each has its own copy of the callee's arrays.
class PrivateArrays {
public:
  uint64_t bytes_in(const Reach& reach) {
    uint64_t most = 0;
    for (const Function* function : reach.functions) {
      if (!bytes_.contains(function))
        bytes_.insert({function, measure(*function)});
      most = std::max(most, bytes_.at(function));
    }
    return most;
  }

private:
  uint64_t measure(const Function& function) const {
    uint64_t bytes = 0;
    for (const Instruction& instruction : instructions(function)) {
      if (const auto* call = dyn_cast<CallBase>(&instruction))
        bytes = SaturatingAdd(bytes, bytes_.lookup(call->getCalledFunction()));
      else if (const auto* variable = dyn_cast<AllocaInst>(&instruction);
               variable != nullptr && !isAllocaPromotable(variable))
        bytes = SaturatingAdd(bytes, size_of(*variable));
    }
    return bytes;
  }

  DenseMap<const Function*, uint64_t> bytes_;
};

bool shows_groups(const Function* function) {
  const std::optional<Primitive> primitive = primitive_named(function->getName());
  return primitive && !is_contained({Primitive::WorkDim, Primitive::GlobalSize, Primitive::GlobalId,
                                     Primitive::GlobalOffset},
                                    *primitive);
}

void note_options(abi::KernelAbi& kernel, const Function& function,
                  const formats::Features& features) {
  kernel.allows_non_uniform_groups =
      features.has_non_uniform_groups &&
      function.getFnAttribute(uniform_groups_attribute).getValueAsString() != "true";
  kernel.has_debug_info = function.hasFnAttribute(debug_attribute);
  kernel.is_unoptimized = function.hasFnAttribute(unoptimized_attribute);
  kernel.may_flush_denormals = function.hasFnAttribute(flush_attribute);
}

bool has_argument(const abi::KernelAbi& kernel, abi::ArgumentKind kind) {
  return std::ranges::count(kernel.arguments, kind, &abi::Argument::kind) != 0;
}

void fit_to_device(abi::KernelAbi& kernel, const formats::Features& features,
                   Diagnostics& diagnostics) {
  const uint32_t required = kernel.required_sub_group_size;
  kernel.sub_group_size = required != 0 ? required : features.sub_group_size;
  if (required != 0 && !is_contained(features.sub_group_sizes, required))
    diagnostics.error(
        fmt::format("kernel '{}' asks for sub-groups of {} work-items, but this device has {}",
                    kernel.name, required,
                    features.sub_group_sizes.empty()
                        ? "none"
                        : fmt::to_string(fmt::join(features.sub_group_sizes, ", "))));

  kernel.max_group_size = features.max_group_size;
  if (const std::optional<abi::Extent>& size = kernel.required_group_size)
    kernel.max_group_size = std::min<uint64_t>(
        kernel.max_group_size, SaturatingMultiply((*size)[0] * (*size)[1], (*size)[2]));

  if (!is_contained(features.c_features, "__opencl_c_images") &&
      (has_argument(kernel, abi::ArgumentKind::Image) ||
       has_argument(kernel, abi::ArgumentKind::Sampler)))
    diagnostics.error("kernel '" + kernel.name +
                      "' takes an image or a sampler, but this device has no images");
}

void measure_memory(abi::KernelAbi& kernel, const Reach& reach, PrivateArrays& arrays,
                    Diagnostics& diagnostics) {
  for (const GlobalVariable* global : reach.globals)
    if (space_of(*global) == abi::AddressSpace::Local)
      kernel.local_bytes += alignTo(size_of(*global), alignment_of(*global));
  for (const Function* function : reach.functions)
    if (!function->isDeclaration())
      for (const Instruction& instruction : function->getEntryBlock())
        if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
          kernel.private_bytes = SaturatingAdd(kernel.private_bytes, size_of(*variable));
  kernel.private_bytes = std::max(kernel.private_bytes, arrays.bytes_in(reach));
  if (kernel.private_bytes > max_private_bytes)
    diagnostics.error(fmt::format("kernel '{}' has more than {} GiB of private variables",
                                  kernel.name, max_private_bytes >> 30));
  kernel.local_bytes += collective_scratch_bytes(kernel, reach);
  kernel.uses_sub_groups = uses_sub_groups(reach);
  kernel.uses_groups = kernel.local_bytes != 0 || kernel.uses_sub_groups ||
                       any_of(reach.functions, shows_groups) ||
                       has_argument(kernel, abi::ArgumentKind::Local);
}

void list_allocations(abi::KernelAbi& kernel, const Reach& reach,
                      const ProgramVariables& variables) {
  for (const auto [index, argument] : enumerate(kernel.arguments))
    if (argument.has_allocation())
      kernel.allocations.push_back({argument.name, abi::Resource::Argument,
                                    static_cast<uint32_t>(index), element_size_of(argument.type)});
  SmallVector<uint32_t> used;
  for (const GlobalVariable* global : reach.globals)
    if (const auto* found = variables.find(global); found != variables.end())
      used.push_back(found - variables.begin());
  sort(used);
  for (const uint32_t index : used) {
    const abi::Variable& variable = variables.begin()[index].second;
    kernel.allocations.push_back(
        {variable.name, abi::Resource::Variable, index, element_size_of(variable.type)});
  }
}

void assign_slots(abi::KernelAbi& kernel, ArrayRef<abi::Resource> internal,
                  Diagnostics& diagnostics) {
  std::vector<uint32_t> variables;
  for (const abi::Allocation& allocation : kernel.allocations)
    if (allocation.resource == abi::Resource::Variable)
      variables.push_back(allocation.index);
  if (const std::optional<std::string> problem =
          abi::assign_bindings(kernel, internal, {}, variables))
    diagnostics.error(*problem);
}

// What printf and the queries need shows only once their arguments are followed through calls.
SmallVector<abi::Resource> find_internal_resources(abi::KernelAbi& kernel, Function& function,
                                                   const Reach& reach, Flattener& flattener,
                                                   Diagnostics& diagnostics) {
  SmallVector<abi::Resource> resources;
  const auto functions = make_pointee_range(reach.functions);
  if (any_of(functions, is_printf)) {
    flattener.flatten_kernel(function);
    kernel.printf_calls = describe_printf_calls(function, diagnostics);
    if (!kernel.printf_calls.empty())
      resources = {abi::Resource::PrintfData, abi::Resource::PrintfIndex};
  }
  if (any_of(functions, is_query)) {
    flattener.flatten_kernel(function);
    check_queries(function, diagnostics);
    resources.push_back(abi::Resource::Metadata);
  }
  if (has_argument(kernel, abi::ArgumentKind::Image))
    resources.append({abi::Resource::Metadata, abi::Resource::Images});
  append_range(resources, make_room_for_checks(kernel, reach, diagnostics.settings().check));
  return resources;
}

} // namespace

abi::ProgramAbi describe(Module& module, const formats::Features& features,
                         Diagnostics& diagnostics) {
  SmallVector<GlobalObject*> kernels;
  for (Function& function : module)
    if (is_kernel(function))
      kernels.push_back(&function);
  validate(module, ReachFinder().from(kernels), diagnostics);
  const ProgramVariables variables = describe_variables(module, diagnostics);
  if (!diagnostics.failed())
    link_builtins(module, {}, diagnostics);
  if (diagnostics.failed())
    return {};

  abi::ProgramAbi program;
  append_range(program.variables, make_second_range(variables));
  ReachFinder finder;
  PrivateArrays arrays;
  std::vector<Reach> reaches;
  for (GlobalObject* object : kernels) {
    std::optional<abi::KernelAbi> kernel = signature_of(*cast<Function>(object));
    if (!kernel) {
      diagnostics.error("kernel '" + object->getName() + "' has lost its description");
      return {};
    }
    const Reach& reach = reaches.emplace_back(finder.from({object}));
    note_options(*kernel, *cast<Function>(object), features);
    fit_to_device(*kernel, features, diagnostics);
    measure_memory(*kernel, reach, arrays, diagnostics);
    list_allocations(*kernel, reach, variables);
    if (kernel->uses_sub_groups && kernel->sub_group_size == 0)
      diagnostics.error("kernel '" + kernel->name + "' uses sub-groups, but this device has none");
    program.kernels.push_back(std::move(*kernel));
  }
  // This simplifies functions that kernels share, so it comes after all are measured.
  Flattener flattener(diagnostics.settings().check);
  for (auto [kernel, object, reach] : zip(program.kernels, kernels, reaches))
    assign_slots(
        kernel,
        find_internal_resources(kernel, *cast<Function>(object), reach, flattener, diagnostics),
        diagnostics);
  return program;
}

} // namespace tenon::compiler
