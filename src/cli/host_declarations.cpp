// `tenon layout --emit`: C and NumPy declarations that have exactly a given layout.
#include <algorithm>
#include <bit>
#include <cctype>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "cli/failure.h"
#include "cli/reports.h"

namespace tenon::cli {
namespace {

using abi::Layout;
using abi::Scalar;
using abi::TypeKind;

bool is_record(const Layout& layout) {
  return layout.type->kind == TypeKind::Struct || layout.type->kind == TypeKind::Union;
}

// A member as a host sees it: an array, of any number of dimensions, of scalars or records.
struct Shape {
  const Layout* base;
  std::vector<uint64_t> extents;
  uint64_t base_size = 0;
  uint64_t size = 0; // Less than the layout's for a lone 3-vector, whose rest becomes padding.
};

Shape shape_of(const Layout& layout) {
  Shape shape{&layout};
  uint64_t stride = 0;
  for (; shape.base->element; shape.base = shape.base->element.get()) {
    shape.extents.push_back(shape.base->type->count);
    stride = shape.base->stride;
  }
  const Layout& base = *shape.base;
  const bool is_vector = base.type->kind == TypeKind::Vector;
  shape.base_size = is_vector ? base.stride : base.size;
  if (!is_record(base) && stride > shape.base_size)
    shape.extents.push_back(stride / shape.base_size); // With the padding between the elements.
  else if (is_vector)
    shape.extents.push_back(base.type->count);
  shape.size =
      std::reduce(shape.extents.begin(), shape.extents.end(), shape.base_size, std::multiplies());
  if (layout.element && shape.size != layout.size)
    fail("`{}` cannot be declared as an array: only some of its elements are followed by padding",
         spelling(*layout.type));
  return shape;
}

// As NumPy has it: 'b', 'i', 'u' or 'f'.
char class_of(Scalar scalar) {
  constexpr std::string_view classes = "biuiuiuiufffu"; // In the order of Scalar.
  return classes.at(static_cast<size_t>(scalar));
}

// Calls `visit` with each named member and its offset, those of anonymous members included.
template <class Visit>
void for_each_member(const Layout& record, uint64_t start, const Visit& visit) {
  for (size_t index = 0; index < record.fields.size(); ++index) {
    const abi::FieldLayout& field = record.fields[index];
    const std::string& name = record.type->fields[index].name;
    if (name.empty())
      for_each_member(*field.layout, start + field.offset, visit);
    else
      visit(name, start + field.offset, *field.layout);
  }
}

std::set<std::string> member_names(const Layout& record) {
  std::set<std::string> names;
  for_each_member(record, 0, [&](const std::string& name, auto&&...) { names.insert(name); });
  return names;
}

// `words` has a space on either side of each.
bool is_among(std::string_view name, std::string_view words) {
  return words.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

// Declares each record once, before its first use.
class Declarer {
public:
  virtual ~Declarer() = default;

  std::string declare_all(std::span<const NamedLayout> layouts) {
    for (const NamedLayout& named : layouts) {
      if (!is_record(*named.layout))
        fail("--emit declares structs and unions, and {} is neither", named.name);
      name_for(*named.layout, named.name);
    }
    return text_;
  }

protected:
  const std::string& name_for(const Layout& record, const std::string& fallback) {
    if (const auto known = names_.find(&record); known != names_.end())
      return known->second;
    std::string stem = record.type->name.empty() ? fallback : record.type->name;
    std::ranges::replace_if(
        stem, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; }, '_');
    if (is_reserved(stem))
      stem += '_';

    // One declaration may reach us as several trees, and two scopes may use one name.
    const std::string body = body_of(record, stem);
    std::string name = stem;
    for (int copy = 2; bodies_.contains(name) && bodies_[name] != body; ++copy)
      name = fmt::format("{}_{}", stem, copy);
    if (bodies_.emplace(name, body).second)
      text_ += declaration_of(record, name, body);
    return names_[&record] = name;
  }

private:
  virtual bool is_reserved(std::string_view name) const = 0;
  virtual std::string body_of(const Layout& record, const std::string& name) = 0;
  virtual std::string declaration_of(const Layout& record, const std::string& name,
                                     const std::string& body) const = 0;

  std::string text_;
  std::unordered_map<const Layout*, std::string> names_;
  std::map<std::string, std::string> bodies_;
};

class CDeclarer final : public Declarer {
  static std::string_view keyword_of(const Layout& record) {
    return record.type->kind == TypeKind::Union ? "union" : "struct";
  }

  static std::string scalar_name(const Shape& shape) {
    const char kind = class_of(shape.base->type->scalar);
    if (kind == 'f' && shape.base_size != 2)
      return shape.base_size == 4 ? "float" : "double";
    return fmt::format("{}int{}_t", kind == 'i' ? "" : "u", shape.base_size * 8);
  }

  // The names that OpenCL C allows, and C++, C or the header's own includes do not.
  bool is_reserved(std::string_view name) const override {
    return is_among(name,
                    " alignas alignof and and_eq asm bitand bitor catch char8_t char16_t char32_t "
                    "class co_await co_return co_yield compl concept const_cast consteval "
                    "constexpr constinit decltype delete dynamic_cast explicit export friend "
                    "mutable namespace new noexcept not not_eq nullptr operator or or_eq protected "
                    "public reinterpret_cast requires static_assert static_cast template this "
                    "thread_local throw try typeid typename typeof typeof_unqual using virtual "
                    "wchar_t xor xor_eq linux unix int8_t int16_t int32_t int64_t uint8_t "
                    "uint16_t uint32_t uint64_t ");
  }

  std::string host_name(std::string member, const std::set<std::string>& taken) const {
    if (is_reserved(member))
      while (taken.contains(member))
        member += '_';
    return member;
  }

