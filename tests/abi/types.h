// Short ways to write type trees.
#pragma once

#include "abi/layout.h"

namespace tenon::abi {

inline TypeRef make(Type type) {
  return std::make_shared<const Type>(std::move(type));
}

inline TypeRef scalar(Scalar kind) {
  return make({.scalar = kind});
}

inline TypeRef vector_of(Scalar kind, uint64_t count) {
  return make({.kind = TypeKind::Vector, .scalar = kind, .count = count});
}

inline TypeRef struct_of(std::vector<Field> fields, std::string name = "S") {
  return make({.kind = TypeKind::Struct, .name = std::move(name), .fields = std::move(fields)});
}

inline TypeRef union_of(std::vector<Field> fields) {
  return make({.kind = TypeKind::Union, .fields = std::move(fields)});
}

inline TypeRef particle() {
  return struct_of({{"mass", scalar(Scalar::F32)},
                    {"position", vector_of(Scalar::F32, 3)},
                    {"id", scalar(Scalar::I32)}},
                   "Particle");
}

// Has 2^levels leaves, and is written in `levels` lines.
inline TypeRef doubled(TypeRef type, int levels) {
  for (int level = 0; level < levels; ++level)
    type = struct_of({{"a", type}, {"b", type}});
  return type;
}

} // namespace tenon::abi
