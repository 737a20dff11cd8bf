#include "compiler/frontend/clang.h"

#include <clang/Basic/DiagnosticParse.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/frontend/clang_arguments.h"
#include "compiler/frontend/text_limits.h"
#include "compiler/frontend/type_trees.h"

namespace tenon::compiler {
namespace {

class ClockWatcher final : public clang::PPCallbacks {
public:
  explicit ClockWatcher(bool& repeatable) : repeatable_(repeatable) {}

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition,
                    clang::SourceRange, const clang::MacroArgs*) override {
    if (!definition.getMacroInfo()->isBuiltinMacro())
      return;
    const llvm::StringRef macro = name.getIdentifierInfo()->getName();
    repeatable_ &= macro != "__DATE__" && macro != "__TIME__" && macro != "__TIMESTAMP__";
  }

private:
  bool& repeatable_;
};

// Clang warns of `#pragma OPENCL EXTENSION` for extensions that it does not know, or knows only in
// later versions. A device's own are welcome, also under -Werror.
class ExtensionPragmas final : public clang::PPCallbacks {
public:
  ExtensionPragmas(clang::DiagnosticsEngine& log, const formats::Features& features)
      : log_(log), features_(features) {}

  void PragmaOpenCLExtension(clang::SourceLocation name_place, const clang::IdentifierInfo* name,
                             clang::SourceLocation end, unsigned) override {
    if (!llvm::is_contained(features_.extensions, name->getName()))
      return;
    log_.pushMappings(name_place);
    for (const unsigned warning :
         {clang::diag::warn_pragma_unknown_extension, clang::diag::warn_pragma_extension_is_core,
          clang::diag::warn_pragma_unsupported_extension})
      log_.setSeverity(warning, clang::diag::Severity::Ignored, name_place);
    log_.popMappings(end);
  }

private:
  clang::DiagnosticsEngine& log_;
  const formats::Features& features_;
};

// Clang's own EmitLLVMOnlyAction would bring in, and set up, its whole back end.
class EmitModule final : public clang::ASTFrontendAction {
public:
  EmitModule(const formats::Features& features, llvm::LLVMContext& context, CompiledSource& result)
      : features_(features), context_(context), result_(result) {}

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef name) override {
    limit_preprocessing(compiler);
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<ClockWatcher>(result_.repeatable));
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<ExtensionPragmas>(compiler.getDiagnostics(), features_));
    auto generator = clang::CreateLLVMCodeGen(compiler, name, context_);
    generator_ = generator.get();
    return generator;
  }

  void ExecuteAction() override {
    ASTFrontendAction::ExecuteAction();
    clang::CompilerInstance& compiler = getCompilerInstance();
    if (generator_ == nullptr || compiler.getDiagnostics().hasErrorOccurred())
      return;
    record_types(compiler.getASTContext(), *generator_);
    result_.module = generator_->ReleaseModule();
  }

private:
  const formats::Features& features_;
  llvm::LLVMContext& context_;
  CompiledSource& result_;
  clang::CodeGenerator* generator_ = nullptr;
};

} // namespace

CompiledSource compile_source(llvm::StringRef name,
                              llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files,
                              const BuildOptions& options, const formats::Features& features,
                              llvm::LLVMContext& context, Diagnostics& diagnostics) {
  const std::vector<std::string> words = clang_arguments(options, features);
  const auto arguments =
      llvm::map_to_vector(words, [](const std::string& word) { return word.c_str(); });

  llvm::raw_string_ostream log(diagnostics.log());
  clang::DiagnosticOptions plain;
  clang::TextDiagnosticPrinter option_printer(log, plain);
  clang::DiagnosticsEngine option_errors(clang::DiagnosticIDs::create(), plain, &option_printer,
                                         /*ShouldOwnClient=*/false);
  CompiledSource result;
  clang::CompilerInstance compiler;
  if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments,
                                                 option_errors))
    return result;
  auto& inputs = compiler.getFrontendOpts().Inputs;
  inputs = {clang::FrontendInputFile(name, inputs.front().getKind())};

  compiler.setVirtualFileSystem(std::move(files));
  compiler.createDiagnostics(make_log_printer(log, compiler.getDiagnosticOpts()).release());
  compiler.setVerboseOutputStream(log);
  EmitModule action(features, context, result);
  if (!compiler.ExecuteAction(action))
    result.module.reset();
  return result;
}

} // namespace tenon::compiler
