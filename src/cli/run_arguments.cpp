#include "cli/run_arguments.h"

#include <algorithm>
#include <filesystem>

#include "cli/failure.h"
#include "cli/files.h"
#include "runtime/process.h"

namespace tenon::cli {
namespace {

using abi::ArgumentKind;

bool uses_variable(const abi::KernelAbi& kernel, uint32_t index) {
  return std::ranges::any_of(kernel.bindings, [&](const abi::Binding& binding) {
    return binding.resource == abi::Resource::Variable && binding.argument == index;
  });
}

abi::LayoutRef layout_or_null(const abi::TypeRef& type) {
  return type ? abi::lay_out(type) : nullptr;
}

abi::LayoutRef or_bytes(const abi::LayoutRef& layout) {
  return layout ? layout : scalar_layout(abi::Scalar::U8);
}

Array read_array(std::string_view path, const abi::LayoutRef& element) {
  Bytes file = read_file(std::string(path));
  return about(path, [&] { return from_npy(decode_npy(std::move(file)), element); });
}

bool is_npy_name(std::string_view text) {
  return extension_of(text) == ".npy";
}

void set_value(Parameter& parameter, std::string_view member, std::string_view text) {
  if (!parameter.value)
    parameter.value.emplace(parameter.layout);
  if (!member.empty() || !is_npy_name(text))
    return parameter.value->set(member, text);
  Array array = read_array(text, parameter.layout);
  if (element_count(array.shape) != 1)
    fail("it is one {}, and {} has the shape {}", abi::spelling(*parameter.layout->type), text,
         shape_text(array.shape));
  parameter.value->set(std::move(array.data));
}

uint64_t local_bytes_of(const Parameter& parameter, std::string_view text) {
  if (text.find_first_not_of("0123456789,x") != text.npos)
    fail("it is local memory, and takes a number of elements, not '{}'", text);
  const uint64_t count = element_count(parse_sizes(text));
  if (count == 0)
    fail("it is local memory, and takes at least 1 element");
  return checked_product(count, or_bytes(parameter.layout)->size);
}

std::string declaration(const abi::Argument& argument) {
  constexpr std::array<std::string_view, 5> spaces = {"", "global ", "constant ", "local ", ""};
  const bool says_const = argument.is_const && argument.space != abi::AddressSpace::Constant;
  std::string_view type = argument.type_name;
  const bool is_pointer = argument.kind != ArgumentKind::Value && type.ends_with('*');
  type.remove_suffix(is_pointer ? 1 : 0);
  return fmt::format("{}{}{} {}{}", spaces[static_cast<size_t>(argument.space)],
                     says_const ? "const " : "", type, is_pointer ? "*" : "", argument.name);
}

} // namespace

RunArguments::RunArguments(const abi::ProgramAbi& program, const abi::KernelAbi& kernel,
                           Shape range)
    : range_(std::move(range)) {
  for (uint32_t index = 0; const abi::Argument& argument : kernel.arguments)
    parameters_.push_back({.name = argument.name,
                           .kind = argument.kind,
                           .index = index++,
                           .layout = layout_or_null(argument.type)});
  for (uint32_t index = 0; index < program.variables.size(); ++index)
    if (const abi::Variable& variable = program.variables[index]; variable.is_extern)
      parameters_.push_back({.name = variable.name,
                             .kind = ArgumentKind::Buffer,
                             .is_variable = true,
                             .is_needed = uses_variable(kernel, index),
                             .index = index,
                             .layout = layout_or_null(variable.type)});
}

Parameter& RunArguments::find(std::string_view name) {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end())
    fail("the kernel has no argument '{}'", name);
  return *found;
}

std::optional<Array> RunArguments::make_array(const Parameter& parameter,
                                              std::string_view text) const {
  const abi::LayoutRef element = or_bytes(parameter.layout);
  if (text == "null")
    return std::nullopt;
  if (text == "zeros" || text.starts_with("zeros:")) {
    Shape shape = range_;
    if (text != "zeros") {
      shape = parse_sizes(text.substr(text.find(':') + 1));
      std::ranges::reverse(shape);
    }
    const uint64_t size = checked_product(element_count(shape), element->size);
    if (size == 0 || size > runtime::usable_memory())
      fail("a buffer cannot have {} bytes", size);
    return Array{element, shape, Bytes(size)};
  }
  // A lone number is more likely a size, or meant for another argument, than a buffer of one.
  const bool is_list = text.find_first_of(",[") != text.npos;
  std::error_code ignored;
  if (is_npy_name(text) || std::filesystem::exists(text, ignored))
    return read_array(text, parameter.layout);
  if (!is_list)
    fail("it is a buffer, and takes FILE.npy, zeros, zeros:X[,Y[,Z]], a list [A,B,...] or null, "
         "not '{}'",
         text);
  return parse_array(text, element);
}

void RunArguments::assign(std::string_view word) {
  const auto [target, text] = split_assignment(word);
  const std::string_view name = target.substr(0, target.find_first_of(".["));
  const std::string_view member = target.substr(name.size());
  Parameter& parameter = find(name);
  about(fmt::format("argument '{}'", target), [&] {
    if (member.empty() && parameter.is_given)
      fail("it is given twice");
    if (text.empty())
      fail("its value is empty");
    if (parameter.kind == ArgumentKind::Value)
      set_value(parameter, member, text);
    else if (!member.empty())
      fail("'{}' is a pointer, and has no members", name);
    else if (parameter.kind == ArgumentKind::Local)
      parameter.local_bytes = local_bytes_of(parameter, text);
    else
      parameter.array = make_array(parameter, text);
  });
  parameter.is_given = true;
}

Parameter& RunArguments::result(std::string_view name) {
  Parameter& parameter = find(name);
  if (parameter.kind == ArgumentKind::Buffer && !parameter.is_given)
    assign(fmt::format("{}=zeros", name));
  if (!parameter.array)
    fail("argument '{}' is not a buffer, so it cannot be saved", name);
  return parameter;
}

void RunArguments::require_complete() const {
  std::vector<std::string> missing;
  for (const Parameter& parameter : parameters_) {
    if (!parameter.is_given && parameter.is_needed)
      missing.push_back(fmt::format("'{}'", parameter.name));
    if (parameter.value)
      about(fmt::format("argument '{}'", parameter.name), [&] { parameter.value->bytes(); });
  }
  if (!missing.empty())
    fail("missing {} {}; give each as NAME=VALUE", missing.size() == 1 ? "argument" : "arguments",
         fmt::join(missing, ", "));
}

std::string signature(const abi::ProgramAbi& program, const abi::KernelAbi& kernel) {
  std::vector<std::string> arguments(kernel.arguments.size());
  std::ranges::transform(kernel.arguments, arguments.begin(), declaration);
  std::string text = fmt::format("  kernel void {}({})", kernel.name, fmt::join(arguments, ", "));
  for (uint32_t index = 0; index < program.variables.size(); ++index) {
    const abi::Variable& variable = program.variables[index];
    if (variable.is_extern && uses_variable(kernel, index))
      text += fmt::format("\n  extern global {} {}[]",
                          variable.type ? abi::spelling(*variable.type) : "void", variable.name);
  }
  return text;
}

std::pair<std::string_view, std::string_view> split_assignment(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == word.npos)
    fail("'{}' is not NAME=VALUE", word);
  return {word.substr(0, equals), word.substr(equals + 1)};
}

} // namespace tenon::cli
