// What a kernel can know of each origin (origins.h), once it has its binding parameters.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <llvm/IR/IRBuilder.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

// The fields of an abi::AllocationRecord that a kernel reads.
enum class Measure : uint8_t { Bytes, WritableBytes, ElementSize, X, Y, Z, Address };

class Objects {
public:
  Objects(llvm::Function& function, const abi::KernelAbi& kernel);

  // Instructions made here run once, before all of the kernel's own.
  llvm::IRBuilder<>& at_entry() { return entry_; }

  // A constant, or a load from the metadata table at the entry; 0 for the null origin.
  llvm::Value* measure(llvm::Value* origin, Measure what);

  // A load at the entry, from a table that kernels only read.
  llvm::Value* load_record(abi::Resource table, uint64_t offset, llvm::Type* type);

  // The bytes of an origin's object that lie before it. A pointer to shared virtual memory may
  // point anywhere into its allocation.
  llvm::Value* lead_of(llvm::Value* origin);

  // As the source has it; empty if it has none, like a string literal.
  std::string name_of(const llvm::Value& origin) const;
  bool is_argument(const llvm::Value& origin) const;

  // The origins that a pointer in this space could point into, if it cannot be traced.
  llvm::SmallVector<llvm::Value*> reachable_from(abi::AddressSpace space) const;

  // How far into the origin's object a pointer points, as an unsigned number that is huge if it is
  // before it.
  llvm::Value* distance(llvm::IRBuilder<>& builder, llvm::Value& origin, llvm::Value& pointer);

private:
  llvm::Function& function_;
  const abi::KernelAbi& kernel_;
  llvm::IRBuilder<> entry_;
  llvm::DenseMap<const llvm::Value*, uint32_t> allocation_ids_;
  llvm::SmallVector<llvm::Value*> exposed_;
  std::map<std::pair<uint32_t, Measure>, llvm::Value*> loaded_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> leads_;
};

} // namespace tenon::compiler