  std::string body_of(const Layout& record, const std::string& name) override {
    std::set<std::string> taken = member_names(record);
    return members_of(record, name, "  ", taken);
  }

  std::string members_of(const Layout& record, const std::string& owner, const std::string& indent,
                         std::set<std::string>& taken) {
    std::string text;
    uint64_t filled = 0;
    const auto pad_to = [&](uint64_t end) {
      if (filled >= end)
        return;
      const uint64_t start = record.type->kind == TypeKind::Union ? 0 : filled;
      std::string name = fmt::format("padding_{}", filled);
      while (!taken.insert(name).second)
        name += '_';
      text += fmt::format("{}uint8_t {}[{}];\n", indent, name, end - start);
    };

    for (size_t index = 0; index < record.fields.size(); ++index) {
      const Layout& layout = *record.fields[index].layout;
      const std::string& name = record.type->fields[index].name;
      const Shape shape = shape_of(layout);
      pad_to(record.fields[index].offset);
      filled = std::max(filled, record.fields[index].offset + shape.size);
      if (name.empty()) {
        text += fmt::format("{0}{1} {{\n{2}{0}}};\n", indent, keyword_of(layout),
                            members_of(layout, owner, indent + "  ", taken));
        continue;
      }
      const std::string base =
          is_record(*shape.base) ? name_for(*shape.base, owner + "_" + name) : scalar_name(shape);
      const std::string extents =
          shape.extents.empty() ? "" : fmt::format("[{}]", fmt::join(shape.extents, "]["));
      const std::string source = spelling(*layout.type);
      const bool explain = !is_record(*shape.base) && source != base + extents;
      text += fmt::format("{}{} {}{};{}\n", indent, base, host_name(name, taken), extents,
                          explain ? fmt::format(" /* {} */", source) : "");
    }
    pad_to(record.size);
    return text;
  }

  // The assertions are outside the guard, so that two headers that disagree do not compile.
  std::string declaration_of(const Layout& record, const std::string& name,
                             const std::string& body) const override {
    // A typedef may ask for more than an array of the type could keep.
    const uint64_t align = std::gcd(record.size, uint64_t{record.align});
    std::string text = fmt::format("\n#ifndef TENON_DECLARED_{0}\n#define TENON_DECLARED_{0}\n"
                                   "typedef {1} TENON_ALIGNED({2}) {0} {{\n{3}}} {0};\n#endif\n"
                                   "TENON_ASSERT(sizeof({0}) == {4});\n",
                                   name, keyword_of(record), align, body, record.size);
    const std::set<std::string> taken = member_names(record);
    for_each_member(record, 0, [&](const std::string& member, uint64_t offset, const Layout&) {
      text += fmt::format("TENON_ASSERT(offsetof({}, {}) == {});\n", name, host_name(member, taken),
                          offset);
    });
    return text;
  }
};

class NumpyDeclarer final : public Declarer {
  bool is_reserved(std::string_view name) const override {
    constexpr std::string_view words = " False None True and as assert async await class def del "
                                       "elif except finally from import in is lambda nonlocal not "
                                       "np or pass raise try with yield ";
    return is_among(name, words);
  }

  std::string body_of(const Layout& record, const std::string& owner) override {
    std::vector<std::string> names;
    std::vector<std::string> formats;
    std::vector<uint64_t> offsets;
    for_each_member(record, 0, [&](const std::string& name, uint64_t offset, const Layout& layout) {
      const Shape shape = shape_of(layout);
      const std::string base =
          is_record(*shape.base)
              ? name_for(*shape.base, owner + "_" + name)
              : fmt::format("\"<{}{}\"", class_of(shape.base->type->scalar), shape.base_size);
      names.push_back(fmt::format("\"{}\"", name));
      formats.push_back(shape.extents.empty()
                            ? base
                            : fmt::format("({}, ({}{}))", base, fmt::join(shape.extents, ", "),
                                          shape.extents.size() == 1 ? "," : ""));
      offsets.push_back(offset);
    });
    return fmt::format("    \"names\": [{}],\n    \"formats\": [{}],\n    \"offsets\": [{}],\n"
                       "    \"itemsize\": {},\n",
                       fmt::join(names, ", "), fmt::join(formats, ", "), fmt::join(offsets, ", "),
                       record.size);
  }

  std::string declaration_of(const Layout&, const std::string& name,
                             const std::string& body) const override {
    return fmt::format("\n{} = np.dtype({{\n{}}})\n", name, body);
  }
};

} // namespace

void print_c_header(std::span<const NamedLayout> layouts) {
  fmt::print(R"(/* Written by `tenon layout`: {} rules, for C11 and C++11. */
#include <stddef.h>
#include <stdint.h>

#ifndef TENON_ALIGNED
#ifdef _MSC_VER
#define TENON_ALIGNED(bytes) __declspec(align(bytes))
#else
#define TENON_ALIGNED(bytes) __attribute__((aligned(bytes)))
#endif
#ifdef __cplusplus
#define TENON_ASSERT(fact) static_assert(fact, #fact)
#else
#define TENON_ASSERT(fact) _Static_assert(fact, #fact)
#endif
#endif

/* All padding is spelt out, so the host's own rules have no say. */
#pragma pack(push, 1)
{}
#pragma pack(pop)
)",
             name_of(layouts.front().rules), CDeclarer().declare_all(layouts));
}

void print_numpy_module(std::span<const NamedLayout> layouts) {
  fmt::print("# Written by `tenon layout`: {} rules.\nimport numpy as np\n{}",
             name_of(layouts.front().rules), NumpyDeclarer().declare_all(layouts));
}

} // namespace tenon::cli
