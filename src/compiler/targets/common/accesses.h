// Loads, stores and atomic operations, whichever of them an instruction is.
#pragma once

#include <llvm/IR/Instruction.h>
#include <llvm/Support/AtomicOrdering.h>

namespace tenon::compiler {

// Both are null for other instructions.
llvm::Use* pointer_of(llvm::Instruction& access);
const llvm::Value* accessed_pointer(const llvm::Instruction& access);

llvm::Type* accessed_type(const llvm::Instruction& access);
int64_t accessed_bytes(const llvm::Instruction& access);

// Also of a fence.
llvm::AtomicOrdering ordering_of(const llvm::Instruction& access);

// Of an atomic access to memory that no other thread sees. It may be erased.
void make_plain(llvm::Instruction& access);

bool is_prefetch(const llvm::Instruction& instruction);
// Whether running it twice would differ from running it once.
bool has_side_effect(const llvm::Instruction& instruction);

} // namespace tenon::compiler
