// Private data lives in the thread's own memory, never on its stack, in blocks that each serve
// `width` neighbouring work-items.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler::cpu {

class PrivateMemory {
public:
  explicit PrivateMemory(unsigned width) : width_(width) {}

  // Replaces every alloca. An array whose address stays within the function is laid out as
  // [element][lane], so that a uniform index is one vector access. Any other lies whole, lane
  // after lane.
  void place_variables(llvm::Function& item);

  // Room for one value of each work-item, and the current work-item's address in it.
  uint64_t reserve(uint64_t size, llvm::Align alignment);
  llvm::Value* interleaved_address(llvm::IRBuilderBase& builder, uint64_t place,
                                   uint64_t element_size, llvm::Value* offset = nullptr) const;

  uint64_t bytes_per_item() const { return llvm::alignTo(end_, alignment_); }

private:
  bool try_interleaving(llvm::AllocaInst& variable, uint64_t size);
  void place_whole(llvm::AllocaInst& variable, uint64_t size);

  unsigned width_;
  uint64_t end_ = 0;
  llvm::Align alignment_;
};

// The bytes of the function's allocas.
uint64_t private_variable_bytes(const llvm::Function& item);

} // namespace tenon::compiler::cpu
