// `tenon layout --emit`: C and NumPy declarations that have exactly a given layout.
#include <algorithm>
#include <bit>
#include <cctype>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "cli/data/array.h"
#include "cli/failure.h"
#include "cli/reports.h"

namespace tenon::cli {
namespace {

using abi::Layout;
using abi::TypeKind;

// A member as a host sees it: an array, of any number of dimensions, of scalars or records.
struct HostShape {
  const Layout* base;
  std::vector<uint64_t> extents;
  uint64_t base_size = 0;
  uint64_t size = 0; // Less than the layout's for a lone 3-vector, whose rest becomes padding.
};

HostShape shape_of(const Layout& layout) {
  HostShape shape{&layout};
  uint64_t stride = 0;
  for (; shape.base->element; shape.base = shape.base->element.get()) {
    shape.extents.push_back(shape.base->type->count);
    stride = shape.base->stride;
  }
  const Layout& base = *shape.base;
  const bool is_vector = base.type->kind == TypeKind::Vector;
  shape.base_size = is_vector ? base.stride : base.size;
  if (!base.type->is_record() && stride > shape.base_size)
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

// SPIR-V may give any text as a name.
std::string identifier(std::string name, std::string_view allowed_signs = "") {
  const auto is_foreign = [&](unsigned char c) {
    return c < 128 && std::isalnum(c) == 0 && allowed_signs.find(c) == std::string_view::npos;
  };
  std::ranges::replace_if(name, is_foreign, '_');
  return std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? '_' + name : name;
}

// What a record's members are called in one declaration. A name that can stay does.
class MemberNames {
public:
  // `adapt` gives a name that the host's language allows.
  template <class Adapt>
  MemberNames(const Layout& record, const Adapt& adapt) {
    for_each_member(record, 0, [&](const std::string& name, auto&&...) {
      if (adapt(name) == name && taken_.insert(name).second)
        names_[&name] = name;
    });
    for_each_member(record, 0, [&](const std::string& name, auto&&...) {
      if (!names_.contains(&name))
        names_[&name] = claim(adapt(name));
    });
  }

  // `member` is the field's own string.
  const std::string& of(const std::string& member) const { return names_.at(&member); }

  std::string claim(std::string name) {
    if (taken_.contains(name))
      name += '_';
    while (!taken_.insert(name).second)
      name += std::to_string(taken_.size());
    return name;
  }

private:
  std::set<std::string> taken_;
  std::map<const std::string*, std::string> names_;
};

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
      if (!named.layout->type->is_record())
        fail("--emit declares structs and unions, and {} is neither", named.name);
      name_for(*named.layout, named.name);
    }
    return text_;
  }

protected:
  const std::string& name_for(const Layout& record, const std::string& fallback) {
    if (const auto known = names_.find(&record); known != names_.end())
      return known->second;
    std::string stem = identifier(record.type->name.empty() ? fallback : record.type->name);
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

  static std::string scalar_name(const HostShape& shape) {
    const char kind = scalar_dtype(shape.base->type->scalar).kind;
    if (kind == 'f' && shape.base_size != 2)
      return shape.base_size == 4 ? "float" : "double";
    return fmt::format("{}int{}_t", kind == 'i' ? "" : "u", shape.base_size * 8);
  }

  // By C, C++ or the header's own includes.
  bool is_reserved(std::string_view name) const override {
    const bool is_limit = name.ends_with("_MIN") || name.ends_with("_MAX");
    if (is_limit && std::ranges::any_of(
                        std::array{"INT", "UINT", "SIZE_", "PTRDIFF_", "WCHAR_", "WINT_", "SIG_"},
                        [&](const char* start) { return name.starts_with(start); }))
      return true;
    return is_among(name,
                    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char "
                    "char8_t char16_t char32_t class co_await co_return co_yield compl concept "
                    "const const_cast consteval constexpr constinit continue decltype default "
                    "delete do double dynamic_cast else enum explicit export extern false float "
                    "for friend goto if inline int long mutable namespace new noexcept not not_eq "
                    "nullptr operator or or_eq private protected public register reinterpret_cast "
                    "requires restrict return short signed sizeof static static_assert "
                    "static_cast struct switch template this thread_local throw true try typedef "
                    "typeid typename typeof typeof_unqual union unsigned using virtual void "
                    "volatile wchar_t while xor xor_eq linux unix NULL int8_t int16_t int32_t "
                    "int64_t uint8_t uint16_t uint32_t uint64_t ");
  }

  MemberNames names_in(const Layout& record) const {
    return {record, [this](const std::string& member) {
              const std::string name = identifier(member, "$");
              return is_reserved(name) ? name + '_' : name;
            }};
  }

  std::string body_of(const Layout& record, const std::string& name) override {
    MemberNames names = names_in(record);
    return members_of(record, name, "  ", names);
  }

  std::string members_of(const Layout& record, const std::string& owner, const std::string& indent,
                         MemberNames& names) {
    std::string text;
    uint64_t filled = 0;
    const auto pad_to = [&](uint64_t end) {
      if (filled >= end)
        return;
      const uint64_t start = record.type->kind == TypeKind::Union ? 0 : filled;
      const std::string name = names.claim(fmt::format("padding_{}", filled));
      text += fmt::format("{}uint8_t {}[{}];\n", indent, name, end - start);
    };

    for (size_t index = 0; index < record.fields.size(); ++index) {
      const Layout& layout = *record.fields[index].layout;
      const std::string& name = record.type->fields[index].name;
      const HostShape shape = shape_of(layout);
      pad_to(record.fields[index].offset);
      filled = std::max(filled, record.fields[index].offset + shape.size);
      if (name.empty()) {
        text += fmt::format("{0}{1} {{\n{2}{0}}};\n", indent, keyword_of(layout),
                            members_of(layout, owner, indent + "  ", names));
        continue;
      }
      // By its tag, since in C++ a member of the same name would hide the typedef.
      const std::string base = shape.base->type->is_record()
                                   ? fmt::format("{} {}", keyword_of(*shape.base),
                                                 name_for(*shape.base, owner + "_" + name))
                                   : scalar_name(shape);
      const std::string extents =
          shape.extents.empty() ? "" : fmt::format("[{}]", fmt::join(shape.extents, "]["));
      const std::string source = spelling(*layout.type);
      const bool explain = !shape.base->type->is_record() && source != base + extents;
      text += fmt::format("{}{} {}{};{}\n", indent, base, names.of(name), extents,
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
    const MemberNames names = names_in(record);
    for_each_member(record, 0, [&](const std::string& member, uint64_t offset, const Layout&) {
      text +=
          fmt::format("TENON_ASSERT(offsetof({}, {}) == {});\n", name, names.of(member), offset);
    });
    return text;
  }
};

class NumpyDeclarer final : public Declarer {
  bool is_reserved(std::string_view name) const override {
    constexpr std::string_view words =
        " False None True and as assert async await break class continue def del elif else except "
        "finally for from global if import in is lambda nonlocal not np or pass raise return try "
        "while with yield ";
    return is_among(name, words);
  }

  std::string body_of(const Layout& record, const std::string& owner) override {
    const MemberNames distinct(record, std::identity());
    std::vector<std::string> names;
    std::vector<std::string> formats;
    std::vector<uint64_t> offsets;
    for_each_member(record, 0, [&](const std::string& name, uint64_t offset, const Layout& layout) {
      const HostShape shape = shape_of(layout);
      const std::string base =
          shape.base->type->is_record()
              ? name_for(*shape.base, owner + "_" + name)
              : fmt::format("\"<{}{}\"", scalar_dtype(shape.base->type->scalar).kind,
                            shape.base_size);
      names.push_back(fmt::format("{:?}", distinct.of(name)));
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
