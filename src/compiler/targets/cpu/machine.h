// The x86-64 processor that code is generated for.
#pragma once

#include <memory>
#include <string>

#include <llvm/Target/TargetMachine.h>

#include "compiler/diagnostics.h"
#include "compiler/targets/cpu/vectorizer/lanes.h"
#include "support/bytes.h"

namespace tenon::compiler::cpu {

class Machine {
public:
  // `name` is an LLVM CPU name, or empty for this machine's. Null after an error.
  static std::unique_ptr<Machine> create(const std::string& name, Diagnostics& diagnostics);

  llvm::TargetMachine& target() const { return *target_; }
  const VectorUnit& unit() const { return unit_; }
  bool has_fma() const;
  std::vector<std::string> features() const;

  // Gives a spir64 module, and the functions in it, this processor's layout and conventions.
  void adopt(llvm::Module& module) const;
  Bytes emit_object(llvm::Module& module, llvm::CodeGenOptLevel level) const;

private:
  explicit Machine(std::unique_ptr<llvm::TargetMachine> target);
  bool has(llvm::StringRef features) const;

  std::unique_ptr<llvm::TargetMachine> target_;
  VectorUnit unit_;
};

} // namespace tenon::compiler::cpu
