#include "abi/layout.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include <fmt/format.h>

#include "support/bytes.h"

namespace tenon::abi {
namespace {

struct ScalarFacts {
  std::string_view name;
  uint32_t size;
};

// In the order of Scalar.
constexpr std::array<ScalarFacts, 13> scalars = {{{"bool", 1},
                                                  {"char", 1},
                                                  {"uchar", 1},
                                                  {"short", 2},
                                                  {"ushort", 2},
                                                  {"int", 4},
                                                  {"uint", 4},
                                                  {"long", 8},
                                                  {"ulong", 8},
                                                  {"half", 2},
                                                  {"float", 4},
                                                  {"double", 8},
                                                  {"pointer", 8}}};

// How members are placed, and what attributes mean.
enum class Family : uint8_t { Gcc, Microsoft, Tight, Glsl };

constexpr uint32_t uncapped = UINT32_MAX;

struct RuleSet {
  Family family = Family::Gcc;
  bool aligned_vectors = false; // A vector aligns to its size, with 3 elements counted as 4.
  uint32_t pointer_size = 8;
  uint32_t natural_cap = uncapped; // On the alignment of scalars and vectors.
  uint32_t field_cap = uncapped;   // On that of members, whatever their attributes say.
  uint32_t aggregate_align = 1;    // The least alignment of an array or a struct.
  bool pads_tails = true;          // An array's or a struct's size is a multiple of its alignment.
};

// In the order of Rules.
constexpr std::array<RuleSet, rules_names.size()> rule_sets = {{
    {.aligned_vectors = true},
    {},
    {.pointer_size = 4, .natural_cap = 4},
    {.family = Family::Microsoft},
    {.aligned_vectors = true, .natural_cap = 8, .field_cap = 8},
    {.aligned_vectors = true, .natural_cap = 4, .field_cap = 4},
    {.family = Family::Tight, .natural_cap = 1, .field_cap = 1},
    {.family = Family::Glsl, .aligned_vectors = true, .aggregate_align = 16},
    {.family = Family::Glsl, .aligned_vectors = true},
    {.family = Family::Glsl, .pads_tails = false},
}};

// What a GLSL block cannot hold; empty if the type's top level is fine.
std::string_view beyond_glsl(const Type& type) {
  const auto has_attribute = [](const Field& field) { return field.packed || field.aligned != 0; };
  if (type.packed || type.pragma_pack != 0 || type.aligned != 0 || type.typedef_aligned != 0 ||
      std::ranges::any_of(type.fields, has_attribute))
    return "`packed` or `aligned` attributes";
  switch (type.kind) {
  case TypeKind::Scalar:
    if (type.scalar == Scalar::Bool)
      return "one-byte bool";
    return type.scalar == Scalar::Pointer ? "pointers" : "";
  case TypeKind::Vector:
    return type.count > 4 ? "vectors of more than 4 elements" : "";
  case TypeKind::Array:
    return type.count == 0 ? "empty arrays" : "";
  case TypeKind::Struct:
    return type.fields.empty() ? "empty structs" : "";
  case TypeKind::Union:
    return "unions";
  }
  return "";
}

class LayoutBuilder {
public:
  LayoutBuilder(Rules rules, const Type& root)
      : rules_(rules), set_(rule_sets[static_cast<size_t>(rules)]), root_(root) {}

  // A layout, and what Microsoft's rules must know of it besides.
  struct Node {
    LayoutRef layout;
    uint32_t depth = 0;
    uint32_t plain_align = 1;   // Without the attribute of its own typedef.
    uint32_t member_demand = 1; // The largest alignment that an attribute inside a struct asks for.
    bool has_attribute = false; // It, or its element, carries `aligned`.
  };

  const Node& node_of(const TypeRef& type) {
    if (const auto found = nodes_.find(type.get()); found != nodes_.end())
      return found->second;
    if (path_.size() > max_type_depth)
      refuse_depth();
    if (const auto missing = set_.family == Family::Glsl ? beyond_glsl(*type) : "";
        !missing.empty())
      refuse(*type, fmt::format("they have no {}", missing));

    Layout layout{.type = type};
    Node node;
    if (type->kind == TypeKind::Scalar || type->kind == TypeKind::Vector)
      place_scalars(layout);
    else if (type->kind == TypeKind::Array)
      place_elements(layout, node);
    else
      place_fields(layout, node);
    if (node.depth > max_type_depth)
      refuse_depth();

    node.plain_align = layout.align;
    if (type->typedef_aligned != 0 && set_.family != Family::Tight) {
      layout.align = checked_alignment(*type, type->typedef_aligned);
      node.has_attribute = true;
    }
    node.layout = std::make_shared<const Layout>(std::move(layout));
    return nodes_.emplace(type.get(), std::move(node)).first->second;
  }

private:
  const Node& node_of_part(const TypeRef& part, std::string_view step, Node& whole) {
    path_.push_back(step);
    const Node& node = node_of(part);
    path_.pop_back();
    whole.depth = std::max(whole.depth, node.depth + 1);
    return node;
  }

  void place_scalars(Layout& layout) const {
    const Type& type = *layout.type;
    const uint32_t size = type.scalar == Scalar::Pointer ? set_.pointer_size : size_of(type.scalar);
    layout.size = layout.align = size;
    if (type.kind == TypeKind::Vector) {
      if (type.count == 0 || type.count > 1024)
        refuse(type, "a vector has 1 to 1024 elements");
      layout.stride = size;
      layout.size = size * type.count;
      if (set_.aligned_vectors) {
        layout.align = static_cast<uint32_t>(std::bit_ceil(layout.size));
        if (set_.family != Family::Glsl)
          layout.size = layout.align;
      }
    }
    layout.align = std::min(layout.align, set_.natural_cap);
  }

