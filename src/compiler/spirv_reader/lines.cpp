#include "compiler/spirv_reader/lines.h"

namespace tenon::compiler::spirv_reader {

using namespace llvm;

Lines::Lines(Module& module) : builder_(module), no_file_(builder_.createFile("<spirv>", ".")) {
  module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  builder_.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_OpenCL), no_file_, "",
                             /*isOptimized=*/true, "", 0, "", DICompileUnit::LineTablesOnly);
}

void Lines::enter(Function& function) {
  function_ = builder_.createFunction(
      no_file_, function.getName(), "", no_file_, 0,
      builder_.createSubroutineType(builder_.getOrCreateTypeArray({})), 0, DINode::FlagZero,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized);
  function.setSubprogram(function_);
}

DILocation* Lines::location(StringRef file, unsigned line, unsigned column) {
  DILocalScope* scope = function_;
  if (line != 0)
    scope = builder_.createLexicalBlockFile(function_, builder_.createFile(file, "."));
  return DILocation::get(function_->getContext(), line, column, scope);
}

} // namespace tenon::compiler::spirv_reader
