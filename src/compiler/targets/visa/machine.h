// The platform, and the calls that stand for its own operations in a kernel's IR.
#pragma once

#include <optional>

#include <llvm/IR/IRBuilder.h>

#include "compiler/diagnostics.h"
#include "formats/visa/kernel.h"

namespace tenon::compiler::visa {

namespace code = tenon::visa;

struct Platform {
  llvm::StringLiteral name;
  bool has_64_bits;       // Arithmetic on doubles and on 64-bit integers.
  bool has_exact_math;    // divm and sqrtm.
  bool has_local_fence;   // Without one, accesses to local memory are in order.
  bool has_fused_threads; // Two threads share a program counter, so no branch is scalar.
};

inline constexpr auto platforms = std::to_array<Platform>({
    {"skl", true, true, false, false},
    {"tgllp", false, false, true, true},
});

struct Machine : Platform {
  bool uses_binding_table = false;
  unsigned lanes = 16;
  bool may_narrow = false; // To 8 lanes, which have twice the registers each.
  bool has_source_lines = false;
};

// With up to 1,024 threads of 16 lanes, offsets into the scratch buffer then have 32 bits.
inline constexpr uint64_t max_private_bytes = 256 << 10;

// A surface is a binding-table index or one of these. Only the first takes 64-bit addresses.
inline constexpr int32_t no_surface = -1;
inline constexpr int32_t local_surface = -2;

// Arguments in capitals are constants.
enum class Operation : uint8_t {
  // These are pure.
  Input,       // T (INPUT, OFFSET): bytes of an input.
  LaneInput,   // i32 (INPUT): each lane's word of an input.
  GroupId,     // i32 (ELEMENT): a dword of r0.
  Scratch,     // i32 (): where the thread's part of the private scratch buffer starts.
  Instruction, // T (OPCODE, IS_SIGNED, sources...)
  Join,        // i64 (i32 lower, i32 upper)
  Upper,       // i32 (i64)
  Part,        // i32 (load, WORD): a further word of a Load, in whose block it stays.
  // These keep their order.
  Load,    // T (SURFACE, address, IS_ALIGNED, COUNT); only aligned i32 come several at once.
  Store,   // void (SURFACE, address, IS_ALIGNED, T...)
  Atomic,  // T (SURFACE, address, ATOMIC, sources...)
  Fence,   // void (FLAGS), as barrier() takes them.
  Barrier, // void ()
};

llvm::CallInst* call(llvm::IRBuilderBase& b, Operation operation, llvm::Type* result,
                     llvm::ArrayRef<llvm::Value*> arguments);

// An Operation::Instruction, whose result has the sources' type unless `result` says otherwise.
llvm::Value* instruction(llvm::IRBuilderBase& b, code::Opcode opcode,
                         llvm::ArrayRef<llvm::Value*> sources, bool is_signed = false,
                         llvm::Type* result = nullptr);

std::optional<Operation> operation_of(const llvm::Value& value);

// Reports what is wrong with a whole kernel, at its first line.
void refuse(const llvm::Function& kernel, const std::string& predicate, Diagnostics& diagnostics);

} // namespace tenon::compiler::visa
