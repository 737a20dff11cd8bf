#include "compiler/frontend/text_limits.h"

#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <fmt/format.h>

#include "compiler/frontend/macro_forecast.h"

namespace tenon::compiler {
namespace {

constexpr unsigned bytes_per_token = 16;

// Parsing takes many times longer than preprocessing. So once the parser has had this many tokens,
// a run of the preprocessor alone finds out whether the rest is within the limits.
constexpr unsigned tokens_before_rehearsal = 2'000'000;

class PreprocessorMeter final : public clang::PPCallbacks {
public:
  static PreprocessorMeter& attach_to(clang::Preprocessor& preprocessor) {
    auto meter = std::make_unique<PreprocessorMeter>(preprocessor);
    PreprocessorMeter& attached = *meter;
    preprocessor.setPreprocessToken(true);
    preprocessor.addPPCallbacks(std::move(meter));
    return attached;
  }

  explicit PreprocessorMeter(const clang::Preprocessor& preprocessor)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()) {}

  void count(const clang::Token& token) {
    tokens_ += 1 + (token.isAnnotation() ? 0 : token.getLength() / bytes_per_token);
    if (tokens_ > max_preprocessed_tokens)
      refuse_tokens(token);
  }

  // It may expand to nothing.
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition,
                    clang::SourceRange, const clang::MacroArgs* arguments) override {
    count(name);
    if (name.getLocation().isFileID() && forecast_tokens(preprocessor_, *definition.getMacroInfo(),
                                                         arguments) > max_preprocessed_tokens)
      refuse_tokens(name);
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

  [[noreturn]] void refuse_tokens(const clang::Token& last) const {
    refuse(last.getLocation(), fmt::format("the source expands to more than {} million tokens",
                                           max_preprocessed_tokens / 1'000'000));
  }

  const clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  uint64_t tokens_ = 0;
  uint64_t inclusions_ = 0;
  uint64_t bytes_ = 0;
};

class Rehearsal final : public clang::PreprocessorFrontendAction {
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.setTokenWatcher([&meter = PreprocessorMeter::attach_to(preprocessor)](
                                     const clang::Token& token) { meter.count(token); });
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    preprocessor.LexTokensUntilEOF();
  }
};

void rehearse(clang::CompilerInstance& compiler) {
  clang::CompilerInstance copy(
      std::make_shared<clang::CompilerInvocation>(compiler.getInvocation()));
  copy.setVirtualFileSystem(compiler.getVirtualFileSystemPtr());
  copy.createDiagnostics(new clang::IgnoringDiagConsumer);
  Rehearsal rehearsal;
  copy.ExecuteAction(rehearsal);
}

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

void limit_preprocessing(clang::CompilerInstance& compiler) {
  clang::Preprocessor& preprocessor = compiler.getPreprocessor();
  preprocessor.setTokenWatcher([&, &meter = PreprocessorMeter::attach_to(preprocessor),
                                has_rehearsed = false](const clang::Token& token) mutable {
    meter.count(token);
    if (preprocessor.getTokenCount() >= tokens_before_rehearsal &&
        !std::exchange(has_rehearsed, true))
      rehearse(compiler);
  });
}

std::unique_ptr<clang::DiagnosticConsumer> make_log_printer(llvm::raw_ostream& log,
                                                            clang::DiagnosticOptions& options) {
  return std::make_unique<LogPrinter>(log, options);
}

} // namespace tenon::compiler
