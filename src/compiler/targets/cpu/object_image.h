#pragma once

#include "compiler/diagnostics.h"
#include "link/image.h"

namespace tenon::compiler::cpu {

struct LoadableCode {
  link::Image image;
  uint64_t stack_bytes = 0; // The frames of all its functions together.
};

// Turns the back end's ELF object into an image, with one segment for each kind of access.
LoadableCode image_from_object(ByteView object, bool has_debug_info, Diagnostics& diagnostics);

} // namespace tenon::compiler::cpu
