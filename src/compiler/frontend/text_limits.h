// A few lines of source can ask the preprocessor for years of work, or for a log of gigabytes.
#pragma once

#include <memory>

#include <clang/Basic/Diagnostic.h>
#include <clang/Frontend/CompilerInstance.h>

namespace tenon::compiler {

// Tokens count each time that they are read, in macros' arguments too, and long ones count more.
inline constexpr uint64_t max_preprocessed_tokens = 20'000'000;
// Times that a file is entered, and the bytes of all of those.
inline constexpr uint64_t max_inclusions = 100'000;
inline constexpr uint64_t max_included_bytes = uint64_t{1} << 30;
inline constexpr unsigned max_shown_warnings = 1000;

// Clang cannot be stopped halfway, so passing a limit is a fatal error of LLVM's, with the line.
void limit_preprocessing(clang::CompilerInstance& compiler);

// It leaves out the warnings that are too many, and their notes.
std::unique_ptr<clang::DiagnosticConsumer> make_log_printer(llvm::raw_ostream& log,
                                                            clang::DiagnosticOptions& options);

} // namespace tenon::compiler
