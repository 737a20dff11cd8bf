// Integer arithmetic on the hardware's instructions.
#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

// Whether it is one instruction, at least once 64-bit arithmetic is lowered.
bool is_native_intrinsic(const llvm::IntrinsicInst& call, const Machine& machine);

// Multiplies where the divisor is a constant, and leaves only divisions of 32 bits.
void lower_divisions(llvm::Function& function);

// On legal integers. Leaves no product of 64-bit factors and, if the machine lacks 64-bit
// arithmetic, an i64 only in Operations and as the operand of a truncation. An i1 then comes only
// from comparisons, logic, selects and phis.
void lower_integers(llvm::Function& function, const Machine& machine);

} // namespace tenon::compiler::visa
