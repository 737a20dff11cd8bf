// What the translators of SPIR-V's operations share.
#pragma once

#include <span>

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir.h"
#include "compiler/spirv_reader/binary.h"
#include "compiler/spirv_reader/mangle.h"
#include "compiler/spirv_reader/read_spirv.h"
#include "compiler/spirv_reader/types.h"

namespace tenon::compiler::spirv_reader {

// A builder that knows SPIR-V's ids. The validator leaves many operands' types unchecked, and LLVM
// trusts its callers, so translators ask for the type that they need.
class Reader : public llvm::IRBuilder<> {
public:
  Reader(const Binary& binary, llvm::Module& module, const formats::SpirvModule& spirv,
         const SpirvOptions& options, const formats::Features& features);

  // Emits an operation by its translator, and remembers the result.
  void translate(const Operation& operation);

  void define(Id id, llvm::Value* value) { values_[id] = value; }
  llvm::Value* value(Id id);
  llvm::Value* value(Id id, llvm::Type* type);
  llvm::Value* integer(Id id); // Or a vector of them.
  llvm::Value* pointer(Id id);
  llvm::Value* scalar(Id id, unsigned bits); // An unsigned integer of any width, resized.
  llvm::Constant* constant(Id id);
  uint64_t number(Id id); // Of an integer constant.

  Id pointee_id(Id pointer) const { return types.pointee(binary.definition(pointer).type); }
  llvm::Type* pointee(Id pointer) const { return types.sized(pointee_id(pointer)); }

  bool has_attribute(Id parameter, spv::FunctionParameterAttribute attribute) const;
  llvm::Align alignment_of_variable(Id variable, llvm::Type* contents);

  // Calls one of OpenCL C's built-ins.
  llvm::CallInst* call(const llvm::Twine& name, llvm::Type* result,
                       llvm::ArrayRef<Typed> arguments);
  llvm::CallInst* call_unmangled(llvm::StringRef name, llvm::Type* result,
                                 llvm::ArrayRef<llvm::Value*> arguments);

  // A private variable of the current function.
  llvm::AllocaInst* allocate(llvm::Type* type);
  llvm::Value* join_lanes(llvm::Type* vector, llvm::function_ref<llvm::Value*(unsigned)> lane);

  // Allows a float division or root the error that OpenCL C allows.
  llvm::Value* within_ulps(float ulps, llvm::Value* result);

  const Binary& binary;
  llvm::Module& module;
  const formats::SpirvModule& spirv;
  Types types;
  llvm::FastMathFlags fast_math; // For operations without a decoration of their own.

private:
  llvm::FastMathFlags fast_math_of(Id result) const;

  bool exact_division_;
  llvm::DenseMap<uint64_t, llvm::Value*> values_;
};

struct Translator {
  Op opcode;
  llvm::Value* (*translate)(Reader&, const Operation&); // Null if there is no result.
};

// A translator that is one expression of `r` and `op`.
#define TRANSLATE(...)                                                                             \
  []([[maybe_unused]] Reader& r, [[maybe_unused]] const Operation& op) -> llvm::Value* {           \
    return __VA_ARGS__;                                                                            \
  }

// One family in each file.
std::span<const Translator> arithmetic_translators();
std::span<const Translator> atomic_translators();
std::span<const Translator> composite_translators();
std::span<const Translator> constant_translators();
std::span<const Translator> conversion_translators();
std::span<const Translator> extended_translators();
std::span<const Translator> group_translators();
std::span<const Translator> image_translators();
std::span<const Translator> memory_translators();

// Values that OpenCL C makes where they are used.
llvm::Value* make_sampler(Reader& r, const Operation& constant);
llvm::Value* load_builtin_variable(Reader& r, Id variable);

// The arguments of OpenCL C's fences and atomics, from SPIR-V's scope and memory semantics.
Typed memory_scope(Reader& r, Id scope);
Typed fence_flags(Reader& r, Id semantics);

// "_rtz"
llvm::StringRef rounding_suffix(uint32_t mode);

} // namespace tenon::compiler::spirv_reader
