// From pointers and accesses to integers and messages.
#pragma once

#include "compiler/targets/visa/payload.h"

namespace tenon::compiler::visa {

// Gives the constant, local and private variables their places, and turns accesses, fences and
// barriers into Operations. There must be no generic pointers, aggregates or memory intrinsics.
void lower_accesses(llvm::Function& function, Payload& payload, const Machine& machine,
                    Diagnostics& diagnostics);

// After that and scalarising: every pointer becomes an i64.
void lower_pointers(llvm::Function& function);

bool is_native_atomic(const llvm::AtomicRMWInst& update);

} // namespace tenon::compiler::visa
