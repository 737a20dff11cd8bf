#include "compiler/builtins/signature.h"

#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace tenon::compiler::builtins {
namespace {

using llvm::StringRef;

struct ScalarInfo {
  StringRef name;
  StringRef code;
  unsigned bits;
};

// In the order of `Scalar`.
constexpr std::array<ScalarInfo, 12> scalars{{
    {"char", "c", 8},
    {"uchar", "h", 8},
    {"short", "s", 16},
    {"ushort", "t", 16},
    {"int", "i", 32},
    {"uint", "j", 32},
    {"long", "l", 64},
    {"ulong", "m", 64},
    {"half", "Dh", 16},
    {"float", "f", 32},
    {"double", "d", 64},
    {"void", "v", 0},
}};

std::optional<Scalar> take_scalar(StringRef& text, StringRef ScalarInfo::* spelling) {
  for (const auto& [index, info] : llvm::enumerate(scalars))
    if (text.consume_front(info.*spelling))
      return static_cast<Scalar>(index);
  return std::nullopt;
}

// A name that is preceded by its length.
std::optional<StringRef> take_name(StringRef& text) {
  size_t length = 0;
  if (text.consumeInteger(10, length) || length > text.size())
    return std::nullopt;
  const StringRef name = text.take_front(length);
  text = text.drop_front(length);
  return name;
}

bool take_lanes(StringRef& text, unsigned& lanes) {
  return !text.consumeInteger(10, lanes) && llvm::is_contained({2U, 3U, 4U, 8U, 16U}, lanes);
}

// Reads the part of the Itanium mangling that built-ins use.
class ParameterReader {
public:
  explicit ParameterReader(StringRef text) : text_(text) {}

  bool done() const { return text_.empty(); }

  std::optional<Parameter> parameter() {
    if (!text_.consume_front("P"))
      return value();
    if (text_.starts_with("U3AS"))
      text_ = text_.substr(5);
    text_ = text_.ltrim("rVK");
    const bool atomic = text_.consume_front("U7_Atomic");
    std::optional<Parameter> type = value();
    if (!type || type->pointer)
      return std::nullopt;
    // The qualified type counts too, even when its only qualifier is `private`, which is not spelt.
    seen_.append(atomic ? 2 : 1, *type);
    type->pointer = true;
    return seen_.emplace_back(*type);
  }

private:
  std::optional<Parameter> value() {
    if (text_.consume_front("S"))
      return substitution();
    if (take_name(text_))
      return seen_.emplace_back(Parameter{Scalar::Named});
    unsigned lanes = 1;
    if (text_.consume_front("Dv") && !(take_lanes(text_, lanes) && text_.consume_front("_")))
      return std::nullopt;
    const std::optional<Scalar> scalar = take_scalar(text_, &ScalarInfo::code);
    if (!scalar)
      return std::nullopt;
    const Parameter type{*scalar, lanes};
    return lanes == 1 ? type : seen_.emplace_back(type);
  }

  std::optional<Parameter> substitution() {
    unsigned number = 0;
    const size_t index = text_.consumeInteger(36, number) ? 0 : size_t{number} + 1;
    if (!text_.consume_front("_") || index >= seen_.size())
      return std::nullopt;
    return seen_[index];
  }

  StringRef text_;
  llvm::SmallVector<Parameter, 8> seen_;
};

Rounding take_rounding(StringRef& name) {
  static constexpr std::array<std::pair<StringRef, Rounding>, 4> suffixes{{
      {"_rte", Rounding::ToEven},
      {"_rtz", Rounding::ToZero},
      {"_rtp", Rounding::Up},
      {"_rtn", Rounding::Down},
  }};
  for (const auto& [suffix, rounding] : suffixes)
    if (name.consume_back(suffix))
      return rounding;
  return Rounding::Default;
}

bool split_name(StringRef name, Signature& signature) {
  signature.stem = name;
  if (name.consume_front("convert_")) {
    signature.stem = "convert";
    signature.rounding = take_rounding(name);
    signature.saturates = name.consume_back("_sat");
    signature.named_type.scalar = take_scalar(name, &ScalarInfo::name).value_or(Scalar::Void);
    if (!signature.named_type.is(numbers))
      return false;
  } else if (name.starts_with("vload") || name.starts_with("vstore") ||
             name.starts_with("intel_sub_group_block_")) {
    signature.rounding = take_rounding(name);
    signature.stem = name.take_until(llvm::isDigit);
    name = name.drop_front(signature.stem.size());
  } else {
    return true;
  }
  return name.empty() || (take_lanes(name, signature.named_type.lanes) && name.empty());
}

} // namespace

std::optional<Signature> parse_signature(StringRef mangled_name) {
  if (!mangled_name.consume_front("_Z"))
    return std::nullopt;
  Signature signature;
  const std::optional<StringRef> name = take_name(mangled_name);
  if (!name || !split_name(*name, signature))
    return std::nullopt;
  if (mangled_name == "v")
    return signature;
  for (ParameterReader reader(mangled_name); !reader.done();) {
    const std::optional<Parameter> parameter = reader.parameter();
    if (!parameter)
      return std::nullopt;
    signature.parameters.push_back(*parameter);
  }
  return signature;
}

unsigned bits_of(Scalar scalar) {
  return scalar == Scalar::Named ? 0 : scalars[static_cast<size_t>(scalar)].bits;
}

} // namespace tenon::compiler::builtins
