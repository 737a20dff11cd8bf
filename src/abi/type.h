// Type trees: what a kernel's source says about a type, apart from any one layout of it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tenon::abi {

enum class Scalar : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64, Pointer };

enum class TypeKind : uint8_t { Scalar, Vector, Array, Struct, Union };

struct Type;
using TypeRef = std::shared_ptr<const Type>;

struct Field {
  std::string name; // Empty for an anonymous struct or union.
  TypeRef type;
  uint32_t aligned = 0; // From an `aligned` attribute on the field; 0 without one.
  bool packed = false;
};

// An enum is its underlying scalar, under the enum's name.
struct Type {
  TypeKind kind = TypeKind::Scalar;
  std::string name;             // As the source spells it: "float3", "Particle".
  Scalar scalar = Scalar::I32;  // Of a scalar or a vector.
  uint64_t count = 0;           // Of a vector or an array.
  TypeRef element;              // Of an array.
  std::vector<Field> fields;    // Of a struct or a union.
  uint32_t aligned = 0;         // From an `aligned` attribute on the struct or union.
  uint32_t typedef_aligned = 0; // From one on a typedef: replaces the alignment, keeps the size.
  bool packed = false;
  uint8_t pragma_pack = 0; // The `#pragma pack` that a struct or union is under; 0 without one.

  bool is_record() const { return kind == TypeKind::Struct || kind == TypeKind::Union; }
};

} // namespace tenon::abi
