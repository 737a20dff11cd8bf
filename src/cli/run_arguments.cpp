#include "cli/run_arguments.h"

#include <algorithm>
#include <filesystem>

#include "cli/data/png.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/reports.h"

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

// `channels` is for a PNG; 0 keeps its own.
NpyArray read_numbers(std::string_view path, int channels) {
  Bytes file = read_file(std::string(path));
  return about(path, [&] {
    return extension_of(path) == ".png" ? decode_png(file, channels) : decode_npy(std::move(file));
  });
}

Array read_array(std::string_view path, const abi::LayoutRef& element) {
  const bool is_pixel =
      element && element->type->kind == abi::TypeKind::Vector && element->type->count <= 4;
  NpyArray numbers = read_numbers(path, is_pixel ? static_cast<int>(element->type->count) : 0);
  return about(path, [&] { return from_npy(std::move(numbers), element); });
}

bool is_npy_name(std::string_view text) {
  return extension_of(text) == ".npy";
}

bool is_file(std::string_view text) {
  std::error_code ignored;
  return is_npy_name(text) || extension_of(text) == ".png" ||
         std::filesystem::exists(text, ignored);
}

bool is_zeros(std::string_view text) {
  return text == "zeros" || text.starts_with("zeros:");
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

// SPIR-V need not name them.
std::string name_of_argument(const abi::KernelAbi& kernel, uint32_t index) {
  const std::string& name = kernel.arguments[index].name;
  return name.empty() ? fmt::format("arg{}", index) : name;
}

std::string declaration(const abi::KernelAbi& kernel, uint32_t index) {
  std::string text = declared_type(kernel.arguments[index]);
  if (text.ends_with('*'))
    text.insert(text.size() - 1, " ");
  else
    text += ' ';
  return text + name_of_argument(kernel, index);
}

// 0 if the source leaves it to the host.
uint64_t declared_count(const abi::Variable& variable) {
  return variable.size / std::max<uint64_t>(or_bytes(layout_or_null(variable.type))->size, 1);
}

} // namespace

RunArguments::RunArguments(const abi::ProgramAbi& program, const abi::KernelAbi& kernel,
                           Shape range)
    : range_(std::move(range)) {
  for (uint32_t index = 0; index < kernel.arguments.size(); ++index) {
    const abi::Argument& argument = kernel.arguments[index];
    parameters_.push_back({.name = name_of_argument(kernel, index),
                           .kind = argument.kind,
                           .index = index,
                           .layout = layout_or_null(argument.type),
                           .image = ImageArgument(argument.image_type)});
  }
  for (uint32_t index = 0; index < program.variables.size(); ++index) {
    const abi::Variable& variable = program.variables[index];
    if (!variable.is_extern)
      continue;
    const bool is_hidden = std::ranges::count(parameters_, variable.name, &Parameter::name) != 0;
    parameters_.push_back({.name = (is_hidden ? "::" : "") + variable.name,
                           .kind = ArgumentKind::Buffer,
                           .is_variable = true,
                           .is_needed = uses_variable(kernel, index),
                           .index = index,
                           .layout = layout_or_null(variable.type),
                           .declared_count = declared_count(variable)});
  }
}

Parameter& RunArguments::find(std::string_view name) {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end())
    fail("the kernel has no argument '{}'", name);
  return *found;
}

Shape RunArguments::zeros_shape(const Parameter& parameter, std::string_view text) const {
  if (text == "zeros")
    return parameter.declared_count != 0 ? Shape{parameter.declared_count} : range_;
  const Shape sizes = parse_sizes(text.substr(text.find(':') + 1));
  return {sizes.rbegin(), sizes.rend()};
}

std::optional<Array> RunArguments::make_array(const Parameter& parameter,
                                              std::string_view text) const {
  const abi::LayoutRef element = or_bytes(parameter.layout);
  if (text == "null")
    return std::nullopt;
  if (is_zeros(text))
    return zeros(element, zeros_shape(parameter, text));
  if (is_file(text))
    return read_array(text, parameter.layout);
  // A lone number is more likely a size, or meant for another argument, than a buffer of one.
  if (text.find_first_of(",[") == text.npos && parameter.declared_count != 1)
    fail("it is a buffer, and takes FILE.npy, zeros, zeros:X[,Y[,Z]], a list [A,B,...] or null, "
         "not '{}'",
         text);
  return parse_array(text, element);
}

void RunArguments::assign_image(Parameter& parameter, std::string_view member,
                                std::string_view text) const {
  if (member == ".format")
    parameter.image.set_format(text);
  else if (!member.empty())
    fail("'{}' is an image, and its only member is 'format'", parameter.name);
  else if (is_zeros(text))
    parameter.image.set_size(zeros_shape(parameter, text));
  else if (is_file(text))
    parameter.image.set_pixels(read_numbers(text, 4));
  else
    fail("it is an image, and takes FILE.png, FILE.npy, zeros or zeros:X[,Y[,Z]], not '{}'", text);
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
    else if (parameter.kind == ArgumentKind::Image)
      assign_image(parameter, member, text);
    else if (!member.empty())
      fail("'{}' is a {}, and has no members", name,
           parameter.kind == ArgumentKind::Sampler ? "sampler" : "pointer");
    else if (parameter.kind == ArgumentKind::Sampler)
      parameter.sampler = parse_sampler(text);
    else if (parameter.kind == ArgumentKind::Local)
      parameter.local_bytes = local_bytes_of(parameter, text);
    else
      parameter.array = make_array(parameter, text);
  });
  parameter.is_given |= parameter.kind != ArgumentKind::Image || member.empty();
}

Parameter& RunArguments::result(std::string_view name) {
  Parameter& parameter = find(name);
  const bool is_image = parameter.kind == ArgumentKind::Image;
  if ((is_image || parameter.kind == ArgumentKind::Buffer) && !parameter.is_given)
    assign(fmt::format("{}=zeros", name));
  if (!is_image && !parameter.array)
    fail("argument '{}' is not a buffer, so it cannot be saved", name);
  return parameter;
}

void RunArguments::complete() {
  std::vector<std::string> missing;
  for (Parameter& parameter : parameters_) {
    if (!parameter.is_given && parameter.is_needed)
      missing.push_back(fmt::format("'{}'", parameter.name));
    about(fmt::format("argument '{}'", parameter.name), [&] {
      if (parameter.value)
        parameter.value->bytes();
      if (parameter.kind == ArgumentKind::Image && parameter.is_given)
        parameter.array = parameter.image.make_pixels();
    });
  }
  if (!missing.empty())
    fail("missing {} {}; give each as NAME=VALUE", missing.size() == 1 ? "argument" : "arguments",
         fmt::join(missing, ", "));
}

std::string signature(const abi::ProgramAbi& program, const abi::KernelAbi& kernel) {
  std::vector<std::string> arguments(kernel.arguments.size());
  for (uint32_t index = 0; index < arguments.size(); ++index)
    arguments[index] = declaration(kernel, index);
  std::string text = fmt::format("  kernel void {}({})", kernel.name, fmt::join(arguments, ", "));
  for (uint32_t index = 0; index < program.variables.size(); ++index) {
    const abi::Variable& variable = program.variables[index];
    if (!variable.is_extern || !uses_variable(kernel, index))
      continue;
    text += fmt::format("\n  extern global {} {}",
                        variable.type ? abi::spelling(*variable.type) : "void", variable.name);
    if (const uint64_t count = declared_count(variable); count != 1)
      text += count == 0 ? "[]" : fmt::format("[{}]", count);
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
