// Vulkan shaders in `tenon compile` and `tenon inspect`.
#pragma once

#include <string>

#include "cli/compile_target.h"

namespace tenon::cli {

CompileTarget spirv_target();

bool is_shader(const std::string& path, ByteView file);
void inspect_shader(const std::string& path, ByteView file, bool json);

} // namespace tenon::cli
