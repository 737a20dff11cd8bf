// A built-in's name and parameter types, read from its mangled name.
#pragma once

#include <cstdint>
#include <optional>

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

namespace tenon::compiler::builtins {

// `Named` is any type that is mangled by its name, such as an enumeration or `event_t`.
enum class Scalar : uint8_t {
  Char,
  UChar,
  Short,
  UShort,
  Int,
  UInt,
  Long,
  ULong,
  Half,
  Float,
  Double,
  Void,
  Named,
};

// A set of scalar types.
using Scalars = uint16_t;
constexpr Scalars only(Scalar scalar) {
  return static_cast<Scalars>(1U << static_cast<unsigned>(scalar));
}
inline constexpr Scalars signed_integers =
    only(Scalar::Char) | only(Scalar::Short) | only(Scalar::Int) | only(Scalar::Long);
inline constexpr Scalars unsigned_integers =
    only(Scalar::UChar) | only(Scalar::UShort) | only(Scalar::UInt) | only(Scalar::ULong);
inline constexpr Scalars integers = signed_integers | unsigned_integers;
inline constexpr Scalars integers32 = only(Scalar::Int) | only(Scalar::UInt);
inline constexpr Scalars integers64 = only(Scalar::Long) | only(Scalar::ULong);
inline constexpr Scalars reals = only(Scalar::Half) | only(Scalar::Float) | only(Scalar::Double);
inline constexpr Scalars numbers = integers | reals;

// A scalar, a vector, or a pointer to either. Qualifiers and address spaces are dropped.
struct Parameter {
  Scalar scalar = Scalar::Void;
  unsigned lanes = 1;
  bool pointer = false;

  bool is(Scalars set) const { return (only(scalar) & set) != 0; }
  bool operator==(const Parameter&) const = default;
};

enum class Rounding : uint8_t { Default, ToEven, ToZero, Up, Down };

struct Signature {
  // Without what the other members hold: `convert_int4_sat_rte` has the stem `convert`, and
  // `vstore_half2_rtz` has `vstore_half`.
  llvm::StringRef stem;
  Parameter named_type; // The type and the number of lanes that the name spells out.
  bool saturates = false;
  Rounding rounding = Rounding::Default;
  llvm::SmallVector<Parameter, 4> parameters;
};

std::optional<Signature> parse_signature(llvm::StringRef mangled_name);

// The size of a number, in bits.
unsigned bits_of(Scalar scalar);

} // namespace tenon::compiler::builtins
