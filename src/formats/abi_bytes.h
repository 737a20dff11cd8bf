// A program's ABI, or a part of one, as a buffer of its own. This is how type trees travel in a
// module.
#pragma once

#include "abi/kernel_abi.h"
#include "formats/format_error.h"
#include "support/bytes.h"

namespace tenon::formats {

Bytes encode_abi(const abi::ProgramAbi& program);

// Throws FormatError.
abi::ProgramAbi decode_abi(ByteView bytes);

} // namespace tenon::formats
