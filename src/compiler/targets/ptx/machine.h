// The NVIDIA architecture that code is generated for.
#pragma once

#include <memory>

#include <llvm/Target/TargetMachine.h>

#include "compiler/diagnostics.h"
#include "support/bytes.h"

namespace tenon::compiler::ptx {

class Machine {
public:
  // Null after an error.
  static std::unique_ptr<Machine> create(const formats::PtxTarget& target,
                                         const abi::KernelAbi& kernel, Diagnostics& diagnostics);

  llvm::TargetMachine& target() const { return *target_; }
  unsigned architecture() const { return architecture_; } // 90 for sm_90.

  // Gives a spir64 module this machine's triple and layout, but not yet its address spaces.
  void adopt(llvm::Module& module) const;
  Bytes emit(llvm::Module& module) const;

private:
  Machine(std::unique_ptr<llvm::TargetMachine> target, unsigned architecture)
      : target_(std::move(target)), architecture_(architecture) {}

  std::unique_ptr<llvm::TargetMachine> target_;
  unsigned architecture_;
};

} // namespace tenon::compiler::ptx
