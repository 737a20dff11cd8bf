// Where a shader finds its arguments and its range.
#pragma once

#include "compiler/targets/common/gpu/thread.h"
#include "compiler/targets/spirv/operations.h"

namespace tenon::compiler::spirv {

// Replaces the parameters that are not pointers, and the loads from structs and from the range.
// Push constants can only be read at places that are the same for all invocations, so a struct that
// is used in another way gets a private copy.
void read_values(const gpu::Thread& thread);

// Thread::opaque_zero, for after read_values.
llvm::Value* read_zero(llvm::IRBuilder<>& b);

// Replaces the pointers, and gives all that is read a place, in the shader's copy plan.
void place_parameters(const gpu::Thread& thread, uint32_t push_constant_bytes,
                      abi::ShaderAbi& shader);

} // namespace tenon::compiler::spirv
