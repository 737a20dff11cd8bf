// What GPU targets build the sub-group primitives (compiler/primitives.h) from.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/primitives.h"

namespace tenon::compiler {

llvm::Value* combine(llvm::IRBuilderBase& b, Combiner combiner, llvm::Value* x, llvm::Value* y);
llvm::Value* identity_of(Combiner combiner, llvm::Type* type);

// Moves a scalar between lanes, given a way to move an i32.
llvm::Value* by_words(llvm::IRBuilderBase& b, llvm::Value* value,
                      llvm::function_ref<llvm::Value*(llvm::Value*)> move);

// Combines the lanes from `first` up to `end` that have a bit in `active`, one after the other, in
// a loop that all active lanes run together. `value_in` fetches `value` from a lane.
llvm::Value* combine_lanes(llvm::IRBuilderBase& b, llvm::Value* active, llvm::Value* value,
                           Combiner combiner, llvm::Value* first, llvm::Value* end,
                           llvm::function_ref<llvm::Value*(llvm::Value*)> value_in);

} // namespace tenon::compiler
