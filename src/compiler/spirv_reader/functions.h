// Functions: their declarations, blocks and control flow.
#pragma once

#include "compiler/spirv_reader/lines.h"
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {

// For both, `operations` start with an OpFunction. The declared function has no name yet.
llvm::Function* declare_function(Reader& r, llvm::ArrayRef<Operation> operations);

llvm::SmallVector<const Operation*> parameters_of(llvm::ArrayRef<Operation> operations);

// Takes the operations of one function after another, in order.
class BodyReader {
public:
  BodyReader(Reader& reader, Lines& lines) : r_(reader), lines_(lines) {}

  void read(const Operation& op);

private:
  llvm::BasicBlock* block(Id label);
  void start_block(const Operation& op);
  void read_in_block(const Operation& op);
  void emit_switch(const Operation& op);
  void emit_call(const Operation& op);
  void fill_phi(llvm::PHINode& phi, const Operation& op);
  void pass_on_unrolling(llvm::BasicBlock& header, const Operation& merge);
  void finish_function();

  Reader& r_;
  Lines& lines_;
  llvm::Function* function_ = nullptr;
  const Operation* line_ = nullptr; // The OpLine in force.
  llvm::DenseMap<uint64_t, llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, size_t> order_;
  std::vector<std::pair<llvm::PHINode*, const Operation*>> phis_;
  std::vector<std::pair<llvm::BasicBlock*, const Operation*>> loops_;
};

} // namespace tenon::compiler::spirv_reader
