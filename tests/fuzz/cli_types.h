// Kernel types for the fuzz targets of `tenon run`'s parsers.
#pragma once

#include <vector>

#include "abi/layout.h"

namespace tenon::fuzz {

inline const std::vector<abi::LayoutRef>& sample_layouts() {
  static const std::vector<abi::LayoutRef> layouts = [] {
    using enum abi::Scalar;
    using abi::TypeKind;
    const auto make = [](const abi::Type& type) { return std::make_shared<const abi::Type>(type); };
    const auto scalar = [&](abi::Scalar of) { return make({.scalar = of}); };
    const auto vector = [&](abi::Scalar of, uint64_t lanes) {
      return make({.kind = TypeKind::Vector, .scalar = of, .count = lanes});
    };
    const auto either =
        make({.kind = TypeKind::Union,
              .fields = {{"word", scalar(U32)}, {"bytes", abi::array_of(scalar(U8), 6)}}});
    const auto row = make({.kind = TypeKind::Struct,
                           .fields = {{"tag", scalar(I8)}, {"at", vector(F32, 3)}, {"", either}}});
    const auto block = make({.kind = TypeKind::Struct,
                             .fields = {{"rows", abi::array_of(row, 2)}, {"h", scalar(F16)}}});
    std::vector<abi::LayoutRef> all;
    for (const abi::TypeRef& type : {scalar(F32), scalar(I64), scalar(U8), vector(F32, 2),
                                     vector(F64, 3), vector(U8, 4), either, row, block})
      all.push_back(abi::lay_out(type));
    return all;
  }();
  return layouts;
}

} // namespace tenon::fuzz
