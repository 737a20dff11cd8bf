// A type tree and a rule set give a layout.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "abi/type.h"

namespace tenon::abi {

enum class Rules : uint8_t {
  OpenCL,
  X86_64, // Host C: a vector is a plain array of its elements, and `long` has 64 bits.
  I386,
  Msvc,
  Align8, // OpenCL's sizes under `#pragma pack(8)`.
  Align4,
  Packed, // Host C's sizes, with no padding at all.
  Std140,
  Std430,
  Scalar,
};

// In the order of Rules.
inline constexpr std::array<std::string_view, 10> rules_names = {
    "opencl", "x86_64", "i386", "msvc", "align8", "align4", "packed", "std140", "std430", "scalar"};

constexpr std::string_view name_of(Rules rules) {
  return rules_names[static_cast<size_t>(rules)];
}

std::optional<Rules> rules_named(std::string_view name);

inline constexpr uint64_t max_type_size = uint64_t{1} << 48;
inline constexpr uint32_t max_type_depth = 256;

// A type that a rule set cannot express; the message names the rule set, the member and the cause.
class LayoutError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct Layout;
using LayoutRef = std::shared_ptr<const Layout>;

struct FieldLayout {
  uint64_t offset = 0;
  uint32_t align = 1; // The field's, after attributes and caps.
  LayoutRef layout;
};

// Mirrors the type's tree. A type that occurs twice is laid out once and shared.
struct Layout {
  TypeRef type;
  uint64_t size = 0;
  uint32_t align = 1;
  uint64_t stride = 0;             // Between the elements of an array or a vector.
  LayoutRef element;               // Of an array.
  std::vector<FieldLayout> fields; // One for each of type->fields.
};

// Throws LayoutError. Rules::OpenCL refuses only what is past the two limits above.
LayoutRef lay_out(const TypeRef& type, Rules rules = Rules::OpenCL);

// From one value to the next in an array; `rules` are those that gave the layout.
uint64_t stride_of(const Layout& layout, Rules rules);

TypeRef array_of(TypeRef element, uint64_t count);

// OpenCL C's name and size: "uint", 4.
std::string_view name_of(Scalar scalar);
uint32_t size_of(Scalar scalar);

// The type's own name, or else one made of its parts: "float3", "Particle[4][2]", "struct".
std::string spelling(const Type& type);

} // namespace tenon::abi
