#include "cli/data/value.h"

#include <algorithm>

#include "cli/data/numbers.h"
#include "cli/failure.h"

namespace tenon::cli {
namespace {

using abi::TypeKind;

constexpr uint64_t max_value_size = 1 << 20;

// A part of a value.
struct Member {
  abi::LayoutRef layout;
  uint64_t offset = 0;
  std::string path;

  const abi::Type& type() const { return *layout->type; }
  bool has_fields() const { return type().is_record(); }

  uint64_t part_count() const {
    return type().kind == TypeKind::Scalar ? 0 : has_fields() ? type().fields.size() : type().count;
  }

  Member part(uint64_t index) const {
    if (has_fields()) {
      const std::string& name = type().fields[index].name;
      return {layout->fields[index].layout, offset + layout->fields[index].offset,
              name.empty() ? path : path + "." + name};
    }
    return {layout->element ? layout->element : scalar_layout(type().scalar),
            offset + index * layout->stride, fmt::format("{}[{}]", path, index)};
  }
};

std::optional<Member> find_field(const Member& record, std::string_view name) {
  for (uint64_t i = 0; record.has_fields() && i < record.part_count(); ++i) {
    const std::string& field = record.type().fields[i].name;
    if (field == name)
      return record.part(i);
    if (auto inner = field.empty() ? find_field(record.part(i), name) : std::nullopt)
      return inner;
  }
  const size_t lane = name.size() == 1 ? std::string_view("xyzw").find(name) : name.npos;
  if (record.type().kind == TypeKind::Vector && lane < record.part_count())
    return record.part(lane);
  return std::nullopt;
}

Member find_member(Member member, std::string_view path) {
  while (!path.empty()) {
    const std::string_view step = path.substr(0, path.find_first_of(".[", 1));
    path.remove_prefix(step.size());
    std::optional<Member> next;
    if (step.starts_with('.') && step.size() > 1) {
      next = find_field(member, step.substr(1));
    } else if (step.starts_with('[') && step.ends_with(']') && !member.has_fields()) {
      const uint64_t index = parse_unsigned(step.substr(1, step.size() - 2));
      next = index < member.part_count() ? std::optional(member.part(index)) : std::nullopt;
    }
    if (!next)
      fail("{} has no member {}", abi::spelling(member.type()), step);
    member = std::move(*next);
  }
  return member;
}

// As in a C initialiser, a union is its first member.
void list_scalars(const Member& member, std::vector<Member>& scalars) {
  if (member.type().kind == TypeKind::Scalar)
    scalars.push_back(member);
  for (uint64_t i = 0; member.layout->size != 0 && i < member.part_count(); ++i) {
    list_scalars(member.part(i), scalars);
    if (member.type().kind == TypeKind::Union)
      break;
  }
}

std::vector<Member> scalars_of(const Member& member) {
  if (member.layout->size > max_value_size)
    fail("{} is too large to spell out; use a .npy file", abi::spelling(member.type()));
  std::vector<Member> scalars;
  list_scalars(member, scalars);
  return scalars;
}

std::optional<Member> first_unset(const Member& member, const std::vector<bool>& is_set) {
  if (member.type().kind == TypeKind::Scalar)
    return is_set[member.offset] ? std::nullopt : std::optional(member);
  std::optional<Member> first;
  for (uint64_t i = 0; member.layout->size != 0 && i < member.part_count(); ++i) {
    std::optional<Member> unset = first_unset(member.part(i), is_set);
    if (unset.has_value() != (member.type().kind == TypeKind::Union))
      return unset;
    first = first ? first : unset;
  }
  return first;
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  constexpr std::string_view decoration = " \t()[]{}";
  std::vector<std::string_view> words;
  for (size_t start = 0; start <= text.size();) {
    std::string_view word = text.substr(start, text.find_first_of(separators, start) - start);
    start += word.size() + 1;
    word.remove_prefix(std::min(word.find_first_not_of(decoration), word.size()));
    words.push_back(word.substr(0, word.find_last_not_of(decoration) + 1));
  }
  return words;
}

} // namespace

Value::Value(abi::LayoutRef layout)
    : layout_(std::move(layout)), bytes_(layout_->size), is_set_(layout_->size) {}

void Value::set(std::string_view path, std::string_view text) {
  const Member member = find_member({layout_}, path);
  const auto mark = [&](const Member& done) {
    std::fill_n(is_set_.begin() + static_cast<ptrdiff_t>(done.offset), done.layout->size, true);
  };
  if (text == "zeros") {
    std::fill_n(bytes_.begin() + static_cast<ptrdiff_t>(member.offset), member.layout->size, 0);
    return mark(member);
  }
  const std::vector<Member> scalars = scalars_of(member);
  std::vector<std::string_view> words = words_of(text, ",");
  if (words.size() == 1 && member.type().kind == TypeKind::Vector)
    words.resize(scalars.size(), words[0]);
  if (words.size() != scalars.size())
    fail("{} takes {} {}, not {}", abi::spelling(member.type()), scalars.size(),
         scalars.size() == 1 ? "number" : "numbers", words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    parse_number(words[i], scalars[i].type().scalar, &bytes_[scalars[i].offset]);
    mark(scalars[i]);
  }
}

void Value::set(Bytes whole) {
  bytes_ = std::move(whole);
  is_set_.assign(bytes_.size(), true);
}

const Bytes& Value::bytes() const {
  if (const auto unset = first_unset({layout_}, is_set_))
    fail("its member {} has no value", unset->path);
  return bytes_;
}

Array parse_array(std::string_view text, const abi::LayoutRef& element) {
  const size_t numbers = words_of(text, ",").size();
  const size_t each = scalars_of({element}).size();
  if (each == 0 || numbers % each != 0)
    fail("each {} takes {} numbers, and there are {}", abi::spelling(*element->type), each,
         numbers);
  Value value(abi::lay_out(abi::array_of(element->type, numbers / each)));
  value.set("", text);
  return {element, {numbers / each}, value.bytes()};
}

std::vector<uint64_t> parse_sizes(std::string_view text) {
  std::vector<uint64_t> sizes;
  for (const std::string_view word : words_of(text, ",x"))
    sizes.push_back(parse_unsigned(word));
  if (sizes.size() > 3)
    fail("there are at most 3 dimensions, not {}", sizes.size());
  return sizes;
}

} // namespace tenon::cli
