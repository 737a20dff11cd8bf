#include "compiler/frontend/describe.h"

#include "abi/bindings.h"
#include "abi/layout.h"
#include "compiler/builtins/link_builtins.h"
#include "compiler/frontend/signatures.h"
#include "compiler/frontend/validate.h"
#include "compiler/frontend/variables.h"
#include "compiler/passes/ir.h"
#include "compiler/passes/primitives.h"
#include "compiler/passes/reach.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

bool shows_groups(const Function* function) {
  const std::optional<Primitive> primitive = primitive_named(function->getName());
  return primitive && !is_contained({Primitive::WorkDim, Primitive::GlobalSize, Primitive::GlobalId,
                                     Primitive::GlobalOffset},
                                    *primitive);
}

uint64_t element_size_of(const abi::TypeRef& type) {
  try {
    return type ? std::max<uint64_t>(abi::lay_out(type)->size, 1) : 1;
  } catch (const abi::LayoutError&) {
    return 1; // Larger than any buffer.
  }
}

void measure_memory(abi::KernelAbi& kernel, const Reach& reach) {
  for (const GlobalVariable* global : reach.globals)
    if (space_of(*global) == abi::AddressSpace::Local)
      kernel.local_bytes += alignTo(size_of(*global), alignment_of(*global));
  for (const Function* function : reach.functions)
    if (!function->isDeclaration())
      for (const Instruction& instruction : function->getEntryBlock())
        if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
          kernel.private_bytes += size_of(*variable);
  kernel.uses_groups = kernel.local_bytes != 0 || any_of(reach.functions, shows_groups) ||
                       any_of(kernel.arguments, [](const abi::Argument& argument) {
                         return argument.kind == abi::ArgumentKind::Local;
                       });
}

void list_allocations(abi::KernelAbi& kernel, const Reach& reach,
                      const ProgramVariables& variables) {
  for (const auto [index, argument] : enumerate(kernel.arguments))
    if (argument.kind != abi::ArgumentKind::Value)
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

} // namespace

abi::ProgramAbi describe(Module& module, Diagnostics& diagnostics) {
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
  for (GlobalObject* object : kernels) {
    Function& function = *cast<Function>(object);
    std::optional<abi::KernelAbi> kernel = signature_of(function);
    if (!kernel) {
      diagnostics.error("kernel '" + function.getName() + "' has lost its description");
      continue;
    }
    const Reach reach = finder.from({object});
    measure_memory(*kernel, reach);
    list_allocations(*kernel, reach, variables);
    assign_slots(*kernel, {}, diagnostics);
    program.kernels.push_back(std::move(*kernel));
  }
  return program;
}

} // namespace tenon::compiler
