// vISA as binary (.isa) and as text (.visaasm). Everything here throws formats::FormatError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/format_error.h"
#include "formats/visa/kernel.h"

namespace tenon::visa {

bool looks_like_binary(ByteView bytes);
bool looks_like_text(std::string_view text);

// What the reader and the parser return can be written and printed: its ids exist, and its
// operands are of the classes that their opcodes take. Whether it makes sense is verify's matter.
Program read_binary(ByteView bytes);

// Messages start with "FILE_NAME:LINE:COLUMN: ".
Program parse_text(std::string_view text, std::string_view file_name);

// Gives a routine that lacks it the attribute OutputAsmPath, which Intel's finaliser needs.
Bytes write_binary(const Program& program);

std::string print_text(const Program& program);

// For messages; slow, as it names all of the routine's variables first.
std::string print_instruction(const Routine& routine, const Instruction& instruction);

// What is wrong with a program, one sentence for each fault, up to a limit. Does not throw.
std::vector<std::string> verify(const Program& program);

} // namespace tenon::visa
