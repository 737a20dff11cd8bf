// What a shader can do that LLVM has no instruction for, as calls that the emitter knows.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.hpp11>

#include "abi/shader_entry.h"

namespace tenon::compiler::spirv {

// Each takes a constant i32, its number, before any other arguments. None touches memory.
enum class Operation : uint8_t {
  Input,     // i32 (spv::BuiltIn, i32 dimension)
  Parameter, // i32 (byte offset): a word of the push constants.
  Element,   // ptr (array, i32 index): for the one access that follows it.
  Glsl,      // T (GLSLstd450, T...)
  Core,      // T (spv::Op, T...): an instruction that the optimiser is to leave alone.
};

llvm::CallInst* create_operation(llvm::IRBuilderBase& b, Operation operation, llvm::Type* type,
                                 uint32_t number, llvm::ArrayRef<llvm::Value*> arguments = {});
std::optional<Operation> operation_called_by(const llvm::Value& value);

inline llvm::Value* glsl(llvm::IRBuilderBase& b, GLSLstd450 instruction,
                         llvm::ArrayRef<llvm::Value*> arguments) {
  return create_operation(b, Operation::Glsl, arguments[0]->getType(), instruction, arguments);
}

// A set of abi::shader_feature.
struct Features {
  uint32_t bits = 0;

  bool has(uint32_t features) const { return (bits & features) == features; }
};

namespace feature = abi::shader_feature;

} // namespace tenon::compiler::spirv
