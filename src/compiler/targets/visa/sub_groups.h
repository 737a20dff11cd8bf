// A sub-group is a hardware thread.
#pragma once

#include "compiler/targets/visa/payload.h"

namespace tenon::compiler::visa {

// Leaves three primitives: Lane, a Ballot that gives an i32, and Shuffles of i32 whose lane is in
// range. It must follow lower_accesses, since it drops the barriers.
void lower_sub_groups(llvm::Function& function, const Payload& payload, const Machine& machine);

llvm::Value* lane_id(llvm::IRBuilderBase& b);

} // namespace tenon::compiler::visa
