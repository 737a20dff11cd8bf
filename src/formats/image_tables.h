// An image to and from its FlatBuffers tables (image.fbs), which must have passed a verifier.
#pragma once

#include "formats/flat.h"
#include "formats/image_generated.h"
#include "link/image.h"

namespace tenon::formats {

flat::Offset<schema::Image> pack(flat::Builder& builder, const link::Image& image);

// Throws FormatError for an index that is out of range. Whether each field fits its segment is for
// the patch plan to judge.
link::Image unpack(const schema::Image& table);

} // namespace tenon::formats
