// Calls of the primitives (compiler/primitives.h), for the work-group and sub-group functions.
#pragma once

#include "compiler/builtins/body.h"
#include "compiler/primitives.h"

namespace tenon::compiler::builtins {

// These give a size_t.
llvm::Value* query(Body& b, Primitive primitive, unsigned dimension);
llvm::Value* group_size(Body& b, Primitive size_query = Primitive::LocalSize);
llvm::Value* local_linear_id(Body& b);

llvm::Value* barrier(Body& b, llvm::Value* flags);

// These give a uint.
llvm::Value* sub_group_id(Body& b);
llvm::Value* sub_group_lane(Body& b);
llvm::Value* sub_group_size(Body& b); // The last of a group may be short.
llvm::Value* sub_group_count(Body& b, Primitive size_query = Primitive::LocalSize);

void sub_group_barrier(Body& b);

// A bit for each lane, in an integer of at least 32 bits.
llvm::IntegerType* lane_set_type(Body& b);
llvm::Value* ballot(Body& b, llvm::Value* condition);

llvm::Value* shuffle(Body& b, llvm::Value* value, llvm::Value* lane); // Of any number or vector.

// Of a scalar that is not a half.
llvm::Value* reduce(Body& b, llvm::Value* value, Combiner combiner, unsigned cluster);
llvm::Value* scan(Body& b, llvm::Value* value, Combiner combiner, bool inclusive);

} // namespace tenon::compiler::builtins
