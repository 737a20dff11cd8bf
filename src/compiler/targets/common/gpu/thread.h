// The kernel as a function of one thread of a GPU.
#pragma once

#include "abi/gpu_entry.h"
#include "abi/variant.h"
#include "compiler/targets/common/gpu/spread.h"

namespace tenon::compiler::gpu {

// Which work-items a thread runs.
struct Mapping {
  abi::Extent items{1, 1, 1};
  // Whether they are neighbours. Otherwise they lie a block apart, and neighbouring threads keep
  // neighbouring work-items.
  std::array<bool, 3> is_adjacent{};
  abi::Extent block{}; // Zeros if it is only known at launch.

  uint64_t total_items() const { return abi::product(items); }
};

// What differs between the ways to run a thread.
struct Hardware {
  enum class Register : uint8_t { ThreadId, BlockSize, BlockId, BlockCount };

  llvm::CallInst* (*read)(llvm::IRBuilder<>&, Register, unsigned dimension); // An i32.
  // What takes the place of the barrier primitive. If null, the primitive stays.
  void (*barrier)(llvm::IRBuilder<>&, bool is_checked) = nullptr;
  // The range is an abi::ShaderRange: a launch may be several grids, and a smaller group is a
  // smaller block. Otherwise it is an abi::GpuRange, of one grid that may be folded.
  bool splits_launches = false;
  abi::Extent max_block = abi::gpu_max_block;
};

class Thread {
public:
  // Replaces the lowered kernel with a function that has one more parameter, which points to the
  // range. The work-item functions are answered, and the variant's assumptions are built in. A
  // struct parameter now points into the argument block.
  Thread(llvm::Function& kernel, const abi::KernelAbi& abi, const abi::Variant& variant,
         const Hardware& hardware, bool is_checked);

  llvm::Function& function() const { return function_; }
  const abi::KernelAbi& abi() const { return abi_; }
  const abi::Variant& variant() const { return variant_; }

  // The groups' size, and how many positions there are; zeros where it is only known at launch.
  const abi::Extent& group() const { return group_; }
  const abi::Extent& extent() const { return abi_.uses_groups ? group_ : variant_.global_size; }
  bool has_uniform_groups() const;

  llvm::LoadInst* load_range(llvm::IRBuilder<>& b, llvm::Type* type, size_t offset) const;
  llvm::Value* opaque_zero(llvm::IRBuilder<>& b) const; // An i32 from the GpuRange.

  // The thread's number in its block, which is also its work-item's linear local id.
  llvm::Value* linear_id(llvm::IRBuilder<>& b) const;
  // Where the argument block holds each of the function's parameters, apart from the last.
  llvm::SmallVector<uint32_t> parameter_offsets() const;

  // Until place(), a work-item's position is a call of a marker: its local id or, if the kernel
  // cannot observe groups, its place in the range. Unused ones may be gone.
  Spread::Seeds positions() const;
  // Promises more of a position's marker, for the code that uses this call of it.
  static void narrow(llvm::Instruction& position, const llvm::ConstantRange& range);
  // Gives the function an entry block with only its variables, and returns that block's end.
  llvm::Instruction* add_prologue() const;
  // With several work-items, the function is then ready for jam().
  void place(const Mapping& mapping);

private:
  struct Dimension;
  using Dimensions = std::array<Dimension, 3>;

  void answer_primitives(bool is_checked);
  llvm::Value* read_register(llvm::IRBuilder<>& b, Hardware::Register which, unsigned dimension,
                             uint64_t limit = 0) const;
  llvm::Value* block_size(llvm::IRBuilder<>& b, unsigned dimension, const abi::Extent& block) const;
  llvm::Value* enqueued_size(llvm::IRBuilder<>& b, unsigned dimension) const;
  Dimensions describe(llvm::IRBuilder<>& b) const;
  llvm::Value* range_field(llvm::IRBuilder<>& b, size_t offset, unsigned dimension) const;
  llvm::Value* global_size(llvm::IRBuilder<>& b, unsigned dimension) const;
  llvm::Value* local_size(llvm::IRBuilder<>& b, unsigned dimension, llvm::Value* group) const;
  std::array<llvm::Value*, 3> block_ids(llvm::IRBuilder<>& b, const abi::Extent& tile,
                                        llvm::Value*& exists) const;
  llvm::IntegerType* id_type() const;

  const abi::KernelAbi& abi_;
  const abi::Variant& variant_;
  const Hardware& hardware_;
  abi::Extent group_{};
  llvm::Function& function_;
};

} // namespace tenon::compiler::gpu
