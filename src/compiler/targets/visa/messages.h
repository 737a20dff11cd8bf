// The instructions for loads, stores, atomic operations and fences (machine.h).
#pragma once

#include "compiler/targets/visa/values.h"

namespace tenon::compiler::visa {

class MessageWriter {
public:
  MessageWriter(Assembler& assembler, Values& values, const Machine& machine)
      : as_(assembler), values_(values), machine_(machine) {}

  void load(const llvm::CallInst& call);
  void store(const llvm::CallInst& call);
  void update(const llvm::CallInst& call);
  void fence(uint32_t flags);

  // How far apart the words of a load with several lie.
  uint32_t row_bytes(const llvm::Value& load) const;

private:
  Place payload(llvm::ArrayRef<llvm::Use> rows, code::Execution execution);
  code::Surface select_surface(int32_t surface);
  void transfer(const llvm::CallInst& call, code::Execution execution, const llvm::Type& element,
                unsigned count, Place data);

  Assembler& as_;
  Values& values_;
  const Machine& machine_;
  std::optional<uint32_t> surface_variable_;
};

} // namespace tenon::compiler::visa
