// SPIR-V's types as LLVM's, and as the ABI's type trees.
#pragma once

#include <llvm/IR/Module.h>

#include "abi/type.h"
#include "compiler/spirv_reader/binary.h"
#include "formats/messages.h"

namespace tenon::compiler::spirv_reader {

class Types {
public:
  Types(const Binary& binary, llvm::Module& module, const formats::Features& features)
      : binary_(binary), module_(module), features_(features) {}

  // `length` gives the value of an integer constant.
  void define(const Operation& operation, llvm::function_ref<uint64_t(Id)> length);

  llvm::Type* operator[](Id type) const { return entry(type).type; }
  // Refuses a type that has no size.
  llvm::Type* sized(Id type) const;
  // Null for what has no layout. SPIR-V's integers have no sign, and count as signed.
  abi::TypeRef tree(Id type) const { return entry(type).tree; }

  Id pointee(Id pointer) const;
  Id member(Id composite, uint64_t index) const;

private:
  struct Entry {
    llvm::Type* type = nullptr;
    abi::TypeRef tree;
    uint32_t depth = 1;
  };

  const Entry& entry(Id type) const;
  Entry number(const Operation& operation) const;
  Entry vector(const Operation& operation) const;
  Entry array(const Operation& operation, uint64_t length) const;
  Entry record(const Operation& operation) const;
  Entry pointer(spv::StorageClass storage) const;
  llvm::Type* signature(const Operation& operation) const;
  llvm::Type* image(const Operation& operation) const;

  const Binary& binary_;
  llvm::Module& module_;
  const formats::Features& features_;
  llvm::DenseMap<uint64_t, Entry> entries_;
};

} // namespace tenon::compiler::spirv_reader
