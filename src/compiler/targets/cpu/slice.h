// A value's slice is the instructions that it is computed from. A short one can be run again
// somewhere else.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler::cpu {

// Integer and address arithmetic that is quick, and safe wherever it runs.
bool is_cheap_arithmetic(const llvm::Instruction& instruction);

// Whether a few instructions, all allowed, give the value from parameters and constants alone.
bool is_short_slice(const llvm::Value& value,
                    llvm::function_ref<bool(const llvm::Instruction&)> is_allowed);

// The nearest few dozen of a loop's instructions that the value comes from, itself included. Those
// that choose among a phi's inputs count too.
llvm::SmallVector<const llvm::Instruction*> sources_in_loop(const llvm::Value& value,
                                                            const llvm::Loop& loop,
                                                            const llvm::DominatorTree& dominators);

// Computes the value again at the builder. `copies` says what stands for a value there, and must
// hold the parameters that differ; the new instructions are added to it.
llvm::Value* copy_slice(llvm::IRBuilderBase& builder, llvm::Value* value,
                        llvm::DenseMap<llvm::Value*, llvm::Value*>& copies);

} // namespace tenon::compiler::cpu
