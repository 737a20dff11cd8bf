// vISA files in the tenon command (docs/visa-format.md).
#pragma once

#include <string>

#include "cli/compile_target.h"
#include "formats/visa/kernel.h"

namespace tenon::cli {

CompileTarget visa_target();

// Binary or text, by its contents or else its extension.
bool is_visa(const std::string& path, ByteView file);
visa::Program read_visa(const std::string& path, ByteView file);

void inspect_visa(const std::string& path, ByteView file, bool json);

// Runs Intel's finaliser on each kernel, and wraps the results as Intel's program binary.
Bytes make_zebin(const visa::Program& program, const std::string& architecture);

} // namespace tenon::cli
