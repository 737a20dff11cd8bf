// Where each of a function's values lives in the kernel's variables.
#pragma once

#include "compiler/targets/visa/assembler.h"
#include "compiler/targets/visa/flow.h"

namespace tenon::compiler::visa {

// The type that reads just the value's own bits.
code::Type exact_type(const llvm::Type& type, bool is_signed);
// The type that reads or writes the whole of its place.
code::Type stored_type(const llvm::Type& type);

code::Immediate immediate(code::Type type, uint64_t bits);

class Values {
public:
  Values(Assembler& assembler, const Flow& flow) : as_(assembler), flow_(flow) {}

  bool is_uniform(const llvm::Value* value) const { return flow_.is_uniform(value); }

  // Of an instruction's result. Unless one was bound, the first to ask has it declared.
  Place place_of(const llvm::Value* value);
  void bind(const llvm::Value& value, Place place) { places_[&value] = place; }

  code::Operand source(const llvm::Value* value, code::Type type, code::Modifier modifier = {});
  code::Operand source(const llvm::Value* value) {
    return source(value, stored_type(*value->getType()));
  }
  // For operands that cannot be immediates.
  Place in_variable(const llvm::Value* value);
  void copy(Place to, const llvm::Value* value, code::Execution execution);
  void copy(Place to, const llvm::Value* value) { copy(to, value, as_.execution(to.is_uniform())); }

private:
  Assembler& as_;
  const Flow& flow_;
  llvm::DenseMap<const llvm::Value*, Place> places_;
};

} // namespace tenon::compiler::visa
