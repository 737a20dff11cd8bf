// The options of clBuildProgram, clCompileProgram and clLinkProgram.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/diagnostics.h"

namespace tenon::compiler {

struct BuildOptions {
  std::vector<std::string> clang_arguments; // For `clang -cc1`.
  std::string language = "CL1.2";
  bool relaxed_math = false;
  bool contracts_freely = false; // Multiplies and adds may fuse across statements.
  Diagnostics::Warnings warnings = Diagnostics::Warnings::Shown;
};

// Double quotes keep spaces in a word, and so do single ones round a whole word; elsewhere those
// are text, as in -DC='a'. A backslash escapes only a double quote, a space or itself. Returns
// nothing after an error.
std::optional<BuildOptions> parse_options(llvm::StringRef text, Diagnostics& diagnostics);

} // namespace tenon::compiler
