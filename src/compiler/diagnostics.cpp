#include "compiler/diagnostics.h"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

namespace tenon::compiler {
namespace {

std::string position_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc();
  if (location == nullptr || location->getLine() == 0)
    return {};
  return fmt::format("{}:{}:{}: ", location->getFilename().str(), location->getLine(),
                     location->getColumn());
}

} // namespace

void Diagnostics::error(const llvm::Twine& message) {
  log_ += ("error: " + message + "\n").str();
  failed_ = true;
}

void Diagnostics::error(const llvm::Instruction& where, const llvm::Twine& message) {
  add(where, "error: " + message);
  failed_ = true;
}

void Diagnostics::warning(const llvm::Instruction& where, const llvm::Twine& message) {
  if (warnings_ == Warnings::Errors)
    error(where, message);
  else if (warnings_ == Warnings::Shown)
    add(where, "warning: " + message);
}

void Diagnostics::add(const llvm::Instruction& where, const llvm::Twine& message) {
  if (const auto [line, is_new] = logged_.insert((position_of(where) + message + "\n").str());
      is_new)
    log_ += *line;
}

void Diagnostics::after_pass(llvm::StringRef pass, const llvm::Module& module) {
  if (settings_.dump) {
    std::string text;
    llvm::raw_string_ostream(text) << "; *** after " << pass << " ***\n" << module;
    llvm::errs() << text;
  }
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (settings_.verify && !failed_ && llvm::verifyModule(module, &stream))
    error("internal: the IR is broken after " + pass + ":\n" + problems);
}

} // namespace tenon::compiler
