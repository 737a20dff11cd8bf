#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/options.h"

namespace tenon::compiler {

// The whole command line of `clang -cc1`, apart from the source's name.
std::vector<std::string> clang_arguments(const BuildOptions& options,
                                         const formats::Features& features);

} // namespace tenon::compiler
