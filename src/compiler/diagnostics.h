// The build log, for everything after Clang, and the hook that follows each of our passes.
#pragma once

#include <string>

#include <llvm/ADT/Twine.h>

#include "formats/messages.h"

namespace llvm {
class Instruction;
class Module;
} // namespace llvm

namespace tenon::compiler {

class Diagnostics {
public:
  explicit Diagnostics(const formats::Settings& settings) : settings_(settings) {}

  // With an instruction, the message starts with its file, line and column.
  void error(const llvm::Twine& message);
  void error(const llvm::Instruction& where, const llvm::Twine& message);
  void warning(const llvm::Instruction& where, const llvm::Twine& message);

  // Dumps and verifies the module if the settings ask for it. Broken IR is an error.
  void after_pass(llvm::StringRef pass, const llvm::Module& module);

  bool failed() const { return failed_; }
  std::string& log() { return log_; }
  const formats::Settings& settings() const { return settings_; }

private:
  formats::Settings settings_;
  std::string log_;
  bool failed_ = false;
};

} // namespace tenon::compiler
