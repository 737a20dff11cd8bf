// Writes a structured, legal thread as one entry point of a module. emitter.cpp has its values and
// control flow, and emit_memory.cpp its memory and what else invocations share.
#pragma once

#include "compiler/targets/spirv/arrays.h"
#include "compiler/targets/spirv/structure.h"
#include "compiler/targets/spirv/writer.h"

namespace tenon::compiler::spirv {

class Emitter {
public:
  // Completes `shader`, whose footprint and parameters are known.
  Emitter(Writer& writer, const gpu::Thread& thread, llvm::ArrayRef<Array> arrays,
          Features features, abi::ShaderAbi& shader, Diagnostics& diagnostics);

  // Returns the features that the shader needs.
  uint32_t run(const Constructs& constructs);

private:
  using Op = spv::Op;

  Id add(Op op, Id type, const Words& operands);
  void add(Op op, const Words& operands) { writer_.add(Section::Code, op, operands); }
  Id refuse(const llvm::Twine& what);
  void need(uint32_t feature, llvm::StringRef purpose);
  void declare_entry_point(Id function);

  Id type_of(llvm::Type* type);
  Id integer_type(unsigned bits = 32);
  Id bool_type() { return writer_.declare(Op::OpTypeBool, 0, {}); }
  Id number(Word value) { return writer_.declare(Op::OpConstant, integer_type(), {value}); }
  Id id_of(llvm::Value* value);
  Id constant(llvm::Constant& value);
  Id operand(unsigned index) { return id_of(current_->getOperand(index)); }

  void emit_block(llvm::BasicBlock& block, const Constructs& constructs);
  Id emit(llvm::Instruction& instruction);
  Id emit_arithmetic(llvm::Instruction& instruction);
  Id emit_conversion(llvm::CastInst& conversion);
  Id emit_comparison(llvm::CmpInst& comparison);
  Id emit_address(llvm::GetElementPtrInst& address);
  Id emit_call(llvm::CallInst& call);
  Id emit_intrinsic(llvm::IntrinsicInst& call);
  Id extended(GLSLstd450 instruction, Id type, const Words& operands);
  Id exact(Id result);

  static bool fences_global_memory(const llvm::CallInst& barrier);
  void find_ordered_memory();
  Id specialization(uint32_t id);
  Id variable(Id type, spv::StorageClass storage, const std::vector<Words>& decorations = {});
  Id block_type(Id member, bool is_read_only);
  Id array_type(llvm::Type* element, const Array& array, bool has_stride);
  Id array_variable(uint32_t number, llvm::Type* element);
  Id input(spv::BuiltIn which, std::optional<unsigned> dimension = std::nullopt);
  Id emit_input(spv::BuiltIn which, unsigned dimension);
  Id emit_parameter(uint32_t offset);
  Id pointer_to(llvm::Instruction& access, llvm::Type* type);
  spv::StorageClass storage_of(llvm::Instruction& access) const;
  Words access_operands(llvm::Instruction& access);
  Id emit_access(llvm::Instruction& access);
  Id scope_of(llvm::Instruction& atomic);
  Id semantics(bool acquires, bool releases, bool includes_global = true);
  Id emit_atomic(llvm::Instruction& access);
  void emit_fence(llvm::Instruction& atomic);
  void emit_barrier(spv::Scope scope, bool includes_global);
  Id emit_sub_group(llvm::CallInst& call);

  Writer& writer_;
  const gpu::Thread& thread_;
  llvm::ArrayRef<Array> arrays_;
  Features features_;
  abi::ShaderAbi& shader_;
  Diagnostics& diagnostics_;

  llvm::Instruction* current_ = nullptr;
  llvm::DenseMap<const llvm::Value*, Id> ids_;
  llvm::DenseMap<const llvm::Value*, Id> successes_;          // Of cmpxchg instructions.
  std::vector<std::pair<size_t, llvm::Value*>> phi_operands_; // By their place in the code.
  llvm::DenseMap<std::pair<uint32_t, llvm::Type*>, Id> array_variables_;
  std::map<spv::BuiltIn, Id> inputs_;
  Id push_constants_ = 0;
  Words interface_;
  uint32_t needed_ = 0;
  bool orders_local_ = false; // Whether barriers, fences or atomics may order plain accesses.
  bool orders_global_ = false;
};

} // namespace tenon::compiler::spirv
