// Which SPIR-V instruction does the job of which of LLVM's.
#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/primitives.h"
#include "compiler/targets/spirv/operations.h"

namespace tenon::compiler::spirv {

// For unary and binary operators and casts, of anything but i1.
std::optional<spv::Op> plain_opcode(unsigned opcode);

// For the integers' predicates, the ordered ones of reals that compare, and "unordered or unequal".
std::optional<spv::Op> comparison_opcode(llvm::CmpInst::Predicate predicate);

std::optional<spv::Op> atomic_opcode(llvm::AtomicRMWInst::BinOp operation);
spv::Op group_opcode(Combiner combiner, bool is_real);

// The instruction of GLSL.std.450, and how many of the intrinsic's arguments it takes.
std::optional<std::pair<GLSLstd450, unsigned>> glsl_instruction(llvm::Intrinsic::ID id);

// Whether the emitter can translate the call.
bool has_instruction(const llvm::IntrinsicInst& call);

} // namespace tenon::compiler::spirv
