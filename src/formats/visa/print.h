#pragma once

#include <string>

#include "formats/visa/structure.h"

namespace tenon::visa {

// The pieces of print_text, for a routine that has passed check_program.
std::string to_text(const Names& names, const Instruction& instruction);
std::string to_text(const Attribute& attribute);
std::string_view to_text(Version version);

} // namespace tenon::visa