  void place_elements(Layout& layout, Node& node) {
    const Type& type = *layout.type;
    const Node& element = node_of_part(type.element, "[]", node);
    const uint64_t element_size = element.layout->size;
    layout.element = element.layout;
    layout.align = std::max(element.layout->align, set_.aggregate_align);
    layout.stride = stride_of(*element.layout, rules_);
    if (layout.stride % layout.align != 0 && rules_ != Rules::OpenCL)
      refuse(type, fmt::format("its elements take {} bytes but are aligned to {}", element_size,
                               layout.align));
    if (layout.stride != 0 && type.count > max_type_size / layout.stride)
      refuse_size(type);
    layout.size = layout.stride * type.count;
    if (!set_.pads_tails)
      layout.size -= layout.stride - element_size;
    node.member_demand = element.member_demand;
    node.has_attribute = element.has_attribute;
  }

  void place_fields(Layout& layout, Node& node) {
    const Type& type = *layout.type;
    const uint32_t pack = type.pragma_pack != 0 ? type.pragma_pack : uncapped;
    layout.align = set_.aggregate_align;
    for (const Field& field : type.fields) {
      const Node& member = node_of_part(field.type, field.name, node);
      const bool packed = type.packed || field.packed;
      uint32_t demand = checked_alignment(type, std::max(field.aligned, 1U));
      uint32_t align = member.layout->align;
      if (set_.family == Family::Microsoft) {
        // Here an attribute never lowers an alignment, and it holds even inside a packed struct.
        demand = std::max({demand, member.member_demand, member.has_attribute ? align : 1});
        node.member_demand = std::max(node.member_demand, demand);
        align = member.plain_align;
      } else {
        demand = std::min(demand, pack);
      }
      align = std::min(std::max(packed ? 1 : std::min(align, pack), demand), set_.field_cap);

      const uint64_t offset = type.kind == TypeKind::Union ? 0 : round_up(layout.size, align);
      layout.fields.push_back({offset, align, member.layout});
      layout.size = std::max(layout.size, offset + member.layout->size);
      layout.align = std::max(layout.align, align);
      if (layout.size > max_type_size)
        refuse_size(type);
    }
    if (type.aligned != 0 && set_.family != Family::Tight) {
      layout.align = std::max(layout.align, checked_alignment(type, type.aligned));
      node.member_demand = std::max(node.member_demand, type.aligned);
      node.has_attribute = true;
    }
    if (set_.family == Family::Microsoft && layout.size == 0)
      refuse(type, "they have no empty structs");
    if (set_.pads_tails)
      layout.size = round_up(layout.size, layout.align);
  }

  uint32_t checked_alignment(const Type& type, uint32_t alignment) const {
    if (!std::has_single_bit(alignment))
      refuse(type, fmt::format("alignment {} is not a power of two", alignment));
    return alignment;
  }

  [[noreturn]] void refuse(const Type& type, std::string_view cause) const {
    std::string path = spelling(root_);
    for (const std::string_view step : path_)
      path += fmt::format("{}{}", step.empty() || step == "[]" ? "" : ".", step);
    throw LayoutError(fmt::format("{} rules cannot express `{}`{}: {}", name_of(rules_), path,
                                  path_.empty() ? "" : fmt::format(" ({})", spelling(type)),
                                  cause));
  }

  [[noreturn]] void refuse_size(const Type& type) const {
    refuse(type, fmt::format("it is larger than the limit of {} bytes", max_type_size));
  }

  [[noreturn]] void refuse_depth() {
    path_.clear();
    refuse(root_, fmt::format("it is nested more than {} deep", max_type_depth));
  }

  Rules rules_;
  const RuleSet& set_;
  const Type& root_;
  std::vector<std::string_view> path_;
  std::unordered_map<const Type*, Node> nodes_;
};

} // namespace

std::optional<Rules> rules_named(std::string_view name) {
  const auto* found = std::ranges::find(rules_names, name);
  if (found == rules_names.end())
    return std::nullopt;
  return static_cast<Rules>(found - rules_names.begin());
}

LayoutRef lay_out(const TypeRef& type, Rules rules) {
  return LayoutBuilder(rules, *type).node_of(type).layout;
}

uint64_t stride_of(const Layout& layout, Rules rules) {
  const RuleSet& set = rule_sets[static_cast<size_t>(rules)];
  if (set.family != Family::Glsl)
    return layout.size;
  return round_up(layout.size, std::max(layout.align, set.aggregate_align));
}

TypeRef array_of(TypeRef element, uint64_t count) {
  return std::make_shared<const Type>(
      Type{.kind = TypeKind::Array, .count = count, .element = std::move(element)});
}

std::string_view name_of(Scalar scalar) {
  return scalars[static_cast<size_t>(scalar)].name;
}

uint32_t size_of(Scalar scalar) {
  return scalars[static_cast<size_t>(scalar)].size;
}

std::string spelling(const Type& type) {
  std::string extents;
  const Type* base = &type;
  for (; base->kind == TypeKind::Array && base->name.empty(); base = base->element.get())
    extents += fmt::format("[{}]", base->count);
  if (!base->name.empty())
    return base->name + extents;
  if (base->kind == TypeKind::Scalar)
    return fmt::format("{}{}", name_of(base->scalar), extents);
  if (base->kind == TypeKind::Vector)
    return fmt::format("{}{}{}", name_of(base->scalar), base->count, extents);
  return (base->kind == TypeKind::Union ? "union" : "struct") + extents;
}

} // namespace tenon::abi
