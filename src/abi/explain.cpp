#include "abi/explain.h"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "support/bytes.h"

namespace tenon::abi {
namespace {

constexpr size_t most_listed_fields = 64;

// "a float3", "an int"
std::string with_article(const Type& type) {
  const std::string name = spelling(type);
  return fmt::format("{} {}", name.find_first_of("aeioAEIO") == 0 ? "an" : "a", name);
}

// Finds the first member that two layouts of one type treat differently.
class DifferenceFinder {
public:
  std::optional<std::string> find(const Layout& wanted, const Layout& given,
                                  const std::string& path) {
    if (!seen_.insert(&wanted).second)
      return std::nullopt;
    if (wanted.element)
      return find(*wanted.element, *given.element, path + "[]");
    for (size_t index = 0; index < wanted.fields.size(); ++index) {
      const FieldLayout& here = wanted.fields[index];
      const FieldLayout& there = given.fields[index];
      const std::string name = member_path(path, wanted.type->fields[index].name);
      if (here.offset != there.offset)
        return aligned_member(here.layout.get(), here.align, name);
      if (auto inside = find(*here.layout, *there.layout, name))
        return inside;
    }
    if (wanted.size == given.size)
      return std::nullopt;
    if (wanted.fields.empty())
      return fmt::format("{}{}, aligned to {} and {} bytes long", subject(path),
                         with_article(*wanted.type), wanted.align, wanted.size);
    return aligned_member(&wanted, wanted.align, path);
  }

private:
  static std::string member_path(const std::string& path, const std::string& name) {
    return path.empty() || name.empty() ? path + name : path + "." + name;
  }

  static std::string subject(const std::string& path) {
    return path.empty() ? "it is " : fmt::format("`{}` is ", path);
  }

  // Names the innermost member that asks for this alignment.
  static std::string aligned_member(const Layout* layout, uint32_t align, std::string path) {
    for (;;) {
      const auto cause = std::ranges::find(layout->fields, align, &FieldLayout::align);
      if (cause != layout->fields.end()) {
        path = member_path(path, layout->type->fields[cause - layout->fields.begin()].name);
        layout = cause->layout.get();
      } else if (layout->element && layout->element->align == align) {
        path += "[]";
        layout = layout->element.get();
      } else {
        return fmt::format("{}{}, aligned to {}", subject(path), with_article(*layout->type),
                           align);
      }
    }
  }

  std::unordered_set<const Layout*> seen_;
};

// "20 bytes is this struct under x86_64 rules; `position` is a float3, aligned to 16"
std::optional<std::string> other_rules_cause(const Layout& wanted, uint64_t given_size) {
  for (size_t index = 0; index < rules_names.size(); ++index) {
    LayoutRef given;
    try {
      given = lay_out(wanted.type, static_cast<Rules>(index));
    } catch (const LayoutError&) {
      continue; // Then the host cannot have used these.
    }
    if (given->size != given_size)
      continue;
    const TypeKind kind = wanted.type->kind;
    const auto difference = DifferenceFinder().find(wanted, *given, "");
    return fmt::format("{} bytes is this {} under {} rules{}{}", given_size,
                       kind == TypeKind::Struct ? "struct" : "type", rules_names[index],
                       difference ? "; " : "", difference.value_or(""));
  }
  return std::nullopt;
}

std::optional<std::string> missing_fields_cause(const Layout& wanted, uint64_t given_size) {
  if (wanted.type->kind != TypeKind::Struct)
    return std::nullopt;
  uint32_t align = 1;
  for (size_t next = 1; next < wanted.fields.size(); ++next) {
    const FieldLayout& field = wanted.fields[next - 1];
    align = std::max(align, field.align);
    if (round_up(field.offset + field.layout->size, align) == given_size)
      return fmt::format("{} bytes is this struct without `{}`{}", given_size,
                         wanted.type->fields[next].name,
                         next + 1 < wanted.fields.size() ? " and what follows it" : "");
  }
  return std::nullopt;
}

std::optional<std::string> scalar_cause(const Type& type, uint64_t given_size) {
  const uint32_t element_size = size_of(type.scalar);
  if (type.kind == TypeKind::Vector && given_size != 0 && given_size % element_size == 0)
    return fmt::format("{} bytes is {} of its elements, but it has {}", given_size,
                       given_size / element_size, type.count);
  if (type.kind != TypeKind::Scalar)
    return std::nullopt;
  const bool is_float = type.scalar >= Scalar::F16 && type.scalar <= Scalar::F64;
  if (is_float && (given_size == 4 || given_size == 8))
    return fmt::format("the host passed a {}", given_size == 4 ? "float" : "double");
  if (given_size == 8)
    return "the host passed a size_t, a 64-bit integer or a memory object";
  if (given_size == 4)
    return "the host passed a 32-bit int";
  return std::nullopt;
}

std::string likely_cause(const Layout& wanted, uint64_t given_size) {
  if (auto cause = other_rules_cause(wanted, given_size))
    return *cause;
  if (auto cause = scalar_cause(*wanted.type, given_size))
    return *cause;
  if (auto cause = missing_fields_cause(wanted, given_size))
    return *cause;
  if (given_size == sizeof(void*))
    return "the host gave the size of a pointer or a memory object, not that of the value";
  return "the host declares the type differently";
}

std::string field_table(const Layout& layout) {
  std::string table = fmt::format("\n  {:>6} {:>6}  field", "offset", "size");
  const size_t listed = std::min(layout.fields.size(), most_listed_fields);
  for (size_t index = 0; index < listed; ++index) {
    const Field& field = layout.type->fields[index];
    table += fmt::format("\n  {:>6} {:>6}  {} {}", layout.fields[index].offset,
                         layout.fields[index].layout->size, spelling(*field.type), field.name);
  }
  if (listed < layout.fields.size())
    table += fmt::format("\n  and {} more", layout.fields.size() - listed);
  return table;
}

} // namespace

std::string explain_argument_size(const KernelAbi& kernel, uint32_t index, uint64_t given_size,
                                  Rules rules) {
  const Argument& argument = kernel.arguments.at(index);
  const std::string subject = fmt::format("argument {} (`{} {}`) of kernel '{}'", index,
                                          argument.type_name, argument.name, kernel.name);
  if (argument.kind == ArgumentKind::Local)
    return fmt::format("{} is in local memory, so its size is the number of bytes to allocate, "
                       "and {} will not do",
                       subject, given_size);
  if (argument.kind == ArgumentKind::Sampler)
    return fmt::format("{} takes a cl_sampler of {} bytes, but {} bytes were given", subject,
                       sizeof(void*), given_size);
  if (argument.is_bound())
    return fmt::format("{} takes a cl_mem of {} bytes, but {} bytes were given; pass "
                       "sizeof(cl_mem), not the size of the data",
                       subject, sizeof(void*), given_size);

  const LayoutRef wanted = lay_out(argument.type, rules);
  return fmt::format(
      "{} takes {} bytes{}, but {} bytes were given.\nLikely cause: {}.{}", subject, wanted->size,
      rules == Rules::OpenCL ? "" : fmt::format(" under {} rules", name_of(rules)), given_size,
      likely_cause(*wanted, given_size), wanted->fields.empty() ? "" : field_table(*wanted));
}

} // namespace tenon::abi
