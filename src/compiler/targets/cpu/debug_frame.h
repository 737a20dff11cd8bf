// What a debugger needs of a kernel built with -g.
//
// Lowering turns variables into SSA values, and barriers cut the kernel into regions, so neither a
// register nor a stack slot holds a variable for its whole life. Instead each assignment is copied
// to a frame at the start of the work-item's private memory, and the debug data point there.
#pragma once

#include <vector>

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>

#include "abi/kernel_abi.h"
#include "compiler/targets/cpu/private_memory.h"

namespace tenon::compiler::cpu {

// The methods are steps of the pipeline, in their order.
class DebugFrame {
public:
  // Before lowering: leaves only debug data that make sense on the host's processor.
  DebugFrame(llvm::Module& module, const abi::KernelAbi& abi);

  // Adds the copies to the lowered kernel.
  void record(llvm::Function& kernel);
  // Once the kernel is a work-item, and before anything is optimised.
  void bind(llvm::Function& item);
  // Before anything else is placed there.
  void reserve(PrivateMemory& memory) const { memory.reserve(size_, alignment_); }
  // For each function that the entry will inline.
  void describe(llvm::Function& region) const;
  // The entry's own scope; null if the kernel has no lines.
  llvm::DISubprogram* entry_scope() const;

private:
  struct Home {
    llvm::DILocalVariable* variable;
    const llvm::DILocation* scope;
    uint64_t offset;
    bool holds_address;
  };

  llvm::Value* address(llvm::IRBuilder<>& b) const;
  uint64_t add_room(uint64_t size);
  void store(llvm::IRBuilder<>& b, llvm::Value* value, uint64_t offset);
  void copy_assignments(llvm::Function& kernel);
  void add_shared_names(llvm::Function& kernel);

  const abi::KernelAbi& abi_;
  llvm::StringMap<llvm::DIGlobalVariable*> globals_; // By their names in the module.
  llvm::DISubprogram* root_ = nullptr;
  llvm::AllocaInst* frame_ = nullptr; // Until bind().
  unsigned block_parameter_ = 0;
  unsigned lane_parameter_ = 0;
  std::vector<Home> homes_;
  uint64_t size_ = 0;
  llvm::Align alignment_{8};
};

} // namespace tenon::compiler::cpu
