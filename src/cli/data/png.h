// Two-dimensional arrays as pictures.
#pragma once

#include "cli/data/array.h"

namespace tenon::cli {

// Throws Failure unless the array is rows of pixels with 1 to 4 channels: grey, grey and alpha,
// RGB or RGBA.
void require_picture(const Array& array);

// Bytes are taken as they are. Floating-point colours are clamped to [0, 1]. Anything else is
// stretched so that it just fits, with [0, 1] inside its range.
Bytes encode_png(const Array& array);

// Rows and columns of uint8 or uint16, with a last dimension for `channels` if that is over 1.
// Without `channels` it has those of the file. Throws Failure.
NpyArray decode_png(ByteView file, int channels = 0);

} // namespace tenon::cli
