#include "compiler/frontend/text_limits.h"

#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <fmt/format.h>

namespace tenon::compiler {
namespace {

constexpr unsigned bytes_per_token = 16;

class PreprocessorMeter final : public clang::PPCallbacks {
public:
  explicit PreprocessorMeter(const clang::SourceManager& sources) : sources_(sources) {}

  void count(const clang::Token& token) {
    tokens_ += 1 + (token.isAnnotation() ? 0 : token.getLength() / bytes_per_token);
    if (tokens_ > max_preprocessed_tokens)
      refuse(token.getLocation(), fmt::format("the source expands to more than {} million tokens",
                                              max_preprocessed_tokens / 1'000'000));
  }

  // It may expand to nothing.
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    count(name);
  }

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind, clang::FileID,
                        clang::SourceLocation) override {
    if (reason != LexedFileChangeReason::EnterFile)
      return;
    bytes_ += sources_.getFileIDSize(file);
    if (++inclusions_ > max_inclusions || bytes_ > max_included_bytes)
      refuse(sources_.getIncludeLoc(file),
             fmt::format("the source includes more than {} files, or more than {} GiB",
                         max_inclusions, max_included_bytes >> 30));
  }

private:
  [[noreturn]] void refuse(clang::SourceLocation place, const std::string& reason) const {
    const std::string where = sources_.getExpansionLoc(place).printToString(sources_);
    llvm::reportFatalUsageError(llvm::Twine(reason) + ", at " + where);
  }

  const clang::SourceManager& sources_;
  uint64_t tokens_ = 0;
  uint64_t inclusions_ = 0;
  uint64_t bytes_ = 0;
};

class LogPrinter final : public clang::TextDiagnosticPrinter {
public:
  LogPrinter(llvm::raw_ostream& log, clang::DiagnosticOptions& options)
      : TextDiagnosticPrinter(log, options), log_(log) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    using clang::DiagnosticsEngine;
    if (level == DiagnosticsEngine::Warning && getNumWarnings() == max_shown_warnings)
      log_ << "note: later warnings are not shown\n";
    if (level != DiagnosticsEngine::Note)
      is_hiding_ = level == DiagnosticsEngine::Warning && getNumWarnings() >= max_shown_warnings;
    if (is_hiding_) // NOLINTNEXTLINE(bugprone-parent-virtual-call): it only counts.
      DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    else
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  }

private:
  llvm::raw_ostream& log_;
  bool is_hiding_ = false;
};

} // namespace

void limit_preprocessing(clang::Preprocessor& preprocessor) {
  auto meter = std::make_unique<PreprocessorMeter>(preprocessor.getSourceManager());
  preprocessor.setPreprocessToken(true);
  preprocessor.setTokenWatcher(
      [meter = meter.get()](const clang::Token& token) { meter->count(token); });
  preprocessor.addPPCallbacks(std::move(meter));
}

std::unique_ptr<clang::DiagnosticConsumer> make_log_printer(llvm::raw_ostream& log,
                                                            clang::DiagnosticOptions& options) {
  return std::make_unique<LogPrinter>(log, options);
}

} // namespace tenon::compiler
