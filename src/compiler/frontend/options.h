// The options of clBuildProgram, clCompileProgram and clLinkProgram.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/diagnostics.h"

namespace tenon::compiler {

struct Language {
  llvm::StringRef name; // As after -cl-std=.
  uint32_t version;     // Of the OpenCL C that it is, or that it builds on.

  bool is_cxx() const { return name.contains('+'); }
};

struct BuildOptions {
  std::vector<std::string> clang_arguments; // For `clang -cc1`.
  Language language{"CL1.2", 120};
  bool relaxed_math = false;
  bool contracts_freely = false; // Multiplies and adds may fuse across statements.
  bool uniform_groups = false;
  bool debug_info = false;
  std::string source_path; // From -s.
  bool unoptimized = false;
  bool may_flush_denormals = false;
  Diagnostics::Warnings warnings = Diagnostics::Warnings::Shown;
};

// Double quotes keep spaces in a word, and so do single ones round a whole word; elsewhere those
// are text, as in -DC='a'. A backslash escapes only a double quote, a space or itself. Returns
// nothing after an error.
std::optional<BuildOptions> parse_options(llvm::StringRef text, Diagnostics& diagnostics);

} // namespace tenon::compiler
