// Integers of widths that a GPU lacks, and moving bits between values of different widths.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler {

// A scalar's or vector's elements, each as an integer.
llvm::SmallVector<llvm::Value*> elements_as_integers(llvm::IRBuilderBase& builder,
                                                     llvm::Value* value);
// Of the integers in `parts`, laid end to end with the least significant first: `bits` bits from
// `offset` on, or their start as a scalar or vector. What lies past their end is zero.
llvm::Value* extract_bits(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> parts,
                          uint64_t offset, unsigned bits);
llvm::Value* assemble_bits(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> parts,
                           llvm::Type* type);
// As assemble_bits, from bit `offset` on.
llvm::Value* slice_bits(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> parts,
                        uint64_t offset, llvm::Type* type);

// Rewrites the chosen bitcasts from or to vectors as operations on their elements.
void expand_vector_bitcasts(llvm::Function& function,
                            llvm::function_ref<bool(const llvm::BitCastInst&)> is_chosen);

// Leaves scalar integers of 8, 16, 32 and 64 bits, and i1 only in logic, selects, phis, branches
// and casts, and as a comparison's result. Run it after scalarising and expand_intrinsics. Vectors
// of legal elements stay as they are. Where it knows no way, as for a conversion between i128 and
// float, an illegal type remains.
void legalize_integers(llvm::Function& function);

// How a target joins two halves of a wide integer, takes the upper one, and finds the upper half of
// the unsigned product of two halves.
struct HalfOperations {
  using Binary = llvm::Value* (*)(llvm::IRBuilderBase&, llvm::Value*, llvm::Value*);

  Binary join;
  llvm::Value* (*upper_half)(llvm::IRBuilderBase&, llvm::Value*);
  Binary upper_product;
};

// Does all arithmetic on integers of `bits` bits, apart from division, on their halves.
void split_integers(llvm::Function& function, unsigned bits, const HalfOperations& operations);

} // namespace tenon::compiler
