#include <algorithm>

#include "abi/bindings.h"
#include "abi/printf_format.h"
#include "cli/reports.h"
#include "cli/table.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

void print_section(std::string_view title, const Table& table) {
  if (table.size() > 1) {
    fmt::print("  {}\n", title);
    table.print(4);
  }
}

void print_kernel(const abi::KernelAbi& kernel, const abi::ProgramAbi& program) {
  fmt::print("kernel {}{}{}\n", printable(kernel.name), kernel.attributes.empty() ? "" : " ",
             printable(kernel.attributes));
  fmt::print("  argument block: {} bytes; local variables: {} bytes; private: {} bytes\n",
             kernel.block_size, kernel.local_bytes, kernel.private_bytes);

  Table arguments("rlllrr");
  arguments.row("index", "name", "type", "kind", "offset", "size");
  for (const abi::Argument& argument : kernel.arguments)
    arguments.row(arguments.size() - 1, printable(argument.name), declared_type(argument),
                  name_of(argument.kind), argument.offset, argument.size);
  print_section("arguments", arguments);

  Table bindings("rllr");
  bindings.row("slot", "resource", "name", "offset");
  for (const abi::Binding& binding : kernel.bindings)
    bindings.row(binding.slot, name_of(binding.resource),
                 printable(name_of(binding, kernel, program)), binding.offset);
  print_section("binding table", bindings);

  Table allocations("rllr");
  allocations.row("id", "resource", "name", "element size");
  for (const abi::Allocation& allocation : kernel.allocations)
    allocations.row(allocations.size() - 1, name_of(allocation.resource),
                    printable(allocation.name), allocation.element_size);
  print_section("allocations", allocations);

  Table calls("rll");
  calls.row("id", "format", "arguments");
  for (const abi::PrintfCall& call : kernel.printf_calls) {
    std::vector<std::string> types(call.arguments.size());
    std::ranges::transform(call.arguments, types.begin(), [](auto a) { return abi::spelling(a); });
    calls.row(calls.size() - 1, fmt::format("{:?}", call.format),
              fmt::to_string(fmt::join(types, ", ")));
  }
  print_section("printf formats", calls);
}

template <class Enum, size_t Count>
std::string_view word_for(Enum value, const char* const (&words)[Count]) {
  return std::to_array(words).at(static_cast<size_t>(value));
}

} // namespace

void print_text(const abi::ProgramAbi& program) {
  if (program.kernels.empty())
    fmt::print("There are no kernels.\n");
  for (const abi::KernelAbi& kernel : program.kernels) {
    if (&kernel != program.kernels.data())
      fmt::print("\n");
    print_kernel(kernel, program);
  }

  Table variables("llrrl");
  variables.row("name", "element type", "size", "alignment");
  for (const abi::Variable& variable : program.variables)
    variables.row(printable(variable.name),
                  variable.type ? printable(spelling(*variable.type)) : "", variable.size,
                  variable.alignment, variable.is_extern ? "bound by the host" : "");
  if (variables.size() > 1) {
    fmt::print("\nprogram-scope variables\n");
    variables.print(2);
  }
}

void print_text(const formats::ProgramBinary& binary) {
  fmt::print("Tenon program binary ({}), made by version {}\n", name_of(binary.kind),
             printable(binary.version));
  fmt::print("  options: {:?}; checks: {}; module: {} bytes\n", binary.options,
             name_of(binary.check), binary.module.size());
  Table images("lllrrrl");
  images.row("kernel", "target", "variant", "width", "bytes", "relocations", "needs");
  for (const formats::NativeImage& native : binary.images)
    images.row(printable(binary.abi.kernels.at(native.kernel).name), printable(native.target),
               native.variant == abi::Variant{} ? "generic" : "specialised", native.footprint.width,
               size_of(native.image), native.image.relocations.size(),
               printable(fmt::to_string(fmt::join(native.needs, " "))));
  print_section("native images", images);
  if (binary.kind == formats::BuildGoal::Executable) {
    fmt::print("\n");
    print_text(binary.abi);
  }
}

std::string_view name_of(abi::ImageAccess access) {
  return word_for(access, {"none", "read_only", "write_only", "read_write"});
}

std::string_view name_of(abi::AddressSpace space) {
  return word_for(space, {"private", "global", "constant", "local", "generic"});
}

std::string_view name_of(formats::BuildGoal kind) {
  return word_for(kind, {"object", "library", "executable"});
}

std::string_view name_of(formats::CheckLevel level) {
  return word_for(level, {"off", "bounds", "races"});
}

std::string_view name_of(const abi::Binding& binding, const abi::KernelAbi& kernel,
                         const abi::ProgramAbi& program) {
  if (binding.resource == abi::Resource::Argument)
    return kernel.arguments.at(binding.argument).name;
  if (binding.resource == abi::Resource::Variable)
    return program.variables.at(binding.argument).name;
  return {};
}

std::string declared_type(const abi::Argument& argument) {
  if (argument.kind == abi::ArgumentKind::Image)
    return fmt::format("{} {}", name_of(argument.access), printable(argument.type_name));
  if (!argument.has_allocation())
    return printable(argument.type_name);
  const bool says_const = argument.is_const && argument.space != abi::AddressSpace::Constant;
  return fmt::format("{} {}{}{}{}", name_of(argument.space), says_const ? "const " : "",
                     argument.is_volatile ? "volatile " : "", printable(argument.type_name),
                     argument.is_restrict ? " restrict" : "");
}

uint64_t size_of(const link::Image& image) {
  uint64_t size = 0;
  for (const link::Segment& segment : image.segments)
    size += segment.bytes.size();
  return size;
}

} // namespace tenon::cli
