#pragma once

#include <string_view>

namespace tenon::link {

// If an image has this symbol, it covers an ELF object that describes the code to a debugger. The
// image's relocations put the loaded addresses into the object's section headers.
inline constexpr std::string_view debug_object_symbol = "tenon.debug_object";

} // namespace tenon::link
