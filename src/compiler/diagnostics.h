// The build log, for everything after Clang, and the hook that follows each of our passes.
#pragma once

#include <set>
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
  enum class Warnings : uint8_t { Shown, Hidden, Errors };

  explicit Diagnostics(const formats::Settings& settings) : settings_(settings) {}

  void treat_warnings(Warnings warnings) { warnings_ = warnings; }

  // With an instruction, the message starts with its file, line and column, and appears once
  // however often that line was inlined.
  void error(const llvm::Twine& message);
  void error(const llvm::Instruction& where, const llvm::Twine& message);
  void warning(const llvm::Instruction& where, const llvm::Twine& message);

  // Dumps and verifies the module if the settings ask for it. Broken IR is an error.
  void after_pass(llvm::StringRef pass, const llvm::Module& module);

  bool failed() const { return failed_; }
  std::string& log() { return log_; }
  const formats::Settings& settings() const { return settings_; }

private:
  void add(const llvm::Instruction& where, const llvm::Twine& message);

  formats::Settings settings_;
  std::string log_;
  std::set<std::string> logged_;
  Warnings warnings_ = Warnings::Shown;
  bool failed_ = false;
};

} // namespace tenon::compiler
