#include "formats/image_tables.h"

#include <bit>

namespace tenon::formats {

using namespace flat;

Offset<schema::Image> pack(Builder& builder, const link::Image& image) {
  const auto segments = pack_each(builder, image.segments, [&](const link::Segment& segment) {
    return schema::CreateSegment(builder, builder.CreateVector(segment.bytes), segment.alignment,
                                 number(segment.access));
  });
  const auto symbols = pack_each(builder, image.symbols, [&](const link::Symbol& symbol) {
    return schema::CreateSymbol(builder, builder.CreateString(symbol.name),
                                symbol.segment.has_value(), symbol.segment.value_or(0),
                                symbol.offset, symbol.size);
  });
  const auto relocations = pack_each(builder, image.relocations, [&](const auto& field) {
    return schema::CreateRelocation(builder, field.symbol, field.segment, field.addend,
                                    field.bit_offset, field.width, number(field.part),
                                    field.relative);
  });
  return schema::CreateImage(builder, segments, symbols, relocations);
}

link::Image unpack(const schema::Image& table) {
  link::Image image;
  image.segments = unpack_each(table.segments(), [](const schema::Segment& segment) {
    require(std::has_single_bit(segment.alignment()), "an alignment is not a power of two");
    return link::Segment{bytes(segment.bytes()), segment.alignment(),
                         to_enum(segment.access(), link::Access::ReadExecute, "kind of segment")};
  });
  image.symbols = unpack_each(table.symbols(), [&](const schema::Symbol& stored) {
    link::Symbol symbol{text(stored.name()), std::nullopt, stored.offset(), stored.size()};
    if (stored.is_defined()) {
      require(stored.segment() < image.segments.size() &&
                  stored.offset() <= image.segments[stored.segment()].bytes.size(),
              "a symbol lies outside the image");
      symbol.segment = stored.segment();
    }
    return symbol;
  });
  image.relocations = unpack_each(table.relocations(), [&](const schema::Relocation& field) {
    require(field.symbol() < image.symbols.size() && field.segment() < image.segments.size(),
            "a relocation names a symbol or a segment that the image lacks");
    return link::Relocation{.symbol = field.symbol(),
                            .segment = field.segment(),
                            .addend = field.addend(),
                            .bit_offset = field.bit_offset(),
                            .width = field.width(),
                            .part = to_enum(field.part(), link::Part::High, "part of an address"),
                            .relative = field.relative()};
  });
  return image;
}

} // namespace tenon::formats
